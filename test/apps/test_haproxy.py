"""Debian's HAProxy, with threads, in an empty root as an unprivileged user."""

import contextlib

import support

from .nginx import FILES, URL, Nginx
from .programs import program
from .work import virtines_process

CONFIG = """
global
    daemon
    nbthread 2
    maxconn 100
    user nobody
    group nogroup
    chroot {folder}/empty
    {settings}
listen relay
    mode http
    timeout connect 60s
    timeout client 60s
    timeout server 60s
    bind 127.0.0.1:8443 ssl crt both.pem
    server nginx 127.0.0.1:443 ssl ca-file server.crt
"""
COPIES = 6


@contextlib.contextmanager
def haproxy_before_nginx(config, settings):
    with Nginx(support.NATIVE_CONFIG) as nginx:
        (nginx.folder / "empty").mkdir()
        nginx.write("both.pem", "".join(path.read_text() for path in nginx.identity))
        text = CONFIG.format(folder=nginx.folder, settings=settings)
        nginx.run(program("haproxy"), "-f", nginx.write("haproxy.cfg", text), config=config)
        yield nginx


def test_relays_between_two_tls_connections(crossing_config):
    with haproxy_before_nginx(crossing_config, "insecure-fork-wanted") as nginx:
        fetches = [f"{URL}:8443/1m?[1-{COPIES}]", "--output", "copy-#1"]
        with virtines_process(2 * COPIES * len(FILES["1m"]), [nginx.pid_of(program("haproxy"))]):
            nginx.curl("--parallel", "--parallel-immediate", *fetches)
        assert [path.read_bytes() for path in nginx.folder.glob("copy-*")] == [FILES["1m"]] * COPIES


def test_serves_nothing_while_it_forbids_itself_new_threads(config):
    """By default it sets RLIMIT_NPROC to 0, and both KVM and the runtime need a thread."""
    with haproxy_before_nginx(config, "") as nginx:
        assert nginx.curl("--write-out", "%{exitcode}", f"{URL}:8443/1k", check=False) == b"35"
