"""An OpenVPN server and client, each in a sandbox, joined by a virtual cable."""

import contextlib
import random
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import support

from .identity import fingerprint, make_identity
from .programs import program
from .sandbox import Sandbox

SERVER_ADDRESS = "10.8.0.1"  # inside the tunnel
CABLE = {"server": "192.0.2.1", "client": "192.0.2.2"}
ROLES = {
    "server": ["--server", "10.8.0.0", "255.255.255.0", "--topology", "subnet", "--dh", "none"],
    "client": ["--client", "--remote", CABLE["server"], "--connect-retry", "1"],
}


class End(Sandbox):
    def __init__(self, role, identity, cpu):
        super().__init__(cpu)
        with self.closed_on_failure():
            self.role = role
            self.identity = identity or make_identity(self.folder, role)

    def plug_in(self):
        self.run("ip", "address", "add", f"{CABLE[self.role]}/24", "dev", "cable")
        self.run("ip", "link", "set", "cable", "up")

    def launch(self, peer, options, config, env):
        files = ["--cert", self.identity.certificate, "--key", self.identity.key]
        basics = ["--dev", "tun", "--disable-dco", "--verb", "3", "--log", self.write("log", "")]
        trust = ["--peer-fingerprint", fingerprint(peer.identity)]
        command = [program("openvpn"), *ROLES[self.role], *files, *basics, *trust, *options]
        self.start(*command, config=config, env=env)

    def log(self):
        return (self.folder / "log").read_text()

    def wait_until_up(self):
        support.wait_until(lambda: "Sequence Completed" in self.log(), f"OpenVPN's {self.role}")
        self.openvpn = self.pid_of(program("openvpn"))


class Tunnel(contextlib.ExitStack):
    """The end named by `ours` runs under `config`, with `identity`, `env` and `our_options`. The
    other is stock. Both get `options`. `pid` is the process at our end."""

    def __init__(
        self, config, *options, ours="server", our_options=(), identity=None, env=None, cpu=None
    ):
        super().__init__()
        try:
            self.server, self.client = (
                self.enter_context(End(role, identity if role == ours else None, cpu))
                for role in ROLES
            )
            self._lay_cable()
            for end, peer in (self.server, self.client), (self.client, self.server):
                if end.role == ours:
                    self.ours = end
                    end.launch(peer, [*options, *our_options], config, env)
                else:
                    end.launch(peer, options, support.NATIVE_CONFIG, None)
                with self._logs_on_failure():
                    end.wait_until_up()
            self.pid = self.ours.openvpn
        except BaseException:
            self.close()
            raise

    def _lay_cable(self):
        first, second = (["name", "cable", "netns", end.pid] for end in (self.server, self.client))
        support.run("ip", "link", "add", *first, "type", "veth", "peer", *second)
        self.server.plug_in()
        self.client.plug_in()

    @contextlib.contextmanager
    def _logs_on_failure(self):
        try:
            yield
        except (AssertionError, OSError) as error:
            for end in self.server, self.client:
                with contextlib.suppress(FileNotFoundError):
                    error.add_note(f"The {end.role}'s log ends:\n{end.log()[-2000:]}")
            raise

    def exchange(self, size):
        """Sends `size` bytes each way, and fails unless they arrive with no packet refused."""
        data = random.Random(size).randbytes(size)
        with self._logs_on_failure(), contextlib.ExitStack() as stack:
            listener = stack.enter_context(self.server.socket())
            listener.bind((SERVER_ADDRESS, 0))
            listener.listen()
            near = stack.enter_context(self.client.socket())
            near.connect(listener.getsockname())
            far = stack.enter_context(listener.accept()[0])
            far.settimeout(near.gettimeout())
            with ThreadPoolExecutor() as executor:
                for sender, receiver in (near, far), (far, near):
                    executor.submit(sender.sendall, data)
                    with receiver.makefile("rb") as stream:
                        assert stream.read(size) == data, "the data changed in the tunnel"
            # TCP would hide these by sending again.
            refused = re.search(".*[Dd]ecrypt.*error.*", self.server.log() + self.client.log())
            assert not refused, refused[0]

    def iperf(self, *options):
        """Runs iperf3 from the client to the server, and returns its report as JSON text."""
        iperf = program("iperf3")
        server = self.server.start(iperf, "--server", "--one-off", stdout=subprocess.DEVNULL)
        self.server.wait_for_port(5201)
        report = self.client.run(iperf, "--client", SERVER_ADDRESS, "--json", *options).stdout
        server.wait(support.scaled(10))
        return report
