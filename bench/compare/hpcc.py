"""A real program: Debian's HPC Challenge, on two ranks, on stock Open MPI and on nearwire."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from . import install
from .contenders import NEARWIRE, Contender
from .placement import Placements
from .process import Problem, last_lines, run_job
from .results import Sample
from .rounds import Budget
from .table import Cells

FIGURES = (
    "AvgPingPongLatency_usec",
    "NaturallyOrderedRingLatency_usec",
    "RandomlyOrderedRingLatency_usec",
    "AvgPingPongBandwidth_GBytes",
    "NaturallyOrderedRingBandwidth_GBytes",
    "RandomlyOrderedRingBandwidth_GBytes",
)
NOTES = ["hpcc on 2 ranks: medians, with the number of runs. Every run passed hpcc's own checks."]

# hpccinf.txt is read by position: HPL's defaults, with a small matrix on a grid of 1 by 2.
INPUT = ("title title HPL.out 8 1 500 1 80 0 1 1 2 16.0 1 2 1 4 1 2 1 1 1 1 1 1 2 64 0 0 1 8 "
         "separator 0 0 0 0").split()


def _run_once(contender: Contender, timeout: float) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "hpccinf.txt").write_text("".join(f"{line}\n" for line in INPUT))
        outcome = run_job(contender.command(2, "hpcc"), contender.environment, timeout, folder)
        if outcome.failure:
            raise Problem(f"hpcc {outcome.failure} on {contender.name}{last_lines(outcome.errors)}")
        lines = (folder / "hpccoutf.txt").read_text().splitlines()
    report = {key: value for key, _, value in (line.partition("=") for line in lines)}
    if report.get("Success") != "1":
        raise Problem(f"hpcc failed its own checks on {contender.name}")
    return report


def _read_floor(stock: Contender, timeout: float) -> float:
    """hpcc cannot read the floor, so the shortest of benchmark jobs does it between its runs."""
    command = stock.command(2, str(stock.program), "--samples=1", "--sample-ms=1", "barrier")
    outcome = run_job(command, stock.environment, timeout)
    if outcome.failure:
        raise Problem(f"mpi-rows {outcome.failure} on {stock.name}{last_lines(outcome.errors)}")
    return float(outcome.output.split()[-1])


def _measure(contenders: Sequence[Contender], stock: Contender, budget: Budget) -> list[Sample]:
    install.debian_packages("hpcc")
    samples = []
    after = _read_floor(stock, budget.timeout)
    for _, contender in budget.turns(contenders):
        report = _run_once(contender, budget.timeout)
        before, after = after, _read_floor(stock, budget.timeout)
        samples += [Sample(contender.name, figure, float(report[figure]), before, after)
                    for figure in FIGURES]
    return samples


def _figure(runs: Sequence[float]) -> str:
    return f"{median(runs):.3g} ({len(runs)})" if runs else "-"


def _gain(figure: str, ours: Sequence[float], theirs: Sequence[float]) -> str:
    if not ours or not theirs:
        return "unmeasured"
    ratio = median(ours) / median(theirs)
    return f"{1 / ratio if figure.endswith('usec') else ratio:.2f}"


def compare(ours: Sequence[Contender], stock: Contender, budget: Budget) -> Cells:
    contenders = [*ours, stock]
    samples = _measure(contenders, stock, budget)
    placements = Placements(samples)
    table = [["figure", "CPUs", *(contender.name for contender in contenders), "speed-up"]]
    for figure in FIGURES:
        for placement in ("near", "far"):
            values: dict[str, list[float]] = {contender.name: [] for contender in contenders}
            for sample in samples:
                if sample.row == figure and placements.of(sample) == placement:
                    values[sample.contender].append(sample.value)
            table.append([figure, placement, *map(_figure, values.values()),
                          _gain(figure, values[NEARWIRE], values[stock.name])])
    return table
