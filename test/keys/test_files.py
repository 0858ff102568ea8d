"""Key files and references in the forms that people have, and in those that they should not."""

import base64
import os
import shutil
import textwrap

import pytest

import support
from keys import host, protect, virtinectl_protect

PASS = ["-passout", "pass:sesame"]
PKCS8 = ["pkcs8", "-topk8", *PASS]
CONVERSIONS = {
    "PKCS#8 DER": ["pkcs8", "-topk8", "-nocrypt", "-outform", "DER"],
    "traditional": ["pkey", "-traditional"],
    "traditional DER": ["pkey", "-outform", "DER"],
    "with its numbers as text": ["pkey", "-text"],
    "traditional, AES": ["pkey", "-traditional", "-aes128", *PASS],
    "traditional, 3DES": ["pkey", "-traditional", "-des3", *PASS],
    "PKCS#8, AES": PKCS8,
    "PKCS#8 DER, AES": [*PKCS8, "-outform", "DER"],
    "PKCS#8, 3DES and SHA-1": [*PKCS8, "-v2", "des3", "-v2prf", "hmacWithSHA1"],
    "PKCS#8, Camellia": [*PKCS8, "-v2", "camellia256"],
    "PKCS#8, ARIA": [*PKCS8, "-v2", "aria192"],
    "PKCS#8, as in PKCS#12": [*PKCS8, "-v1", "PBE-SHA1-3DES"],
    "PKCS#8, scrypt": [*PKCS8, "-scrypt"],
}
EDITS = {
    "CRLF": lambda pem, _: pem.replace("\n", "\r\n"),
    "a byte order mark": lambda pem, _: "\ufeff" + pem,
    "no last newline": lambda pem, _: pem.rstrip(),
    "spaces after each line": lambda pem, _: pem.replace("\n", " \t\n"),
    "text around": lambda pem, _: f"0 Bag Attributes\n    friendlyName: é\n{pem}\nbye\n",
    "a certificate before": lambda pem, certificate: certificate + pem,
    "a certificate after": lambda pem, certificate: pem + certificate,
}


@pytest.fixture
def sign(config, tmp_path):
    """Returns the finished `openssl dgst`, and checks the signature if there is a certificate."""

    def run(reference, certificate=None, passphrase="sesame"):
        signature = tmp_path / "signature"
        command = ["dgst", "-sign", reference, "-passin", f"pass:{passphrase}", "-out", signature]
        result = support.openssl(*command, config=config, input=b"hello", check=bool(certificate))
        if certificate:
            check = ["-verify", "-certin", "-inkey", certificate, "-rawin", "-sigfile", signature]
            support.openssl("pkeyutl", *check, input=b"hello")
        return result

    return run


@pytest.fixture
def ours(tmp_path, protected):
    """An RSA key and a reference to it, both free to change."""
    key = shutil.copy(protected("RSA").key, tmp_path / "server.key")
    return key, protect(key)


def assert_refused(result, *words):
    complaint = result.stderr.decode(errors="replace")
    assert result.returncode == 1, complaint
    assert all(str(each) in complaint for each in words), complaint


def pem(label, der):
    body = "\n".join(textwrap.wrap(base64.b64encode(der).decode(), 64))
    return f"-----BEGIN {label}-----\n{body}\n-----END {label}-----\n"


def der_of(path):
    return base64.b64decode(path.read_text().split("-----")[2])


@pytest.mark.parametrize("kind", ["RSA", "P-256"])
@pytest.mark.parametrize("form", support.sampled(CONVERSIONS, 3))
def test_one_reference_serves_the_key_in_any_form(tmp_path, protected, sign, kind, form):
    original = protected(kind)
    key = shutil.copy(original.key, tmp_path / "server.key")
    reference = protect(key)
    support.openssl(*CONVERSIONS[form], "-in", original.key, "-out", key)
    sign(reference, original.certificate)
    if "-passout" in CONVERSIONS[form]:
        assert_refused(sign(reference, passphrase="barley"), key, "passphrase is wrong")


@pytest.mark.parametrize("edit", support.sampled(EDITS, 2))
def test_both_files_may_be_saved_as_people_save_them(ours, protected, sign, edit):
    certificate = protected("RSA").certificate
    for path in ours:
        text = path.read_text()
        path.write_text(EDITS[edit](text[text.index("-----") :], certificate.read_text()))
    sign(ours[1], certificate)


def test_a_reference_may_be_indented_or_wrapped_anew(ours, protected, sign):
    _, begin, *body, end = ours[1].read_text().splitlines()
    ours[1].write_text(textwrap.indent(f"{begin}\n{''.join(body)}\n\n{end}\n", "    "))
    sign(ours[1], protected("RSA").certificate)


def test_a_key_is_found_after_a_large_bundle(ours, protected, sign):
    certificate = protected("RSA").certificate
    ours[0].write_text(certificate.read_text() * 850 + ours[0].read_text())
    sign(ours[1], certificate)


