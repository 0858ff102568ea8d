"""Keys and self-signed certificates for the name localhost."""

from pathlib import Path
from typing import NamedTuple

import support


class Identity(NamedTuple):
    certificate: Path
    key: Path


def make_identity(folder, name="server", key=None):
    """Certifies `key`, an ordinary key file, or else a new P-256 key."""
    if key is None:
        key = folder / f"{name}.key"
        support.openssl("ecparam", "-genkey", "-name", "P-256", "-noout", "-out", key)
    certificate = folder / f"{name}.crt"
    names = ["-subj", f"/CN={name}", "-addext", "subjectAltName=DNS:localhost"]
    support.openssl("req", "-x509", "-key", key, *names, "-out", certificate)
    return Identity(certificate, key)


def fingerprint(identity):
    command = ["x509", "-in", identity.certificate, "-noout", "-fingerprint", "-sha256"]
    return support.openssl(*command, text=True).stdout.split("=")[1].strip()
