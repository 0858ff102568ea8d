"""virtinectl protect."""

import base64
import hashlib
import os
import shutil

import pytest

import support
from keys import KINDS, host, protect, secrets_of, virtinectl_protect


@pytest.fixture
def key(tmp_path, protected):
    return shutil.copy(protected("P-256").key, tmp_path / "server.key")


def contents(reference):
    return base64.b64decode(reference.read_text().split("-----")[2])


def refusal(*arguments, **options):
    result = virtinectl_protect(*arguments, check=False, **options)
    assert result.returncode == 2, result.stderr
    return result.stderr


@pytest.mark.parametrize("kind", KINDS)
def test_a_reference_is_a_version_a_fingerprint_and_a_path(protected, kind):
    key, reference, _ = protected(kind)
    public = support.run(host("3.5"), "pkey", "-in", key, "-pubout", "-outform", "DER").stdout
    assert contents(reference) == b"\1" + hashlib.sha256(public).digest() + bytes(key)
    assert support.find_secrets(reference, secrets_of(key)) == {}


def test_a_relative_path_is_made_absolute_and_a_link_is_kept(tmp_path, key):
    (tmp_path / "live").mkdir()
    (tmp_path / "live/key").symlink_to(key)
    virtinectl_protect("../live/key", "out", cwd=tmp_path / "live")
    assert contents(tmp_path / "live/out")[33:] == bytes(tmp_path / "live/key")


def test_any_file_name_stays_text(tmp_path, key, config):
    odd = key.rename(tmp_path / "é $(x) %s\n-----BEGIN VIRTINE KEY REFERENCE-----\n.key")
    reference = protect(odd)
    assert reference.read_text().count("-----BEGIN") == 1
    support.openssl("pkey", "-in", reference, "-pubout", config=config)


def test_the_reference_gets_the_owner_and_mode_of_the_key(key):
    os.chown(key, 65534, 65534)
    key.chmod(0o640)
    status = protect(key).stat()
    assert (status.st_uid, status.st_gid, status.st_mode & 0o7777) == (65534, 65534, 0o640)


def test_only_a_reference_is_replaced_and_only_when_asked(tmp_path, key, protected):
    out = shutil.copy(protected("RSA").reference, tmp_path / "out")
    combined = tmp_path / "combined"
    combined.write_text(out.read_text() + protected("RSA").certificate.read_text())
    (tmp_path / "link").symlink_to(key)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}

    assert "--force" in refusal(key, out)
    for precious in key, combined, tmp_path / "link", tmp_path:
        assert "more than a reference" in refusal("--force", key, precious)
    assert "cannot open" in refusal("--force", tmp_path / "missing", out)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before

    virtinectl_protect("--force", key, out)
    assert contents(out)[33:] == bytes(key)
    assert set(tmp_path.iterdir()) == set(before)
    assert key.read_bytes() == before[key]


def test_the_passphrase_comes_from_a_file_or_is_asked_for(tmp_path, key):
    locked, words = tmp_path / "locked", tmp_path / "words"
    support.openssl("pkey", "-in", key, "-aes256", "-passout", "pass:open sesame", "-out", locked)
    words.write_bytes(b"open sesame\r\nsecond line\n")
    virtinectl_protect("--passphrase-file", words, locked, tmp_path / "one")
    asked = virtinectl_protect(locked, tmp_path / "two", input="open sesame\n")
    assert str(locked) in asked.stderr
    assert contents(tmp_path / "one") == contents(tmp_path / "two")

    assert "passphrase is wrong" in refusal(locked, tmp_path / "out", input="open barley\n")
    assert "No such file" in refusal("--passphrase-file", "/no/words", locked, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_misuse_names_its_cause(tmp_path, key):
    assert "takes the key's file" in refusal(key)
    assert "cannot write /no/such/out: No such file" in refusal(key, "/no/such/out")
    assert "no/key: No such file" in refusal("no/key", tmp_path / "out")
    assert "itself a reference" in refusal(protect(key), tmp_path / "out")
