import json
import random
import string
import sys
from pathlib import Path

import pytest

import support

OPENSSL = "/usr/bin/openssl"

# Encrypts a block through libcrypto, then prints what virtinectl sees of this process.
ENCRYPT = """
import ctypes, os, sys
crypto = ctypes.CDLL("libcrypto.so.3")
crypto.EVP_CIPHER_CTX_new.restype = crypto.EVP_aes_128_ecb.restype = ctypes.c_void_p
context, cipher = map(ctypes.c_void_p, (crypto.EVP_CIPHER_CTX_new(), crypto.EVP_aes_128_ecb()))
out, size = ctypes.create_string_buffer(32), ctypes.c_int()
crypto.OPENSSL_init_crypto(ctypes.c_uint64(0x40), None)
assert crypto.EVP_EncryptInit(context, cipher, bytes(16), None)
assert crypto.EVP_EncryptUpdate(context, out, ctypes.byref(size), bytes(16), 16)
assert out.raw[:16].hex() == "66e94bd4ef8a2c3b884cfa59ca342b2e"
os.spawnl(os.P_WAIT, sys.argv[1], "virtinectl", "status", "--json", str(os.getpid()))
"""
ENCRYPTING = (sys.executable, "-c", ENCRYPT, support.VIRTINECTL)

SITE = """
openssl_conf = site
[site]
ssl_conf = site_tls
oid_section = site_oids
{init}
[site_tls]
system_default = site_tls_default
[site_tls_default]
CipherString = ECDHE-RSA-AES256-GCM-SHA384
[site_oids]
siteOid = 1.3.6.1.4.1.32473.1
{sections}
"""


def site_config(folder, init="", sections="", name="site.cnf"):
    path = folder / name
    path.write_text(SITE.format(init=init, sections=sections))
    return path


def aes_counters(result):
    assert result.returncode == 0, result.stderr
    (process,) = json.loads(result.stdout)["processes"]
    return process["pools"]["aes"]


def providers(ctl, config):
    listing = ctl("run", OPENSSL, "list", "-providers", config=config, check=True).stdout
    return {line.strip() for line in listing.splitlines() if ":" not in line}


def test_the_commands_aes_runs_in_a_virtine(ctl):
    assert aes_counters(ctl("run", "--", *ENCRYPTING))["calls"] > 0


def test_the_command_keeps_its_arguments_input_and_status(ctl):
    result = ctl("run", "sh", "-c", 'cat; echo "$1"; exit 42', "sh", "--help", input="in ")
    assert (result.returncode, result.stdout) == (42, "in --help\n")


def test_set_reaches_the_provider(ctl):
    result = ctl("run", "--set", "crossing=sideways", "true")
    assert result.returncode == 125
    assert "sideways" in result.stderr


def test_the_sites_tls_policy_and_object_names_stay(ctl, tmp_path):
    config = site_config(tmp_path)
    for command, expected in [
        (("ciphers", "-s", "-tls1_2"), "ECDHE-RSA-AES256-GCM-SHA384\n"),
        (("asn1parse", "-genstr", "OID:1.3.6.1.4.1.32473.1"), ":siteOid\n"),
    ]:
        assert ctl("run", OPENSSL, *command, config=config).stdout.endswith(expected)
    assert aes_counters(ctl("run", *ENCRYPTING, config=config))["calls"] > 0


def test_this_machines_own_config_gives_the_same_tls_policy(ctl):
    ciphers = (OPENSSL, "ciphers", "-s")
    system = ("env", "--unset=OPENSSL_CONF")
    under_run = ctl("run", *system, support.VIRTINECTL, "run", *ciphers, check=True)
    assert under_run.stdout == support.run(*system, *ciphers, text=True).stdout


