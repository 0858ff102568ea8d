"""What libcrypto builds on AES: MACs, the random generator, and encrypted files."""

import contextlib
import ctypes
import random

import host
import pytest
from evp import Library, mac, params
from host import c, c_word, check

import support

DATA = random.Random(1).randbytes(300_000)
PASS = "pass:a passphrase"


@pytest.mark.parametrize("bits", [128, 192, 256])
@pytest.mark.parametrize(("name", "mode"), [("CMAC", "CBC"), ("GMAC", "GCM")])
def test_mac_matches_the_default_provider(virtine, native, name, mode, bits):
    settings = {"cipher": f"AES-{bits}-{mode}"} | ({"iv": DATA[:12]} if name == "GMAC" else {})
    for size in (0, 1, 16, 33, 5000) if name == "CMAC" else (0, 1, 5000, len(DATA)):
        arguments = (name, DATA[-bits // 8 :], DATA[:size], settings)
        with virtine.serving():
            assert mac(virtine, *arguments) == mac(native, *arguments)


def seeded_drbg_output(library, cipher, use_df):
    def start(name, parent, settings):
        rand = check(c_word.EVP_RAND_fetch(library.pointer, name, None))
        context = check(c_word.EVP_RAND_CTX_new(rand, parent))
        check(c.EVP_RAND_CTX_set_params(context, params(settings)))
        check(c.EVP_RAND_instantiate(context, 0, 0, "personal", 8, None))
        return context

    seed_size = int(cipher[4:7]) // 8 + 16
    source = {"strength": 256, "test_entropy": DATA[:seed_size], "test_nonce": DATA[-16:]}
    drbg = start(
        "CTR-DRBG",
        start("TEST-RAND", None, source),
        {
            "cipher": cipher,
            "use_derivation_function": use_df,
            "properties": f"provider={library.provider}",
            "provider-name": library.provider,
        },
    )
    out = ctypes.create_string_buffer(100_000)
    check(c.EVP_RAND_generate(drbg, out, len(out), 0, 0, "extra", 5))
    return out.raw


@pytest.mark.parametrize("use_df", [0, 1])
@pytest.mark.parametrize("cipher", ["AES-128-CTR", "AES-192-CTR", "AES-256-CTR"])
def test_ctr_drbg_matches_the_default_provider(virtine, native, cipher, use_df):
    with virtine.serving(at_least_bytes=100_000):
        ours = seeded_drbg_output(virtine, cipher, use_df)
    assert ours == seeded_drbg_output(native, cipher, use_df)


def random_bytes(library):
    out = ctypes.create_string_buffer(32)
    check(c.RAND_bytes_ex(library.pointer, out, len(out), 0))
    return out.raw


def test_shipped_config_keeps_the_random_generator_out_of_virtines(virtine):
    calls = virtine.counters()["calls"]
    assert random_bytes(virtine) != random_bytes(virtine)
    assert virtine.counters()["calls"] == calls


def test_random_generator_works_when_it_is_not_kept_out(tmp_path):
    extra = "[random_sect]\nproperties = ?provider=virtine"
    path = support.write_config(tmp_path / "config", crossing=host.CROSSING, extra=extra)
    library = Library("virtine", path)
    # From 4.0 on, libcrypto ties the generator's cipher to the generator's own provider.
    with library.serving() if host.VERSION < (4, 0) else contextlib.nullcontext():
        assert random_bytes(library) != random_bytes(library)


# (command that encrypts {key} or {data}, command that decrypts its input, what that gives back)
FORMATS = {
    "pem": ("pkey -in {key} -traditional -aes256 -passout {pw}", "pkey -passin {pw}", "key"),
    "pkcs8": (
        "pkcs8 -topk8 -in {key} -v2 aes-192-cbc -passout {pw}",
        "pkcs8 -passin {pw}",
        "key",
    ),
    "pkcs12": (
        "pkcs12 -export -in {key} -keypbe aes-256-cbc -certpbe aes-128-cbc -passout {pw}",
        "pkcs12 -noenc -passin {pw}",
        "key",
    ),
    "cms-cbc": (
        "cms -encrypt -binary -in {data} -aes-128-cbc -recip {key}",
        "cms -decrypt -binary -inkey {key}",
        "data",
    ),
    "cms-gcm": (
        "cms -encrypt -binary -in {data} -aes-256-gcm -recip {key}",
        "cms -decrypt -binary -inkey {key}",
        "data",
    ),
    "cms-password": (
        "cms -encrypt -binary -in {data} -aes-256-cbc -pwri_password {pw}",
        "cms -decrypt -binary -pwri_password {pw}",
        "data",
    ),
}


@pytest.mark.parametrize("name", support.sampled(FORMATS, 2))
def test_encrypted_files_pass_between_the_providers(config, credentials, tmp_path, name):
    """CMS with an EC recipient wraps its key with AES too."""
    fields = {"key": credentials["ec"], "data": tmp_path / "data", "pw": PASS}
    fields["data"].write_bytes(DATA)
    *commands, kind = FORMATS[name]
    encrypt, decrypt = ([word.format(**fields) for word in line.split()] for line in commands)
    secret = DATA if kind == "data" else host.openssl("pkey", "-in", fields["key"]).stdout

    for writer, reader in ((config, support.NATIVE_CONFIG), (support.NATIVE_CONFIG, config)):
        sealed = host.openssl(*encrypt, config=writer).stdout
        assert secret in host.openssl(*decrypt, input=sealed, config=reader).stdout

    # With a provider that refuses all work they fail, so it was the provider that did it.
    refusing = support.write_config(tmp_path / "refusing", crossing="none")
    assert host.openssl(*encrypt, config=refusing, check=False).returncode != 0
    assert host.openssl(*decrypt, input=sealed, config=refusing, check=False).returncode != 0
