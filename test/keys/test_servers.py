"""nginx and OpenVPN, with no change but the name of the key file."""

import shutil

import pytest

import support
from apps import Identity, Nginx, Tunnel, total_work
from apps.nginx import FILES, URL
from keys import protect, secrets_of

TEXT = "the file's text"
VERSIONS = ["1.3", "1.2"] * (1 if support.EMULATED else 3)


def identity_of(key):
    return Identity(key.certificate, key.reference)


def shake_hands(nginx):
    for version in VERSIONS:
        assert nginx.curl("--tls-max", version, f"{URL}/1k") == FILES["1k"]


def scan_nginx(config, identity, secrets, folder):
    """Returns what is found in each process and in a core dump of it, and the workers' calls."""
    with Nginx(config, identity=identity) as nginx:
        shake_hands(nginx)
        nginx.reload()
        shake_hands(nginx)
        assert nginx.complaints() == []
        pids = [nginx.master, *nginx.workers()]
        support.run("gcore", "-o", folder / "core", *pids[:2])
        targets = [*pids, *(folder / f"core.{pid}" for pid in pids[:2])]
        found = [support.find_secrets(target, secrets) for target in targets]
        return found, total_work(pids[1:], "keys")["calls"]


@pytest.mark.parametrize("kind", ["RSA", "P-256"])
def test_nginx_holds_no_part_of_a_protected_key(protected, config, tmp_path, kind):
    key = protected(kind)
    found, calls = scan_nginx(config, identity_of(key), secrets_of(key.key), tmp_path)
    assert calls == len(VERSIONS)
    assert found == [{}] * 5


def test_the_same_scan_finds_an_ordinary_key(protected, tmp_path):
    key = protected("RSA")
    secrets = secrets_of(key.key)
    identity = Identity(key.certificate, key.key)
    found, calls = scan_nginx(support.NATIVE_CONFIG, identity, secrets, tmp_path)
    assert calls == 0
    for each in found:
        assert each.keys() >= secrets.keys() - {TEXT}


def test_nginx_has_two_certificates_checks_clients_and_upgrades(protected, crossing_config):
    rsa, ec, client = protected("RSA"), protected("P-384"), protected("Ed25519")
    more = f"""
        ssl_certificate {ec.certificate};
        ssl_certificate_key {ec.reference};
        ssl_client_certificate {client.certificate};
        ssl_verify_client on;
    """
    with Nginx(crossing_config, identity=identity_of(rsa), server=more, workers=1) as nginx:
        nginx.upgrade()
        suites = {"ECDHE-RSA-AES128-SHA": rsa, "AES128-SHA": rsa, "ECDHE-ECDSA-AES128-SHA": ec}
        for suite, key in suites.items():
            options = ["--tls-max", "1.2", "--ciphers", suite, "--cacert", key.certificate]
            assert nginx.curl(*options, f"{URL}/1k", check=False) == b""
            options += ["--cert", client.certificate, "--key", client.key]
            assert nginx.curl(*options, f"{URL}/1k") == FILES["1k"]
        assert total_work(nginx.workers(), "keys")["calls"] == 2 * len(suites)
        assert nginx.complaints() == []


def test_nginx_tries_its_passphrases_and_outlives_a_swapped_key(protected, config, tmp_path):
    original, words = protected("P-256"), tmp_path / "words"
    key = shutil.copy(original.key, tmp_path / "server.key")
    identity = Identity(original.certificate, protect(key))
    support.openssl("pkey", "-in", original.key, "-aes256", "-passout", "pass:sesame", "-out", key)
    words.write_text("barley\nsesame\n")
    with Nginx(config, identity=identity, server=f"ssl_password_file {words};") as nginx:
        shutil.copy(protected("RSA").key, key)
        support.run("kill", "-HUP", nginx.master)
        (complaint,) = support.wait_until(nginx.complaints, "the reload to fail")
        assert f"{key}: it holds another key" in complaint
        assert nginx.curl(f"{URL}/1k") == FILES["1k"]


@pytest.mark.parametrize(("end", "kind"), [("server", "RSA"), ("client", "P-256")])
def test_openvpn_signs_after_it_has_dropped_its_privileges(protected, config, end, kind):
    key = protected(kind)
    jail = ["--user", "nobody", "--group", "nogroup", "--persist-key", "--persist-tun"]
    with Tunnel(config, ours=end, identity=identity_of(key), our_options=jail) as tunnel:
        tunnel.exchange(100_000)
        assert total_work([tunnel.pid], "keys")["calls"] == 2
        assert support.find_secrets(tunnel.pid, secrets_of(key.key)) == {}


def test_openvpn_with_mlock_has_room_for_both_guests(protected, tmp_path):
    config = support.write_config(tmp_path / "polled.cnf", crossing="polled")
    options = ["--mlock", "--user", "nobody", "--group", "nogroup"]
    with Tunnel(config, identity=identity_of(protected("P-256")), our_options=options) as tunnel:
        tunnel.exchange(10_000)
        assert "mlockall call succeeded" in tunnel.ours.log()