@pytest.mark.parametrize(
    ("sections", "expected"),
    [
        ("[p]\ndefault = d\n[d]\n# activate = 1", {"default", "virtine"}),
        (
            "[p]\ndefault = d\nlegacy = l\n[d]\nactivate = 1\n[l]\nactivate = 1",
            {"default", "legacy", "virtine"},
        ),
    ],
)
def test_the_sites_providers_stay(ctl, tmp_path, sections, expected):
    assert providers(ctl, site_config(tmp_path, "providers = p", sections)) == expected


def test_a_site_without_the_default_provider_does_not_gain_it(ctl, tmp_path):
    config = site_config(tmp_path, "providers = p", "[p]\nbase = b\n[b]\nactivate = 1")
    assert providers(ctl, config) == {"base", "virtine"}


def test_the_sites_default_properties_stay(ctl, tmp_path):
    config = site_config(tmp_path, "alg_section = a", "[a]\ndefault_properties = fips=yes")
    result = ctl("run", "true", config=config)
    assert result.returncode == 125, "AES must stay unavailable, since no provider is approved"

    config = site_config(tmp_path, "alg_section = a", "[a]\ndefault_properties = ?fips=yes")
    assert aes_counters(ctl("run", *ENCRYPTING, config=config))["calls"] > 0


def test_a_site_that_demands_another_provider_is_refused(ctl, tmp_path):
    config = site_config(tmp_path, "alg_section = a", "[a]\ndefault_properties = provider=default")
    result = ctl("run", "echo", "started", config=config)
    assert (result.returncode, result.stdout) == (125, "")
    assert "default_properties" in result.stderr


def test_it_nests_and_the_outer_settings_stay(ctl):
    inner = (support.VIRTINECTL, "run", *ENCRYPTING)
    assert aes_counters(ctl("run", *inner))["calls"] > 0

    result = ctl("run", "--set", f"exempt_programs={Path(sys.executable).name}", *inner, check=True)
    assert json.loads(result.stdout)["processes"][0]["pools"] == {}


def test_any_file_name_stays_text(ctl, tmp_path):
    seeded = random.Random(5)
    alphabet = string.punctuation.replace("/", "") + " \t\n\ré"
    for name in [alphabet, *("".join(seeded.choices(alphabet, k=6)) for _ in range(8))]:
        config = site_config(tmp_path, name=name)
        result = ctl("run", OPENSSL, "ciphers", "-s", "-tls1_2", config=config)
        assert result.stdout == "ECDHE-RSA-AES256-GCM-SHA384\n", (name, result.stderr)


def test_the_generated_config_outlives_the_command_and_is_reused(ctl):
    paths = {ctl("run", "printenv", "OPENSSL_CONF", umask=0o077).stdout.strip() for _ in range(2)}
    (path,) = map(Path, paths)
    assert list(path.parent.iterdir()) == [path]
    assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o644, 0o755)


def test_a_folder_that_others_can_write_to_is_refused(ctl, tmp_path):
    folder = tmp_path / "state/openssl-virtine"
    folder.mkdir(parents=True)
    folder.chmod(0o777)
    result = ctl("run", "true")
    assert result.returncode == 125
    assert str(folder) in result.stderr


@pytest.mark.parametrize(("text", "cause"), [(None, "No such file"), ("\n[oops\n", "line 2")])
def test_an_unreadable_config_stops_it(ctl, tmp_path, text, cause):
    config = tmp_path / "bad.cnf"
    if text:
        config.write_text(text)
    result = ctl("run", "echo", "started", config=config)
    assert (result.returncode, result.stdout) == (125, "")
    assert str(config) in result.stderr
    assert cause in result.stderr


def test_a_missing_module_stops_it(ctl):
    result = ctl("run", "--set", "module=/no/such.so", "echo", "started")
    assert (result.returncode, result.stdout) == (125, "")
    assert "did not load" in result.stderr


def test_missing_kvm_stops_it(ctl_after_mount):
    result = ctl_after_mount("mount -t tmpfs none /dev", "run", "echo", "started", config="")
    assert (result.returncode, result.stdout) == (125, "")
    assert "/dev/kvm" in result.stderr
