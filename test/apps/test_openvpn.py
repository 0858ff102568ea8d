"""Debian's OpenVPN, in a tunnel between two network namespaces with one stock end."""

import contextlib
import os
import pwd

import pytest

import support

from .openvpn import Tunnel
from .programs import program
from .sandbox import Sandbox, process_status
from .work import total_work, virtines_process

SIZE = 50_003 if support.EMULATED else 1_000_003
NO_AES = [
    *("--data-ciphers", "CHACHA20-POLY1305"),
    *("--tls-ciphersuites", "TLS_CHACHA20_POLY1305_SHA256"),
]
TUNNELS = [
    ("udp", "AES-256-GCM", "server", "auto"),
    ("udp", "AES-128-GCM", "client", "polled"),
    ("udp", "AES-128-CBC", "server", "direct"),
    ("tcp", "AES-128-GCM", "server", "direct"),
    ("tcp", "AES-256-CBC", "server", "polled"),
    ("tcp", "AES-256-CBC", "client", "auto"),
]


def check_traffic(tunnel):
    with virtines_process(2 * SIZE, [tunnel.pid]):
        tunnel.exchange(SIZE)


@pytest.mark.parametrize(("protocol", "cipher", "ours", "crossing"), support.sampled(TUNNELS, 2))
def test_data_crosses_the_tunnel(tmp_path, protocol, cipher, ours, crossing):
    config = support.write_config(tmp_path / "virtine.cnf", crossing=crossing)
    with Tunnel(config, "--proto", protocol, "--data-ciphers", cipher, ours=ours) as tunnel:
        assert f"Data Channel: cipher '{cipher}'" in tunnel.client.log()
        check_traffic(tunnel)


def test_tls_crypt_protects_the_handshake_in_virtines(config, tmp_path):
    key = tmp_path / "tls-crypt.key"
    with Sandbox() as sandbox:
        sandbox.run(program("openvpn"), "--genkey", "tls-crypt", key)
    with Tunnel(config, *NO_AES) as tunnel:
        without = total_work([tunnel.pid])["bytes"]
    with Tunnel(config, *NO_AES, "--tls-crypt", key) as tunnel:
        tunnel.exchange(SIZE)
        # Two certificates alone are larger.
        assert total_work([tunnel.pid])["bytes"] > without + 800


def test_keys_are_renegotiated_under_traffic(config):
    with Tunnel(config, "--reneg-sec", 8 if support.EMULATED else 2) as tunnel:

        def first_key_is_gone():
            check_traffic(tunnel)
            return tunnel.server.log().count("Control Channel: TLS") >= 3

        support.wait_until(first_key_is_gone, "two renegotiations", timeout=30)
        check_traffic(tunnel)
        assert "restarting" not in tunnel.server.log() + tunnel.client.log()


@contextlib.contextmanager
def confined_tunnel(config, jail, ours, *options):
    (jail / "tmp").mkdir(parents=True)
    confined = ["--daemon", "--user", "nobody", "--group", "nogroup", "--chroot", jail]
    confined += ["--tmp-dir", "/tmp", *options]  # or it would look for $TMPDIR in the jail
    with Tunnel(config, ours=ours, our_options=confined) as tunnel:
        status = process_status(tunnel.pid)
        assert status["Uid"] == [str(pwd.getpwnam("nobody").pw_uid)] * 4
        assert status["NSsid"][0] == str(tunnel.pid)
        assert os.path.samefile(f"/proc/{tunnel.pid}/root", jail)
        yield tunnel


@pytest.mark.parametrize("ours", support.sampled(["server", "client"], 1))
def test_runs_as_an_unprivileged_daemon_in_an_empty_root(crossing_config, tmp_path, ours):
    with confined_tunnel(crossing_config, tmp_path / "jail", ours) as tunnel:
        check_traffic(tunnel)


@pytest.mark.parametrize(("ours", "crossing"), [("server", "auto"), ("client", "polled")])
def test_that_daemon_runs_with_mlock(crossing_config, tmp_path, ours):
    with confined_tunnel(crossing_config, tmp_path / "jail", ours, "--mlock") as tunnel:
        check_traffic(tunnel)
        assert int(process_status(tunnel.pid)["VmLck"][0]) > 0


@pytest.mark.parametrize(
    "order", support.sampled(["virtine default", "default virtine", "virtine default base"], 1)
)
def test_the_providers_option_needs_no_openssl_config(order):
    with Tunnel(
        support.NATIVE_CONFIG,
        our_options=["--providers", *order.split()],
        env={"OPENSSL_MODULES": support.MODULE.parent},
    ) as tunnel:
        check_traffic(tunnel)
