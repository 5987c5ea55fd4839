# SPDX-License-Identifier: BSD-2-Clause
"""Starts the race against Gloo, in which both back ends take turns in the same processes."""

from pathlib import Path

from .programs import ROOT, dependency, run

SECONDS = 1200


def race(build: Path, ranks: int, rounds: int) -> None:
    run([str(ROOT / "scripts/install-pytorch"), str(build)])
    command = [f"{dependency('env', 'pytorch')}/bin/torchrun", "--standalone"]
    command += ["--local-addr", "127.0.0.1", "--nproc-per-node", str(ranks)]
    env = {
        "PYTHONPATH": f"{build}/pytorch/installed:{ROOT}/scripts",
        "OMP_NUM_THREADS": "1",
        "GLOO_SOCKET_IFNAME": "lo",
    }
    print(
        run([*command, str(ROOT / "pytorch/benchmark/against_gloo.py"), str(rounds)], env, SECONDS),
        end="",
    )
