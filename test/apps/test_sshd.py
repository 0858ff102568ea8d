"""OpenSSH, with the shipped config as the whole system's."""

import contextlib
import json
import subprocess

import pytest

import support

from .nginx import FILES
from .programs import applications, program
from .sandbox import Sandbox
from .work import total_work

DATA = FILES["odd"]
USERS = """root:*:0:0::/:/bin/sh
sshd:*:65533:65534::/run/sshd:/usr/sbin/nologin
visitor:*:65534:65534::/:/bin/sh
"""
SERVER = """
ListenAddress 127.0.0.1
HostKey {folder}/host
AuthorizedKeysFile {folder}/visitor.pub
StrictModes no
"""
CLIENT = """
BatchMode yes
IdentityAgent none
IdentityFile visitor
UserKnownHostsFile known_hosts
StrictHostKeyChecking accept-new
"""
# Newer versions of sshd run these, by default from where they would be installed.
HELPERS = {"SshdSessionPath": "sshd-session", "SshdAuthPath": "sshd-auth"}
SYSTEM_WIDE = ["env", "--unset=OPENSSL_CONF"]


@contextlib.contextmanager
def sshd(config):
    with Sandbox() as sandbox:
        sandbox.replace("/etc/ssl/openssl.cnf", config)
        sandbox.replace("/etc/passwd", sandbox.write("passwd", USERS))
        sandbox.outside("/run/sshd").mkdir(0o755)
        sandbox.write("ssh_config", CLIENT)
        settings = sandbox.write("sshd_config", SERVER.format(folder=sandbox.folder))
        for name in "host", "visitor":
            sandbox.run(program("ssh-keygen"), "-t", "ed25519", "-N", "", "-f", name)
        helpers = [
            f"-o{option}={path}"
            for option, name in HELPERS.items()
            for path in applications().glob(f"usr/lib/openssh/{name}")
        ]
        sandbox.run(*SYSTEM_WIDE, program("sshd"), "-f", settings, *helpers)
        sandbox.wait_for_port(22)
        yield sandbox


def login(cipher):
    return [*SYSTEM_WIDE, program("ssh"), "-F", "ssh_config", "-c", cipher, "visitor@127.0.0.1"]


@pytest.mark.parametrize("cipher", ["aes128-gcm@openssh.com", "aes256-ctr"])
def test_sshd_accepts_a_login_from_a_client_that_uses_virtines(config, cipher):
    with sshd(config) as sandbox:
        echo = f"cat {sandbox.write('data', DATA)} -"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with sandbox.start(*login(cipher), echo, **pipes) as ssh:
            assert ssh.stdout.read(len(DATA)) == DATA
            assert total_work([sandbox.pid_of(f"{program('ssh')} ")])["bytes"] >= len(DATA)

            report = sandbox.run(support.VIRTINECTL, "status", "--json").stdout
            states = {(row["name"], row["state"]) for row in json.loads(report)["processes"]}
            assert states - {("sshd-session", "loaded")} == {("ssh", "active"), ("sshd", "loaded")}
        assert ssh.returncode == 0


def test_sshd_needs_its_place_among_the_exempt_programs(tmp_path):
    with sshd(support.write_config(tmp_path / "virtine.cnf", exempt_programs="")) as sandbox:
        result = sandbox.run(*login("aes256-ctr"), "true", check=False, text=True)
    assert result.returncode == 255
    assert "Connection closed" in result.stderr or "Connection reset" in result.stderr
