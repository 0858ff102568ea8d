"""OpenSSL configs for tests, so that none depends on the machine's own."""

import os
from pathlib import Path

from .paths import MODULE, SHIPPED_CONFIG

CROSSINGS = ("direct", "polled", "auto")

# An empty config: OpenSSL's default provider alone.
NATIVE_CONFIG = Path(os.devnull)


def write_config(path, *, module=MODULE, extra="", **settings):
    """Writes the shipped config to `path`, changed by `settings`, and returns `path`.

    `settings` are keys of the provider's section, as in crossing="direct". `extra` is config text
    to append. In an OpenSSL config a section may be opened again, and a key's last value wins.
    """
    lines = [f'{key} = "{value}"' for key, value in {"module": module, **settings}.items()]
    path = Path(path)
    path.write_text("\n".join([SHIPPED_CONFIG.read_text(), "[virtine_sect]", *lines, extra, ""]))
    return path
