"""Debian's own servers, started in namespaces of their own under a chosen OpenSSL config."""

from .identity import Identity, make_identity
from .nginx import Nginx
from .openvpn import Tunnel
from .sandbox import Sandbox
from .work import total_work, virtines_process

__all__ = [
    "Identity",
    "Nginx",
    "Sandbox",
    "Tunnel",
    "make_identity",
    "total_work",
    "virtines_process",
]
