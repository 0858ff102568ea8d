"""What the tests of protected keys share."""

import base64
import re
from pathlib import Path
from typing import NamedTuple

import support

KINDS = {
    "RSA": ["-algorithm", "RSA"],
    "RSA-PSS": ["-algorithm", "RSA-PSS"],
    **{
        curve: ["-algorithm", "EC", "-pkeyopt", f"ec_paramgen_curve:{curve}"]
        for curve in ("P-256", "P-384", "P-521")
    },
    "Ed25519": ["-algorithm", "ED25519"],
    "ML-DSA-65": ["-algorithm", "ML-DSA-65"],
}
PRIVATE_PARTS = {
    *("privateExponent", "prime1", "prime2", "exponent1", "exponent2", "coefficient"),
    *("priv", "seed"),
}


class Protected(NamedTuple):
    key: Path
    reference: Path
    certificate: Path


def host(version):
    """The `openssl` command of that version, or the "system" one."""
    path = support.DEPS / f"openssl-{version}/bin/openssl"
    assert version == "system" or path.exists(), f"there is no {path}; see scripts/hosts.sh"
    return "/usr/bin/openssl" if version == "system" else path


def virtinectl_protect(*arguments, **options):
    """With no terminal, so that it cannot ask there."""
    options = {"input": "", "start_new_session": True, "text": True, **options}
    return support.run(support.VIRTINECTL, "protect", *arguments, **options)


def protect(key, *options):
    reference = key.with_suffix(".ref")
    virtinectl_protect(*options, key, reference)
    return reference


def secrets_of(key):
    """Each private number of an unencrypted PEM key, in whole words as a BIGNUM holds it, and the
    file's text. For support.find_secrets(), which also tries them in the other byte order."""
    text = support.run(host("3.5"), "pkey", "-in", key, "-noout", "-text", text=True).stdout
    parts = {
        name: bytes.fromhex(re.sub(r"[:\s]", "", digits))
        for name, digits in re.findall(r"^(\w+):\n((?: +[0-9a-f:]+\n)+)", text, re.MULTILINE)
    }
    secrets = {name: parts[name] for name in parts.keys() & PRIVATE_PARTS}
    assert secrets, text
    if "seed" in secrets:
        # An ML-DSA key starts with public bytes, and its later parts do not look random.
        secrets["priv"] = secrets["priv"][32:64]
    secrets = {name: value[::-1][: len(value) // 8 * 8] for name, value in secrets.items()}
    return secrets | {"the file's text": text_of(key, parts.get("modulus") or parts["pub"])}


def text_of(key, public):
    """The base64 of a key file, less what a certificate or any other key might have too."""
    digits = "".join(key.read_text().splitlines()[1:-1])
    der = base64.b64decode(digits)
    pieces = [
        digits[at // 6 * 8 :][:8]
        for at in range(24 if len(der) < 64 else 42, min(len(der), 1200) - 6, 6)
        if all(der[at + skew : at + skew + 3] not in public for skew in (0, 3))
        and len(set(der[at : at + 6])) > 4
    ]
    assert pieces
    return "".join(pieces).encode()
