# SPDX-License-Identifier: BSD-2-Clause
"""Builds the benchmark for a runner, and gives the command that starts its ranks."""

import os
import re
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from . import RaceError
from .settings import PROVIDER, Config

ROOT = Path(__file__).resolve().parents[2]
DEPS = str(ROOT / "scripts/deps")
WITNESS_SECONDS = 180
COMMON_ENV = {
    "FI_TCP_IFACE": "lo",
    # MPI allocates scratch in each call. Unless malloc keeps it, page faults slow those calls.
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(1 << 30),
}
# The benchmark pins its own ranks.
OPEN_MPI_LAUNCHER = ("mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none")
LAUNCHERS = {
    "ompi4": OPEN_MPI_LAUNCHER,
    "ompi5": OPEN_MPI_LAUNCHER,
    "mpich5": ("mpirun",),
    "impi": ("mpiexec.hydra", "-genv", "I_MPI_PIN=0"),
}
# Intel MPI's package has no header, but the library has MPICH's binary interface.
COMPILE_WITH = {"impi": "mpich5"}


def run(command: list[str], env: dict[str, str] | None = None, timeout: int | None = None) -> str:
    try:
        done = subprocess.run(
            command,
            env=os.environ | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=timeout,
            check=False,
        )
    except subprocess.TimeoutExpired as error:
        raise RaceError(str(error)) from error
    if done.returncode:
        raise RaceError(f"{' '.join(command)} failed:\n{done.stdout[-4000:]}")
    return done.stdout


def make(build: Path, words: tuple[str, ...], env: dict[str, str]) -> None:
    if not (build / "Makefile").exists():
        raise RaceError(f"{build} is not configured: run scripts/demo, or give --build")
    run(["make", "-C", str(build), f"-j{os.cpu_count()}", *words], env)


def dependency(*words: str) -> str:
    """Runs scripts/deps, whose messages and password prompts must reach the user."""
    done = subprocess.run([DEPS, *words], stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode:
        raise RaceError(f"cannot install {' '.join(words[1:])}")
    return done.stdout.strip()


@cache
def mpi_prefix(mpi: str) -> Path | None:
    if mpi != "ompi4":
        return Path(dependency("env", mpi))
    dependency("apt", "openmpi-bin", "libopenmpi-dev")
    return None


def mpi_tool(mpi: str, name: str) -> str:
    prefix = mpi_prefix(mpi)
    return str(prefix / "bin" / name) if prefix else name


@cache
def open_mpi_components() -> str:
    paths = run([mpi_tool("ompi4", "ompi_info"), "--path", "pkglibdir", "--parsable"])
    return paths.strip().rpartition(":")[2]


@dataclass(frozen=True)
class Program:
    config: Config
    # The build folder whose libraries run.
    build: Path
    # Where a program on MPI is built. It is the same source for every runner, even a commit.
    home: Path
    # The ranks that work.
    ranks: int
    crowded: bool
    # Whether it is the application race's program.
    apps: bool = False
    arguments: tuple[str, ...] = ()
    idle: int = 0
    # Whether `build` needs no make.
    prebuilt: bool = False

    @property
    def target(self) -> str:
        if mpi := self.config.mpi:
            return f"util/mpi_{'app' if self.apps else 'coll'}_bench-{mpi}"
        return "util/fi_coll_bench"

    @property
    def path(self) -> Path:
        return (self.home if self.config.mpi else self.build) / self.target

    @property
    def own_targets(self) -> tuple[str, ...]:
        """What must be made in `build`."""
        return self.config.targets if self.config.mpi else (*self.config.targets, self.target)

    def install_mpi(self) -> Path | None:
        return mpi_prefix(self.config.mpi) if self.config.mpi else None

    def make(self) -> None:
        if mpi := self.config.mpi:
            prefix = self.install_mpi()
            compiler = mpi_tool(COMPILE_WITH.get(mpi, mpi), "mpicc")
            name = f"{'APP' if self.apps else 'MPI'}_BENCH={self.target}"
            env = {"LD_RUN_PATH": str(prefix / "lib")} if prefix else {}
            make(self.home, (self.target, name, f"BENCH_MPICC={compiler}"), env)
        if self.own_targets and not self.prebuilt:
            make(self.build, self.own_targets, {})

    def command(self, arguments: list[str], extra_env: dict[str, str]) -> list[str]:
        mpi, ranks = self.config.mpi, str(self.ranks + self.idle)
        env = COMMON_ENV | self.config.env | extra_env
        # Left to itself, Open MPI would count the idle ranks among those that need a core.
        if self.crowded or self.idle:
            env["OMPI_MCA_mpi_yield_when_idle"] = "1" if self.crowded else "0"
        # Through env(1), so that only the ranks get the settings, and not their launcher.
        rank = ["env", *(f"{name}={self.expand(value)}" for name, value in env.items())]
        rank += [str(self.path), *self.config.arguments, *self.arguments, *arguments]
        if not mpi:
            return [*rank, "-n", ranks, "-p", PROVIDER]
        launcher, *flags = LAUNCHERS[mpi]
        return [mpi_tool(mpi, launcher), *flags, "-n", ranks, *rank]

    def expand(self, value: str) -> str:
        if "{components}" in value:
            value = value.replace("{components}", open_mpi_components())
        if "{mpi}" in value:
            value = value.replace("{mpi}", str(self.install_mpi()))
        return value.replace("{build}", str(self.build))

    def check_witness(self, name: str) -> None:
        """A run of its own, because the logging would slow the race."""
        if witness := self.config.witness:
            briefly = ["--patterns", "allreduce_read"] if self.apps else ["-c", "all", "-s", "1M"]
            briefly += ["--batches", "1", "--batch-ms", "1"]
            output = run(self.command(briefly, witness.env), timeout=WITNESS_SECONDS)
            if not re.search(witness.pattern, output):
                raise RaceError(
                    f"{name} is not in use: nothing matches /{witness.pattern}/ in\n"
                    f"{output[-4000:]}"
                )
