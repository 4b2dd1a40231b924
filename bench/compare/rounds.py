"""Runs every contender in turn, round after round."""

import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import count

from .contenders import Contender
from .process import Outcome, busy_process, last_lines, note, run_job
from .results import Results, Sample
from .rows import STARTUP, Launch, Row

# Open MPI 4.1's mpirun often hangs when its ranks exit at once. So that it still gets a figure,
# a start-up that fails is given up on early and tried again in the next round.
STARTUP_TIMEOUT = 2
ROWS_IN_A_JOB = 600  # Intel MPI's launcher crashes on a thousand arguments
RESTARTS_MAX = 10  # of one job in one round, each after the row in which it failed


@dataclass(frozen=True)
class Budget:
    rounds: int | None
    seconds: float | None
    timeout: float  # for one job

    def turns(self, contenders: Sequence[Contender]) -> Iterator[tuple[int, Contender]]:
        """Each round is whole, and starts with another contender."""
        start = time.monotonic()
        for number in range(self.rounds) if self.rounds else count():
            for offset in range(len(contenders)):
                contender = contenders[(number + offset) % len(contenders)]
                _show_progress(f"round {number + 1}: {contender.name}")
                yield number, contender
            _show_progress("")
            if self.seconds and time.monotonic() - start >= self.seconds:
                return


def _show_progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\033[K{text}\r", end="", file=sys.stderr, flush=True)


def _jobs(rows: Sequence[Row]) -> list[list[Row]]:
    jobs: dict[Launch | str, list[Row]] = {}
    for row in rows:
        jobs.setdefault(row.name if row.launch.alone else row.launch, []).append(row)
    return [job[start:start + ROWS_IN_A_JOB]
            for job in jobs.values() for start in range(0, len(job), ROWS_IN_A_JOB)]


def _parse(contender: Contender, rows: Sequence[Row], output: str) -> Iterator[Sample]:
    """Some MPIs print warnings among the samples."""
    names = {row.name for row in rows}
    for line in output.splitlines():
        match line.split():
            case [row, value, _, before, after] if row in names:
                yield Sample(contender.name, row, float(value), float(before), float(after))


def _run_rows(contender: Contender, rows: Sequence[Row],
              timeout: float) -> tuple[Outcome, list[Sample]]:
    launch = rows[0].launch
    program = [str(contender.program), f"--samples={launch.samples}",
               f"--sample-ms={launch.sample_ms}", *(row.name for row in rows)]
    if launch.beside_busy:
        program.insert(1, "--no-floor")
    command = (contender.command_across(launch, *program) if launch.hosts
               else contender.command(launch.ranks, *program, fills_cores=launch.fills_cores))
    with busy_process() if launch.beside_busy else nullcontext():
        outcome = run_job(command, contender.environment, timeout)
    return outcome, list(_parse(contender, rows, outcome.output))


def _time_startup(contender: Contender, row: Row) -> tuple[Outcome, list[Sample]]:
    command = contender.bare_command(row.launch.ranks, "true")
    outcome = run_job(command, contender.environment, STARTUP_TIMEOUT)
    sample = Sample(contender.name, row.name, outcome.seconds * 1e9)
    return outcome, [] if outcome.failure else [sample]


def _culprit(rows: Sequence[Row], samples: Sequence[Sample]) -> Row:
    """The row that a failed job had reached."""
    counts = Counter(sample.row for sample in samples)
    for row in rows:
        expected = row.launch.samples if row.unit == "ns" else 1
        if counts[row.name] < expected:
            return row
    return rows[-1]


def _run(results: Results, contender: Contender, rows: Sequence[Row],
         timeout: float) -> Sequence[Row]:
    """Returns the rows that a failed job did not reach, if they are worth another job."""
    if rows[0].name == STARTUP:
        outcome, samples = _time_startup(contender, rows[0])
    else:
        outcome, samples = _run_rows(contender, rows, timeout)
    results.samples += samples
    if not outcome.failure:
        return []
    row = _culprit(rows, samples)
    results.record_failure(contender.name, row.name, outcome.failure)
    note(f"{contender.name} {outcome.failure} in {row.name} after {outcome.seconds:.1f} s"
         f"{last_lines(outcome.errors)}")
    return rows[rows.index(row) + 1:] if samples or outcome.failure == "crashed" else []


def _finish(results: Results, contender: Contender, rows: Sequence[Row], timeout: float) -> None:
    for _ in range(1 + RESTARTS_MAX):
        rows = _run(results, contender, rows, timeout)
        if not rows:
            return


def _due(results: Results, contender: Contender, row: Row, number: int) -> bool:
    if results.failure(contender.name, row.name) and row.name != STARTUP:
        return False
    if row.launch.hosts and not contender.tcp_launcher:
        return False
    return row.launch.max_rounds is None or number < row.launch.max_rounds


def measure(results: Results, contenders: Sequence[Contender], rows: Sequence[Row],
            budget: Budget) -> None:
    results.titles |= {contender.name: contender.title for contender in contenders}

    def remaining(contender: Contender, number: int) -> list[Row]:
        return [row for row in rows if _due(results, contender, row, number)]

    for number, contender in budget.turns(contenders):
        if not any(remaining(other, number) for other in contenders):
            break
        for job in _jobs(remaining(contender, number)):
            _finish(results, contender, job, budget.timeout)
    _show_progress("")
