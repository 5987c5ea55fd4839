# SPDX-License-Identifier: BSD-2-Clause
"""A running benchmark, whose ranks sleep on sockets until they are handed a batch."""

import contextlib
import socket
import subprocess
import time
from pathlib import Path
from typing import TextIO

from . import RaceError
from .programs import Program
from .samples import Cell, Sample

PATIENCE_SECONDS = 60
EXIT_SECONDS = 10


class Runner:
    def __init__(self, name: str, program: Program, folder: Path) -> None:
        self.name = name
        self.description = ""
        self.size = program.ranks
        self.log = folder / f"{name}.log"
        self.ranks: dict[int, TextIO] = {}
        address = str(folder / name)
        self.listener = socket.create_server(address, family=socket.AF_UNIX, backlog=self.size)
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                program.command(["--driver", address], {}),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def failure(self, what: str) -> RaceError:
        self.close()
        return RaceError(f"{self.name} {what}:\n{self.log.read_text(errors='replace')[-4000:]}")

    def await_ranks(self) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        self.listener.settimeout(0.1)
        while len(self.ranks) < self.size:
            try:
                connection, _ = self.listener.accept()
            except TimeoutError:
                if self.process.poll() is not None or time.monotonic() > deadline:
                    raise self.failure("did not start") from None
                continue
            with connection:
                connection.settimeout(PATIENCE_SECONDS)
                stream = connection.makefile("rw")
            rank, *words = stream.readline().split() or [""]
            if not words:
                raise self.failure("did not start")
            self.ranks[int(rank)] = stream
            self.description = " ".join(words)

    def time(self, cell: Cell, calls: int) -> Sample:
        try:
            for stream in self.ranks.values():
                stream.write(f"{cell.name} {cell.size} {calls}\n")
                stream.flush()
            answers = [self.ranks[rank].readline().split() for rank in range(self.size)]
        except OSError as error:
            raise self.failure(f"gave no answer for {cell} ({error})") from error
        if not all(answers):
            raise self.failure(f"failed in {cell}")
        slowest = max(float(answer[0]) for answer in answers)
        _, before, after = answers[0]
        return Sample(self.name, *cell, calls, slowest, float(before), float(after))

    def hang_up(self) -> None:
        """The ranks finish when their sockets close."""
        self.listener.close()
        while self.ranks:
            with contextlib.suppress(OSError):
                self.ranks.popitem()[1].close()

    def close(self) -> None:
        self.hang_up()
        # mpirun ends its ranks when it is terminated, but cannot when it is killed.
        for insist in (self.process.terminate, self.process.kill):
            try:
                self.process.wait(EXIT_SECONDS)
            except subprocess.TimeoutExpired:
                insist()
        self.process.wait()
