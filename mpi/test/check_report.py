# SPDX-License-Identifier: BSD-2-Clause
"""Checks the JSON report of slow_rank.c on three ranks, whose last sleeps for 1 s in all."""

import json
import sys
from pathlib import Path

report = json.loads(Path(sys.argv[1]).read_text())
assert report["ranks"] == report["ranks_reported"] == 3, report
assert [late["rank"] for late in report["late_ranks"]] == [2], report
row = report["collectives"][0]
assert (row["collective"], row["most_bytes"], row["calls"]) == ("allreduce", 1000, 20), row
assert row["algorithm"] and row["waiting_ns"] > row["moving_ns"], row
gathers = [row for row in report["collectives"] if row["collective"] == "gatherv"]
assert [(row["calls"], row["most_bytes"]) for row in gathers] == [(1, 81)], report
assert any(
    "barrier" in note["call"].lower() and "intercommunicator" in note["reason"]
    for note in report["left_to_mpi"]
), report
