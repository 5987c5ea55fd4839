# SPDX-License-Identifier: BSD-2-Clause
"""Tests how scripts/compare scores a race, and how it builds an earlier commit."""

import contextlib
import io
import shutil
import tempfile
import unittest
from pathlib import Path

from race import RaceError, app_report, commits, patterns, report
from race.main import processor_name
from race.programs import run
from race.samples import Cell, Sample
from race.score import Judge, Scores

NEAR, FAR = 0.1, 0.3
LISTING = "alltoallv 48\nalltoallv 3000\nhalo 8\nsolver_step 800\ntranspose 2048\n"


def batches(name: str, size: int, times: dict[str, float], flag: float = NEAR) -> list[Sample]:
    return [Sample(runner, name, size, 2, time, flag, flag) for runner, time in times.items()]


def score(*cells: list[Sample]) -> Scores:
    return Judge(near_below=0.2, min_batches=1).score([batch for cell in cells for batch in cell])


def rows(text: str, *start: str) -> list[list[str]]:
    """What follows `start` in each row of a table that begins with it."""
    found = [[entry.strip() for entry in line.split("|")[1:-1]] for line in text.splitlines()]
    return [row[len(start) :] for row in found if tuple(row[: len(start)]) == start]


class ApplicationRace(unittest.TestCase):
    def setUp(self) -> None:
        # The commit is the fastest runner in the first cell, and each peer in one other.
        scores = score(
            batches("alltoallv", 48, {"ours": 1, "@abc": 0.5, "one": 2, "two": 3}),
            batches("solver_step", 800, {"ours": 2, "@abc": 36, "one": 20, "two": 16}),
            batches("halo", 8, {"ours": 16, "@abc": 48, "one": 1, "two": 9}),
        )
        self.text = app_report.markdown(scores, "")

    def test_a_cell_has_a_ratio_to_its_fastest_peer_and_one_to_the_commit(self) -> None:
        self.assertEqual(rows(self.text, "pattern")[0][-2:], ["best peer/ours", "@abc/ours"])
        self.assertEqual(rows(self.text, "alltoallv")[0][-2:], ["2.00", "0.50"])
        self.assertEqual(rows(self.text, "solver_step")[0][-2:], ["8.00", "18.00"])

    def test_the_means_are_geometric_and_the_plain_one_leaves_out_the_other_patterns(self) -> None:
        expected = [
            ["all", "3 of 3", "1.00", "0.06", "halo 8"],
            ["plain", "2 of 2", "4.00", "2.00", "alltoallv 48"],
        ]
        self.assertEqual(rows(self.text, "best peer/ours"), expected)

    def test_a_commit_has_means_of_its_own(self) -> None:
        expected = [
            ["all", "3 of 3", "3.00", "0.50", "alltoallv 48"],
            ["plain", "2 of 2", "3.00", "0.50", "alltoallv 48"],
        ]
        self.assertEqual(rows(self.text, "@abc/ours"), expected)

    def test_a_commit_can_be_the_only_rival(self) -> None:
        text = app_report.markdown(score(batches("halo", 8, {"ours": 2, "@abc": 3})), "")
        self.assertEqual(rows(text, "@abc/ours"), [["all", "1 of 1", "1.50", "1.50", "halo 8"]])
        self.assertNotIn("peer", text)

    def test_a_cell_with_no_batches_alike_is_marked_and_left_out_of_the_mean(self) -> None:
        scores = score(
            batches("alltoallv", 48, {"ours": 1}, NEAR),
            batches("alltoallv", 48, {"one": 100}, FAR),
            batches("allgatherv", 48, {"ours": 1, "one": 2}),
        )
        text = app_report.markdown(scores, "")
        self.assertEqual(rows(text, "alltoallv", "48"), [["?"] * 4])
        self.assertEqual(rows(text, "one/ours", "plain")[0][:2], ["1 of 2", "2.00"])

    def test_beside_idle_ranks_each_runner_is_compared_with_itself_alone(self) -> None:
        times = {"ours": 5, "ours-alone": 4, "@abc": 20, "@abc-alone": 2.0}
        text = app_report.markdown(score(batches("alltoallv", 48, times)), "")
        means = {label: rows(text, label)[0][2] for label in rows(text, "pattern")[0][-3:]}
        self.assertEqual(means, {"alone/ours": "0.80", "alone/@abc": "0.10", "@abc/ours": "4.00"})


