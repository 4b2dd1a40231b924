"""Whole runs of Debian's applications on stock Open MPI and on nearwire, by `nearwire try`."""

import json
import math
import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from . import install
from .contenders import OPEN_MPI_ENVIRONMENT
from .process import Problem, last_lines, note, run_job, run_tool
from .results import describe_machine
from .table import Report, quantity

FOLDER = install.ROOT / "bench/apps"
LAUNCHER = ("mpirun.openmpi", "--oversubscribe", "--mca", "mtl", "^psm,psm2,ofi")
ENVIRONMENT = OPEN_MPI_ENVIRONMENT | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
START_AND_END = ("MPI_Init", "MPI_Init_thread", "MPI_Finalize")
TOLERANCE = 1e-7
SIDES = ("without", "with")

Trial = Mapping[str, Any]  # what `nearwire try --json` prints


@dataclass(frozen=True)
class App:
    packages: tuple[str, ...]
    answer: float
    command: tuple[str, ...] = ()  # with a source, only the program's arguments
    source: str | None = None
    modules: tuple[str, ...] = ("ompi-c",)  # pkg-config's
    options: tuple[str, ...] = ()  # the compiler's
    pattern: str = r"^answer +(\S+)"


def _poisson(solver: str) -> App:
    return App(("libpetsc-real-dev",), 503.1928012, ("-ksp_type", solver), "poisson.c",
               ("PETSc", "ompi-c"))


APPS = {
    "empty": App((), 1, source="empty.c"),
    "lammps": App(("lammps",), 1.0907177326, ("lmp", "-log", "none", "-in", f"{FOLDER}/melt.lmp")),
    "nwchem": App(("nwchem-openmpi",), -76.40895453, ("nwchem.openmpi", f"{FOLDER}/water.nw"),
                  pattern=r"Optimization converged[^@]*@ +\d+ +(\S+)"),
    "espresso": App(("quantum-espresso", "quantum-espresso-data"), -62.4487098,
                    ("pw.x", "-in", f"{FOLDER}/silicon.in"),
                    pattern=r"^! +total energy += +(\S+)[^!]*JOB DONE"),
    "petsc-cg": _poisson("cg"),
    "petsc-pipecg": _poisson("pipecg"),
    "fftw": App(("libfftw3-mpi-dev",), 1, source="fft.c",
                options=("-lfftw3_mpi", "-lfftw3", "-lm")),
    "coarrays": App(("gfortran", "libcoarrays-openmpi-dev"), 534.3475542, source="heat.f90",
                    modules=("caf-openmpi",), options=("-fcoarray=lib",)),
}


def _prepare(app: App, folder: Path) -> list[str]:
    """Installs and builds the application, and returns its command."""
    install.debian_packages(*app.packages)
    if not app.source:
        return list(app.command)
    flags = run_tool("pkg-config", "--cflags", "--libs", *app.modules).split()
    program = folder / Path(app.source).stem
    run_tool("cc" if app.source.endswith(".c") else "gfortran", "-O2", FOLDER / app.source,
             *app.options, *flags, "-o", program)
    return [str(program), *app.command]


def _check_answers(app: App, output: str, runs: int) -> None:
    answers = re.findall(app.pattern, output, re.MULTILINE)
    if len(answers) != runs:
        raise Problem(f"{len(answers)} of {runs} runs gave an answer")
    for answer in answers:
        if not math.isclose(float(answer), app.answer, rel_tol=TOLERANCE):
            raise Problem(f"a run's answer was {answer}, not {app.answer}")


def _try(nearwire: Path, app: App, job: Sequence[str], rounds: int, timeout: float) -> Trial:
    runs = len(SIDES) * (rounds + 1)  # one more each way is profiled
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        outcome = run_job([str(nearwire), "try", "--json", "--runs", str(rounds),
                           "sh", "-c", 'exec "$@" >>output', "sh", *job],
                          ENVIRONMENT, timeout * runs, folder)
        if outcome.failure:
            raise Problem(f"a run {outcome.failure}{last_lines(outcome.errors)}")
        _check_answers(app, (folder / "output").read_text(errors="replace"), runs)
    trial: Trial = json.loads(outcome.output)
    return trial


def _inside_mpi(trial: Trial, side: str) -> float:
    return float(sum(call[side]["seconds"] or 0 for call in trial["calls"]
                     if call[side] and call["name"] not in START_AND_END))


def _figures(trial: Trial) -> list[str]:
    inside = [_inside_mpi(trial, side) for side in SIDES]
    seconds = [trial[side]["mean_seconds"] for side in SIDES] + inside
    times = [quantity(value * 1e9, "ns") if value else "" for value in seconds]
    low, high = trial["speedup_low"], trial["speedup_high"]
    return [*times[:2], f"{trial['speedup']:.2f}", f"{low:.2f} to {high:.2f}" if low else "",
            *times[2:], f"{inside[0] / inside[1]:.2f}" if all(inside) else ""]


def _report(trials: Mapping[tuple[str, int], Trial], failures: Sequence[str],
            rounds: int) -> Report:
    ordered = sorted(trials.items(), key=lambda item: float(item[1]["speedup"]))
    table = [["application", "ranks", "wall, stock", "wall, nearwire", "speed-up", "95 % interval",
              "in MPI, stock", "in MPI, nearwire", "speed-up in MPI"],
             *([name, str(ranks), *_figures(trial)] for (name, ranks), trial in ordered)]
    speedups = [trial["speedup"] for trial in trials.values()]
    overall = [["comparison", "cells", "geometric mean"],
               *([["nearwire against stock Open MPI", str(len(speedups)),
                   f"{geometric_mean(speedups):.2f}"]] if speedups else [])]
    return Report([overall, table],
                  [f"Wall times are means of {rounds} runs. {describe_machine()}.",
                   "Time in MPI is from one profiled run, without MPI_Init and MPI_Finalize.",
                   "Every run in the table gave the right answer.", *failures])


def compare(nearwire: Path, names: Sequence[str], rank_counts: Sequence[int], rounds: int,
            timeout: float) -> tuple[Report, bool]:
    """Also returns whether every application ran, and was right."""
    trials = {}
    failures = []
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            command = _prepare(APPS[name], Path(folder))
            for ranks in rank_counts:
                note(f"{name} on {ranks} ranks")
                job = [*LAUNCHER, "-n", str(ranks), *command]
                try:
                    trials[name, ranks] = _try(nearwire, APPS[name], job, rounds, timeout)
                except Problem as problem:
                    note(str(problem))
                    failures.append(f"{name} on {ranks} ranks: {str(problem).splitlines()[0]}.")
    return _report(trials, failures, rounds), not failures