@pytest.mark.parametrize(
    "options",
    [[], ["-param_enc", "explicit"], ["-conv_form", "compressed"], ["-no_public"]],
    ids=str,
)
def test_an_ec_key_may_follow_its_parameters_in_any_encoding(tmp_path, protected, sign, options):
    original, key = protected("P-384"), tmp_path / "server.key"
    parameters = support.openssl("ecparam", "-name", "P-384").stdout
    key.write_bytes(parameters + support.openssl("ec", "-in", original.key, *options).stdout)
    sign(protect(key), original.certificate)


@pytest.mark.parametrize("form", ["seed-only", "priv-only", "seed-priv"])
def test_an_ml_dsa_key_may_be_a_seed_or_expanded(tmp_path, protected, form):
    original, key = protected("ML-DSA-65"), tmp_path / "server.key"
    option = ["-provparam", f"ml-dsa.output_formats={form}"]
    support.run(host("3.5"), "pkey", *option, "-in", original.key, "-out", key)
    assert der_of(protect(key))[:33] == der_of(original.reference)[:33]


def test_a_missing_or_swapped_key_is_named(ours, protected, sign):
    key, reference = ours
    shutil.copy(protected("RSA-PSS").key, key)
    assert_refused(sign(reference), key, "another key")
    shutil.copy(protected("RSA").certificate, key)
    assert_refused(sign(reference), key, "no private key")
    for contents in b"", b"\x30\x03\x02\x01\x01", key.read_text().encode("utf-16"):
        key.write_bytes(contents)
        assert_refused(sign(reference), key, "no private key")
    os.truncate(key, 1 << 40)
    assert_refused(sign(reference), key, "limit of 1 MiB")
    key.unlink()
    assert_refused(sign(reference), key, "No such file")
    os.mkfifo(key)
    assert_refused(sign(reference), key, "not a regular file")


def test_an_unreadable_key_is_named(ours, tmp_path):
    key, reference = ours
    # Without its powers, root may not reach a module in another user's home.
    module = shutil.copy(support.MODULE, tmp_path)
    config = support.write_config(tmp_path / "near.cnf", module=module)
    key.chmod(0)
    powerless = ["setpriv", "--bounding-set=-dac_override,-dac_read_search", "/usr/bin/openssl"]
    result = support.run(*powerless, "pkey", "-in", reference, config=config, check=False)
    assert_refused(result, key, "Permission denied")


def test_a_damaged_key_is_named(ours, sign):
    key, reference = ours
    text, der = key.read_text(), der_of(key)
    for damaged in (
        text[:800],
        text.replace("\nM", "\n*", 1),
        pem("PRIVATE KEY", der[:-9]),
        pem("PRIVATE KEY", der[:-1] + bytes([der[-1] ^ 1])),
    ):
        key.write_text(damaged)
        assert_refused(sign(reference), key, "damaged")


def test_an_encrypted_key_without_a_passphrase_is_named(ours, protected, config):
    key, reference = ours
    support.openssl(*PKCS8, "-in", protected("RSA").key, "-out", key)
    command = ["pkey", "-in", reference, "-pubout"]
    result = support.openssl(
        *command, config=config, check=False, input=b"", start_new_session=True
    )
    assert_refused(result, key, "no passphrase")


@pytest.mark.parametrize(
    ("making", "cause"),
    [
        (["genpkey", "-algorithm", "X25519"], "is not RSA"),
        (["genpkey", "-algorithm", "SM2"], "is not RSA"),
        (["genpkey", "-algorithm", "ED25519", "-sm4-cbc", "-pass", "pass:sesame"], "encryption"),
    ],
)
def test_a_key_that_cannot_be_protected_is_refused_at_once(tmp_path, making, cause):
    key = tmp_path / "server.key"
    support.openssl(*making, "-out", key)
    result = virtinectl_protect(key, tmp_path / "out", input="sesame\n", check=False)
    assert result.returncode == 2
    assert str(key) in result.stderr
    assert cause in result.stderr
    assert not (tmp_path / "out").exists()


def test_a_damaged_or_newer_reference_says_so(ours, sign):
    reference, label = ours[1], "VIRTINE KEY REFERENCE"
    text, der = reference.read_text(), der_of(reference)
    for contents, cause in [
        (pem(label, b"\2" + der[1:]), "upgrade"),
        (pem(label, der[:33] + b"server.key"), "no absolute path"),
        (pem(label, der + b"/" * 5000), "too long"),
        (text.replace("-\nA", "-\n*"), "not base64"),
        (text[: text.index("-----END")], "END line"),
    ]:
        reference.write_text(contents)
        assert_refused(sign(reference), reference, cause)


def test_a_wrong_setting_is_the_cause_given(tmp_path, ours):
    config = support.write_config(tmp_path / "wrong.cnf", crossing="sideways")
    result = support.openssl("pkey", "-in", ours[1], "-pubout", config=config, check=False)
    assert_refused(result, ours[0], "sideways")
