"""Debian's HAProxy, with threads, in an empty root as an unprivileged user."""

import support

from .nginx import FILES, URL, Nginx
from .programs import program
from .work import virtines_process

# HAProxy sets RLIMIT_NPROC to 0 once it has started its own threads.
CONFIG = """
global
    daemon
    nbthread 2
    maxconn 100
    user nobody
    group nogroup
    chroot {folder}/empty
listen relay
    mode http
    timeout connect 60s
    timeout client 60s
    timeout server 60s
    bind 127.0.0.1:8443 ssl crt both.pem
    server nginx 127.0.0.1:443 ssl ca-file server.crt
"""
COPIES = 6


def test_relays_between_two_tls_connections(crossing_config):
    with Nginx(support.NATIVE_CONFIG) as nginx:
        (nginx.folder / "empty").mkdir()
        nginx.write("both.pem", "".join(path.read_text() for path in nginx.identity))
        settings = nginx.write("haproxy.cfg", CONFIG.format(folder=nginx.folder))
        nginx.run(program("haproxy"), "-f", settings, config=crossing_config)

        fetches = [f"{URL}:8443/1m?[1-{COPIES}]", "--output", "copy-#1"]
        with virtines_process(2 * COPIES * len(FILES["1m"]), [nginx.pid_of(program("haproxy"))]):
            nginx.curl("--parallel", "--parallel-immediate", *fetches)
        assert [path.read_bytes() for path in nginx.folder.glob("copy-*")] == [FILES["1m"]] * COPIES
