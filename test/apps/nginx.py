"""nginx as Debian runs it: a root master that is a daemon, and unprivileged workers."""

import json
import os
import random
import re
import signal
import subprocess
from pathlib import Path

import support

from .identity import make_identity
from .programs import program
from .sandbox import Sandbox

URL = "https://localhost"
FILES = {
    name: random.Random(size).randbytes(size)
    for name, size in {"1k": 1 << 10, "1m": 1 << 20, "odd": 300_007}.items()
}

# Without "env", the master that a binary upgrade starts would not see OPENSSL_CONF.
CONFIG = """
user nobody nogroup;
worker_processes {workers};
pid nginx.pid;
error_log error.log warn;
env OPENSSL_CONF;
{main}
events {{}}
http {{
    access_log off;
    keepalive_requests 1000000;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi;
    scgi_temp_path scgi;
    server {{
        listen 127.0.0.1:80;
        listen 127.0.0.1:443 ssl http2;
        ssl_certificate {identity.certificate};
        ssl_certificate_key {identity.key};
        ssl_protocols TLSv1.2 TLSv1.3;
        root .;
        client_body_buffer_size 1m;
        location /body/ {{ dav_methods PUT; }}
        {server}
    }}
}}
"""


class Nginx(Sandbox):
    """Serves FILES at URL and over plain HTTP, and takes uploads under /body/.

    `config` and `env` are for nginx alone; the clients are native. `main` and `server` are more
    directives for those contexts.
    """

    def __init__(self, config, *, identity=None, env=None, workers=2, main="", server="", cpu=None):
        super().__init__(cpu)
        with self.closed_on_failure():
            self.identity = identity or make_identity(self.folder)
            self._worker_count = workers
            for name, contents in FILES.items():
                self.write(name, contents)
            text = CONFIG.format(workers=workers, identity=self.identity, main=main, server=server)
            settings = ["-c", self.write("nginx.conf", text), "-p", self.folder, "-e", "error.log"]
            self.start(program("nginx"), *settings, config=config, env=env).wait()
            assert not self.complaints(), self.complaints()
            self.master = self.pid_of("nginx: master")
            self.wait_for_workers()

    def workers(self):
        """Those that take new connections."""
        return self.pids("nginx: worker process *$", "--parent", self.master)

    def wait_for_workers(self, gone=()):
        def ready():
            workers = self.workers()
            return len(workers) == self._worker_count and not set(workers) & set(gone)

        support.wait_until(ready, "nginx's workers")

    def complaints(self):
        """The lines of the error log that are warnings or worse."""
        log = (self.folder / "error.log").read_text()
        lines = re.findall(r".*\[(?:warn|error|crit|alert|emerg)\].*", log)
        # nginx 1.22 has no other way to turn HTTP/2 on.
        return [line for line in lines if '"listen ... http2" directive is deprecated' not in line]

    def reload(self):
        old = self.workers()
        os.kill(self.master, signal.SIGHUP)
        self.wait_for_workers(gone=old)

    def upgrade(self):
        """Replaces the master with a newly run binary, as Debian's package does when upgraded."""
        old = self.master
        os.kill(old, signal.SIGUSR2)
        (self.master,) = support.wait_until(
            lambda: self.pids("nginx: master", "--parent", old), "the new master"
        )
        self.wait_for_workers()
        os.kill(old, signal.SIGQUIT)
        support.wait_until(lambda: old not in self.pids("nginx: master"), "the old master to end")

    def curl(self, *arguments, **options):
        """Returns curl's output. Takes the options of support.run()."""
        try:
            return self.run(*curl_command(self.identity), *arguments, **options).stdout
        except AssertionError as error:
            error.add_note(f"nginx's log: {self.complaints()}")
            raise

    def start_load(self, name, *options, seconds=60):
        """Has wrk fetch a file over and over. Pass the result to finish_load()."""
        script = Path(__file__).with_name("wrk.lua")
        limits = [f"--duration={support.scaled(seconds)}", f"--timeout={support.scaled(10)}"]
        command = [program("wrk"), "--threads=1", *limits, f"--script={script}", *options]
        # Without the port, wrk needs /etc/services, which a minimal machine lacks.
        return self.start(*command, f"https://127.0.0.1:443/{name}", stdout=subprocess.PIPE)

    def finish_load(self, load, *, after=None):
        """Returns the figures of wrk.lua, once the load has run out or `after` seconds pass."""
        if after is not None:
            try:
                load.wait(support.scaled(after))
            except subprocess.TimeoutExpired:
                os.kill(self.pid_of(program("wrk")), signal.SIGINT)
        output, _ = load.communicate()
        assert load.returncode == 0, f"wrk exited with {load.returncode}"
        return json.loads(output.splitlines()[-1])


def curl_command(identity):
    quiet = ["--disable", "--silent", "--show-error", "--fail", "--noproxy", "*"]
    return [program("curl"), *quiet, "--cacert", identity.certificate]
