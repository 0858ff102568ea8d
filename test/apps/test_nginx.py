"""Debian's nginx, with a root master, unprivileged workers and /dev/kvm open to root only."""

import os
import pwd
import signal
import subprocess

import pytest

import support

from .nginx import FILES, URL, Nginx
from .sandbox import process_status
from .work import total_work, virtines_process

ODD = FILES["odd"]
TLS_1_3 = ["TLS_AES_128_GCM_SHA256", "TLS_AES_256_GCM_SHA384", "TLS_AES_128_CCM_SHA256"]
CBC = ["ECDHE-ECDSA-AES128-SHA", "ECDHE-ECDSA-AES128-SHA256", "ECDHE-ECDSA-AES256-SHA384"]
TLS_1_2 = ["ECDHE-ECDSA-AES128-GCM-SHA256", "ECDHE-ECDSA-AES256-CCM", *CBC]


@pytest.fixture(scope="module", params=support.CROSSINGS)
def nginx(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("nginx") / "virtine.cnf"
    config = support.write_config(path, crossing=request.param)
    with Nginx(config, server=f"ssl_conf_command Ciphersuites {':'.join(TLS_1_3)};") as server:
        yield server
        assert not server.complaints()


def suite_options(suite):
    if suite.startswith("TLS_"):
        return ["--tlsv1.3", "--tls13-ciphers", suite]
    return ["--tls-max", "1.2", "--ciphers", suite]


def check_both_directions(nginx, *options):
    with virtines_process(2 * len(ODD), nginx.workers()):
        nginx.curl(*options, "--upload-file", "odd", f"{URL}/body/copy")
        assert nginx.curl(*options, f"{URL}/body/copy") == ODD


def wait_for_load_in_virtines(nginx):
    def loaded():
        return total_work(nginx.workers())["bytes"] > (2 if support.EMULATED else 10) * len(ODD)

    support.wait_until(loaded, "the load to reach virtines")


def test_workers_have_no_right_to_open_kvm(nginx):
    nobody = str(pwd.getpwnam("nobody").pw_uid)
    assert process_status(nginx.master)["Uid"] == ["0"] * 4
    assert [process_status(pid)["Uid"] for pid in nginx.workers()] == [[nobody] * 4] * 2
    assert nginx.outside("/dev/kvm").stat().st_mode & 0o077 == 0
    check_both_directions(nginx)


@pytest.mark.parametrize("suite", support.sampled(TLS_1_3 + TLS_1_2, 3))
def test_a_file_goes_up_and_comes_back(nginx, suite):
    check_both_directions(nginx, "--http1.1", *suite_options(suite))


def test_cbc_suites_without_encrypt_then_mac_stay_in_virtines(config):
    with Nginx(config, server="ssl_conf_command Options -EncryptThenMac;") as nginx:
        for suite in CBC:
            check_both_directions(nginx, *suite_options(suite))


def test_http2_streams_share_a_connection(nginx):
    fetches = [word for name in FILES for word in (f"{URL}/{name}", "--output", f"got-{name}")]
    report = ["--write-out", "%{http_version} %{num_connects}\n"]
    with virtines_process(sum(map(len, FILES.values())), nginx.workers()):
        lines = nginx.curl("--http2", "--parallel", *report, *fetches).splitlines()
    assert sorted(lines) == [b"2 0", b"2 0", b"2 1"]
    for name, contents in FILES.items():
        assert (nginx.folder / f"got-{name}").read_bytes() == contents


@pytest.mark.parametrize("version", support.sampled(["-tls1_2", "-tls1_3"], 1))
@pytest.mark.parametrize("key_file", [False, True], ids=["own key", "key file"])
def test_a_session_ticket_from_one_worker_resumes_on_another(config, tmp_path, version, key_file):
    # Records use ChaCha20, so the only AES is the ticket's.
    chacha = ["-cipher", "CHACHA20", "-ciphersuites", "TLS_CHACHA20_POLY1305_SHA256"]
    client = ["openssl", "s_client", "-connect", "127.0.0.1:443", "-ign_eof", version, *chacha]
    request = {"input": "HEAD /1k HTTP/1.0\r\n\r\n", "text": True}
    (tmp_path / "ticket.key").write_bytes(ODD[:80])
    server = f"ssl_session_ticket_key {tmp_path}/ticket.key;" if key_file else ""

    with Nginx(config, workers=1, server=f"ssl_session_cache off; {server}") as nginx:
        first = nginx.workers()
        with virtines_process(48, first):
            assert "New, TLS" in nginx.run(*client, "-sess_out", "session", **request).stdout
        os.kill(*first, signal.SIGKILL)
        nginx.wait_for_workers(gone=first)
        with virtines_process(48, nginx.workers()):
            assert "Reused, TLS" in nginx.run(*client, "-sess_in", "session", **request).stdout


def test_proxies_to_a_tls_upstream(crossing_config):
    location = """location /upstream/ {
        proxy_pass https://127.0.0.1:8443/;
        proxy_max_temp_file_size 0;
        proxy_ssl_protocols TLSv1.2 TLSv1.3;
        proxy_ssl_trusted_certificate server.crt;
        proxy_ssl_verify on;
        proxy_ssl_name localhost;
    }"""
    with Nginx(crossing_config, server=location) as nginx:
        stock = ["openssl", "s_server", "-WWW", "-cert", "server.crt", "-key", "server.key"]
        nginx.start(*stock, "-accept", "127.0.0.1:8443", stdout=subprocess.DEVNULL)
        nginx.wait_for_port(8443)
        with virtines_process(len(ODD), nginx.workers()):
            assert nginx.curl("http://127.0.0.1/upstream/odd") == ODD
        with virtines_process(2 * len(ODD), nginx.workers()):
            assert nginx.curl(f"{URL}/upstream/odd") == ODD


def test_pinned_workers_serve_a_load_and_stay_pinned(crossing_config):
    cpus = sorted(os.sched_getaffinity(0))[:2]
    masks = " ".join(f"{1 << cpu:b}" for cpu in cpus)
    with Nginx(crossing_config, workers=len(cpus), main=f"worker_cpu_affinity {masks};") as nginx:
        load = nginx.start_load("odd", "--header", "Connection: close")
        wait_for_load_in_virtines(nginx)
        check_both_directions(nginx)
        assert nginx.finish_load(load, after=0.3)["failures"] == 0
        pinned = sorted(sorted(os.sched_getaffinity(pid)) for pid in nginx.workers())
        assert pinned == [[cpu] for cpu in cpus]
        assert not nginx.complaints()


def test_a_worker_killed_under_load_is_replaced(crossing_config):
    with Nginx(crossing_config, workers=1) as nginx:
        nginx.start_load("odd")
        for _ in range(2):
            wait_for_load_in_virtines(nginx)
            victim = nginx.workers()
            os.kill(*victim, signal.SIGKILL)
            nginx.wait_for_workers(gone=victim)
        check_both_directions(nginx)
        assert [line.split(" exited ")[-1] for line in nginx.complaints()] == ["on signal 9"] * 2


def failures_during(change, config):
    """Failed requests while `change` is made twice. Each request has its own connection, because
    nginx drops idle ones when a worker retires, and how many is a matter of chance."""
    with Nginx(config) as nginx:
        load = nginx.start_load("odd", "--header", "Connection: close")
        nginx.pid_of(".*/wrk ")
        for _ in range(2):
            change(nginx)
            if config != support.NATIVE_CONFIG:
                wait_for_load_in_virtines(nginx)
        figures = nginx.finish_load(load, after=0.2)
        assert figures["requests"] > 0
        assert nginx.curl(f"{URL}/odd") == ODD
        assert not nginx.complaints()
        return figures["failures"]


@pytest.mark.parametrize("change", [Nginx.reload, Nginx.upgrade])
def test_changing_workers_under_load_fails_no_more_requests_than_native(config, change):
    assert failures_during(change, config) <= failures_during(change, support.NATIVE_CONFIG)
