"""Samples from nginx and OpenVPN.

The server and its load share one core, and polling has the other. CPU time is that of the server
alone, its polling thread included.
"""

import contextlib
import json
import os
from functools import partial
from pathlib import Path

from apps import Nginx, Tunnel, virtines_process
from apps.nginx import FILES, URL

from .contest import Contest, Turn, hold, size_name
from .machine import OURS, Setting, settings, two_cores

CONNECTIONS = 8
TUNNEL_NAME = "OpenVPN, iperf3 through the tunnel"
TUNNEL_UNIT = 1 << 20  # counts as a call


def _cpu_ns(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    user, system = int(fields[11]), int(fields[12])
    return 1e9 * (user + system) / os.sysconf("SC_CLK_TCK")


def _settings() -> dict[str, Setting]:
    return settings(poll_cpus=two_cores()[1])


def nginx_name(file: str) -> str:
    return f"nginx, {size_name(len(FILES[file]))} replies"


def nginx_turn(nginx: Nginx, file: str) -> Turn:
    (worker,) = nginx.workers()
    cpu = _cpu_ns(worker)
    load = nginx.finish_load(nginx.start_load(file, f"--connections={CONNECTIONS}", seconds=1))
    cpu = _cpu_ns(worker) - cpu
    assert load["failures"] == 0, f"requests failed: {load}"
    requests = load["requests"]
    return Turn(
        1e3 * load["duration"] / requests, cpu / requests, 1e3 * load["p50"], 1e3 * load["p99"]
    )


def time_nginx(file: str, *, rounds: int) -> Contest:
    """TLS 1.3 with its default AES-256-GCM, one worker, and connections kept alive."""
    size = len(FILES[file])
    with contextlib.ExitStack() as stack:
        servers = {
            peer: stack.enter_context(
                Nginx(setting.config, env=setting.env, workers=1, cpu=two_cores()[0])
            )
            for peer, setting in _settings().items()
        }
        turns = {peer: partial(nginx_turn, nginx, file) for peer, nginx in servers.items()}
        with virtines_process(rounds * size, servers[OURS].workers()):
            contest = hold(nginx_name(file), size, turns, rounds)
        for peer, nginx in servers.items():
            assert nginx.curl(f"{URL}/{file}") == FILES[file], f"{peer} served a different file"
    return contest


def _tunnel_turn(tunnel: Tunnel) -> Turn:
    cpu = _cpu_ns(tunnel.pid)
    received = json.loads(tunnel.iperf("--time=1"))["end"]["sum_received"]
    calls = received["bytes"] / TUNNEL_UNIT
    return Turn(1e9 * received["seconds"] / calls, (_cpu_ns(tunnel.pid) - cpu) / calls)


def time_tunnel(*, rounds: int) -> Contest:
    """UDP with its default AES-256-GCM, from a stock client to the server under test."""
    with contextlib.ExitStack() as stack:
        tunnels = {
            peer: stack.enter_context(Tunnel(setting.config, env=setting.env, cpu=two_cores()[0]))
            for peer, setting in _settings().items()
        }
        turns = {peer: partial(_tunnel_turn, tunnel) for peer, tunnel in tunnels.items()}
        with virtines_process(rounds * TUNNEL_UNIT, [tunnels[OURS].pid]):
            contest = hold(TUNNEL_NAME, TUNNEL_UNIT, turns, rounds)
        for tunnel in tunnels.values():
            tunnel.exchange(TUNNEL_UNIT)
    return contest
