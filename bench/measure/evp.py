"""Samples from the program in evp/, which calls ciphers directly and checks their output."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from . import softhsm
from .contest import Contest, Round, Turn, size_name
from .machine import BARE, DIRECT, NEWER, OURS, PROGRAMS, SYSTEM, TOKEN, newer_openssl, output_of


@dataclass(frozen=True)
class Work:
    cipher: str
    pattern: str
    size: int
    decrypt: bool = False
    threads: int = 1

    @property
    def name(self) -> str:
        direction = "decrypt" if self.decrypt else "encrypt"
        threads = f", {self.threads} threads" if self.threads > 1 else ""
        return f"{self.cipher} {self.pattern} {direction}, {size_name(self.size)}{threads}"


def _label(peer: str) -> str:
    if peer == NEWER:
        return f"native:{newer_openssl()}/lib/libcrypto.so.3"
    if peer == TOKEN:
        return f"pkcs11:{softhsm.client_module()}"
    return {SYSTEM: "native", OURS: "auto", DIRECT: "direct", BARE: "kvm-run"}[peer]


def time_calls(
    work: Work,
    peers: Sequence[str] = (SYSTEM, NEWER, OURS),
    *,
    rounds: int,
    turn_ms: int,
    options: Sequence[str] = (),
    through: Sequence[object] = (),
) -> Contest:
    """`through` is a command that runs the program, such as taskset."""
    output = output_of(
        *(*through, PROGRAMS / "evp", "--json", *options),
        *(f"--peer={_label(peer)}" for peer in peers),
        *(f"--rounds={rounds}", f"--turn-ms={turn_ms}", f"--threads={work.threads}"),
        *(["--decrypt"] if work.decrypt else []),
        *(work.cipher, work.pattern, work.size),
        timeout=300,
    )
    results = []
    for each in json.loads(output)["rounds"]:
        turns = {peer: Turn(**turn) for peer, turn in zip(peers, each["turns"], strict=True)}
        results.append(Round(each["round_trip_ns"], each["distance"], turns))
    return Contest(work.name, work.size, results)