class SizeSweep(unittest.TestCase):
    def test_a_commit_is_reported_after_the_peers_and_is_not_one_of_them(self) -> None:
        scores = score(
            batches("reduce", 8, {"ours": 1, "@abc": 0.5, "one": 2}),
            batches("reduce", 16, {"ours": 1, "@abc": 18, "one": 8}),
        )
        peers, _, commit = report.markdown(scores, "").partition("commit abc")
        self.assertEqual(rows(peers, "8")[1], ["2.00"])
        self.assertEqual(rows(peers, "mean"), [["4.00"]])
        self.assertEqual(rows(commit, "8")[1], ["0.50"])
        self.assertEqual(rows(commit, "mean"), [["3.00"]])


class Patterns(unittest.TestCase):
    def test_plain_can_be_mixed_with_names_and_no_cell_runs_twice(self) -> None:
        chosen = patterns.choose(LISTING, "halo,plain,alltoallv")
        expected = [("alltoallv", 48), ("alltoallv", 3000), ("halo", 8), ("solver_step", 800)]
        self.assertEqual(chosen, [Cell(*cell) for cell in expected])

    def test_part_of_a_name_is_refused(self) -> None:
        with self.assertRaisesRegex(RaceError, "'alltoall' is not one of all, plain, alltoallv"):
            patterns.choose(LISTING, "alltoall")


class Processor(unittest.TestCase):
    def test_the_first_processor_is_named_with_its_numbers(self) -> None:
        cpuinfo = "cpu family\t: 6\nmodel\t\t: 85\nmodel name\t: Xeon\npower:\n\nmodel\t\t: 1\n"
        self.assertEqual(processor_name(cpuinfo), "Xeon (cpu family 6, model 85)")


@unittest.skipUnless(shutil.which("git"), "needs git")
class Commits(unittest.TestCase):
    """In a small repository, whose every target is a copy of the file `version`."""

    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.repository, self.cache = Path(folder.name, "repository"), Path(folder.name, "cache")
        run(["git", "init", "--quiet", str(self.repository)])
        files = {
            "autogen.sh": "#!/bin/sh\n",
            "configure": "#!/bin/sh\ncp ../source/rules Makefile\n",
            "rules": ".PHONY: a b\na b:\n\tcat ../source/version >>$@\n",
        }
        for name, text in files.items():
            (self.repository / name).write_text(text)
            (self.repository / name).chmod(0o755)
        self.commit("old")
        self.commit("new")

    def commit(self, version: str) -> None:
        (self.repository / "version").write_text(version)
        git = ["git", "-C", str(self.repository), "-c", "user.name=t", "-c", "user.email=t@invalid"]
        run([*git, "add", "."])
        run([*git, "commit", "--quiet", "--no-gpg-sign", "--message", version])

    def build(self, revision: str, *targets: str) -> list[str]:
        commit = commits.resolve(self.repository, revision)
        with contextlib.redirect_stderr(io.StringIO()):
            folder = commits.build(self.repository, commit, targets, self.cache)
        return [(folder / target).read_text() for target in targets]

    def test_a_commit_is_built_from_its_own_files(self) -> None:
        (self.repository / "version").write_text("not committed")
        self.assertEqual(self.build("HEAD~", "a"), ["old"])
        self.assertEqual(self.build("HEAD", "a"), ["new"])

    def test_each_target_is_made_once(self) -> None:
        self.build("HEAD", "a")
        self.assertEqual(self.build("HEAD", "a", "b"), ["new", "new"])

    def test_a_name_that_has_moved_is_built_again(self) -> None:
        self.build("HEAD", "a")
        self.commit("newer")
        self.assertEqual(self.build("HEAD", "a"), ["newer"])

    def test_a_build_that_failed_is_started_afresh(self) -> None:
        with self.assertRaisesRegex(RaceError, "missing"):
            self.build("HEAD", "a", "missing")
        self.assertEqual(self.build("HEAD", "a"), ["new"])

    def test_an_unknown_revision_is_refused(self) -> None:
        with self.assertRaisesRegex(RaceError, "'guess' is not a commit"):
            self.build("guess", "a")


if __name__ == "__main__":
    unittest.main()
