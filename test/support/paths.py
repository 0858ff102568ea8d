"""Where the sources and the things built from them are."""

import os
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("VIRTINE_BUILD") or SOURCE / "build")
DEPS = Path(os.environ.get("VIRTINE_DEPS") or BUILD / "deps")

MODULE = BUILD / "provider" / "virtine.so"
VIRTINECTL = BUILD / "cli" / "virtinectl"
SHIPPED_CONFIG = SOURCE / "conf" / "openssl-virtine.cnf"
