"""Right after a load or a signature, no part of the key is anywhere in the process: not even in a
guest that is still polling, and so has not been restored."""

import os
import shutil
import subprocess

import pytest

import support
from keys import host, protect, secrets_of

PASSPHRASE = b"Jx7qLw2zVb9mRt4k"


def scan_holder(key, secrets, *digest, config, stdin=subprocess.DEVNULL):
    command = [support.BUILD / "test/keys/hold_key", key, *digest]
    env = support.environment(config, LD_LIBRARY_PATH=host("3.5").parents[1] / "lib")
    with subprocess.Popen(command, env=env, stdin=stdin) as holder:
        try:
            assert os.WIFSTOPPED(os.waitpid(holder.pid, os.WUNTRACED)[1]), "hold_key failed"
            return support.find_secrets(holder.pid, secrets)
        finally:
            holder.kill()


@pytest.mark.parametrize(
    ("kind", "digest"),
    [("RSA", "SHA256"), ("P-256", "SHA256"), ("Ed25519", "-"), ("ML-DSA-65", "-")],
)
def test_a_key_is_found_only_with_the_default_provider(protected, crossing_config, kind, digest):
    key, reference, _ = protected(kind)
    secrets = secrets_of(key)
    assert scan_holder(reference, secrets, config=crossing_config) == {}
    assert scan_holder(reference, secrets, digest, config=crossing_config) == {}
    found = scan_holder(key, secrets, digest, config=support.NATIVE_CONFIG)
    assert found.keys() >= secrets.keys() - {"the file's text"}


def test_the_passphrase_is_not_kept_either(tmp_path, protected, crossing_config):
    plain, words = protected("RSA").key, tmp_path / "words"
    key = shutil.copy(plain, tmp_path / "server.key")
    reference = protect(key)
    words.write_bytes(PASSPHRASE)
    support.openssl("pkey", "-in", plain, "-aes256", "-passout", f"file:{words}", "-out", key)
    secrets = secrets_of(plain) | {"passphrase": PASSPHRASE}
    with words.open() as stdin:
        found = scan_holder(reference, secrets, "SHA256", config=crossing_config, stdin=stdin)
    assert found == {}
