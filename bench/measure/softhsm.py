"""SoftHSM behind p11-kit's server: keys isolated in another process."""

import contextlib
import functools
import subprocess
from collections.abc import Iterator
from pathlib import Path

import support
from apps import Sandbox
from apps.programs import unpack

LIBRARIES = "usr/lib/x86_64-linux-gnu"


@functools.cache
def _files() -> Path:
    return Path(unpack("softhsm", ["softhsm2", "libsofthsm2", "p11-kit", "p11-kit-modules"]))


def client_module() -> Path:
    return _files() / LIBRARIES / "pkcs11/p11-kit-client.so"


@contextlib.contextmanager
def serving() -> Iterator[list[str]]:
    """Runs a server with a new token. Gives a command under which client_module() finds it."""
    module = _files() / LIBRARIES / "softhsm/libsofthsm2.so"
    helpers = _files() / "usr/libexec/p11-kit"
    with Sandbox() as sandbox:
        tokens, socket = sandbox.folder / "tokens", sandbox.folder / "socket"
        tokens.mkdir()
        env = {
            "SOFTHSM2_CONF": sandbox.write("softhsm2.conf", f"directories.tokendir = {tokens}\n"),
            "P11_KIT_PRIVATEDIR": helpers,
        }
        token = ["--init-token", "--free", "--label=bench", "--pin=0000", "--so-pin=0000"]
        sandbox.run(_files() / "usr/bin/softhsm2-util", "--module", module, *token, env=env)
        server = [
            helpers / "p11-kit-server",
            "--foreground",
            "--name",
            socket,
            "--provider",
            module,
        ]
        sandbox.start(*server, "pkcs11:token=bench", env=env, stdout=subprocess.DEVNULL)
        support.wait_until(socket.exists, "p11-kit's server")
        yield ["env", f"P11_KIT_SERVER_ADDRESS=unix:path={socket}"]
