"""The OpenSSL and the crossing that ./on-host chose, and that OpenSSL's C functions."""

import ctypes
import os
from pathlib import Path

import support

PREFIX = Path(os.environ.get("VIRTINE_HOST", "/usr"))
CROSSING = os.environ.get("VIRTINE_CROSSING", "direct")

_LIBSSL = ctypes.CDLL(str(next(PREFIX.glob("lib/libssl.so.?"), "libssl.so.3")))


class _Functions:
    """On x86-64 a pointer and every integer travel alike, so no prototypes are needed."""

    def __init__(self, result_type):
        self._result_type = result_type

    def __getattr__(self, name):
        function = _LIBSSL[name]
        function.restype = self._result_type

        def call(*arguments):
            return function(*map(_argument, arguments))

        setattr(self, name, call)
        return call


def _argument(value):
    if isinstance(value, int):
        return ctypes.c_int64(value)
    return os.fsencode(value) if isinstance(value, str | Path) else value


c = _Functions(ctypes.c_int)
c_word = _Functions(ctypes.c_int64)  # for those that return a pointer or a long
c_text = _Functions(ctypes.c_char_p)

VERSION = (c.OPENSSL_version_major(), c.OPENSSL_version_minor())
if PREFIX.name.startswith("openssl-"):
    assert PREFIX.name == "openssl-{}.{}".format(*VERSION), f"loaded libcrypto {VERSION}"


class Refused(Exception):
    """A call failed. Takes OpenSSL's error queue: `codes`, and their text as the message."""

    def __init__(self):
        self.codes, lines = [], []
        data = ctypes.c_char_p()
        while code := c_word.ERR_get_error_all(None, None, None, ctypes.byref(data), None):
            self.codes.append(code)
            lines.append(b"%s: %s" % (c_text.ERR_error_string(code, None), data.value or b""))
        super().__init__(b"\n".join(lines).decode())


def check(result):
    """Returns a positive result, and raises Refused for any other."""
    if result <= 0:
        raise Refused
    return result


def openssl(*arguments, **options):
    """Runs this host's `openssl`; takes the options of support.run()."""
    return support.run(PREFIX / "bin" / "openssl", *arguments, **options)
