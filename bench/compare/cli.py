"""Runs one MPI benchmark on nearwire and on its peers in turn, and prints the speed-ups."""

import argparse
import signal
from collections.abc import Sequence
from fnmatch import fnmatch
from pathlib import Path

from . import chart, contenders, grid, hpcc, install, table
from .contenders import NEARWIRE, PEERS, Contender
from .process import Problem, note
from .results import Results
from .rounds import Budget, measure
from .rows import GROUPS, ROWS, Row
from .summary import summarise

DEFAULT_ROUNDS = 12
DEFAULT_TIMEOUT = 30
GRID_ROUNDS = 3
GRID_TIMEOUT = 300  # all its rows are one job


def _rows(text: str) -> list[Row]:
    chosen: set[Row] = set()
    for word in text.split(","):
        matches = {row for row in ROWS if word in ("all", row.group) or fnmatch(row.name, word)}
        if not matches:
            raise argparse.ArgumentTypeError(f"no row or group '{word}'; --help lists them")
        chosen |= matches
    return [row for row in ROWS if row in chosen]


def _peers(text: str) -> list[str]:
    names = [] if text == "none" else list(dict.fromkeys(text.split(",")))
    for name in names:
        if name not in PEERS:
            raise argparse.ArgumentTypeError(f"no peer '{name}'; choose from {', '.join(PEERS)}")
    return names


def _settings(text: str) -> dict[str, str]:
    pairs = [word.partition("=") for word in text.split()]
    if not pairs or not all(name and equals for name, equals, _ in pairs):
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not '{text}'")
    return {name: value for name, _, value in pairs}


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def _parser() -> argparse.ArgumentParser:
    groups = "".join(f"\n  {group}: {' '.join(row.name for row in ROWS if row.group == group)}"
                     for group in GROUPS)
    parser = argparse.ArgumentParser(prog="scripts/compare", description=__doc__,
                                     epilog=f"groups and their rows:{groups}",
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--rows", metavar="LIST", help="rows, groups, or patterns: 'fresh-*' (all)")
    add("--ranks", type=positive, metavar="N",
        help="instead of the rows below, run the grid of collectives on N ranks; "
             "--rows then takes calls and patterns: 'bcast,iall*,*-8B'")
    add("--peers", type=_peers, metavar="LIST",
        help=f"some of {','.join(PEERS)}, or none (all; for the grid, vader)")
    add("--peers-only", action="store_true", help="leave nearwire out")
    add("--variant", type=_settings, action="append", default=[], metavar="'NAME=VALUE ...'",
        help="one more column: nearwire with these variables set; may be repeated")
    add("--rounds", type=positive, metavar="N",
        help=f"rounds to run ({DEFAULT_ROUNDS}; of the grid, {GRID_ROUNDS})")
    add("--seconds", type=positive, metavar="N", help="start no round after this long")
    add("--timeout", type=positive, metavar="SECONDS",
        help=f"limit for one job ({DEFAULT_TIMEOUT}; of the grid, {GRID_TIMEOUT})")
    add("--build", type=Path, metavar="DIR", help="use this build tree as it is")
    add("--cache", type=Path, default=install.default_cache(), metavar="DIR",
        help="where peers are installed (%(default)s)")
    add("--save", type=Path, metavar="FILE", help="keep the raw samples")
    add("--load", type=Path, action="append", default=[], metavar="FILE",
        help="start from saved samples; more are taken only with --rounds or --seconds")
    add("--markdown", type=Path, metavar="FILE", help="also write the table as Markdown")
    add("--svg", type=Path, metavar="FILE", help="also write a chart")
    add("--hpcc", action="store_true", help="instead of the rows, run hpcc on nearwire and vader")
    return parser


def _options() -> argparse.Namespace:
    """What --rows and the defaults mean depends on --ranks."""
    parser = _parser()
    options = parser.parse_args()
    options.cache = options.cache.resolve()
    if options.peers is None:
        options.peers = ["vader"] if options.ranks else list(PEERS)
    if options.ranks == 1:
        parser.error("argument --ranks: give at least 2")
    if options.rows is not None and not options.ranks:
        try:
            options.rows = _rows(options.rows)
        except argparse.ArgumentTypeError as mistake:
            parser.error(f"argument --rows: {mistake}")
    return options


def _budget(options: argparse.Namespace) -> Budget:
    rounds, timeout = ((GRID_ROUNDS, GRID_TIMEOUT) if options.ranks
                       else (DEFAULT_ROUNDS, DEFAULT_TIMEOUT))
    return Budget(options.rounds or (None if options.seconds else rounds), options.seconds,
                  options.timeout or timeout)


def _ours(options: argparse.Namespace) -> list[Contender]:
    base = contenders.nearwire(options.cache, options.build or install.build_nearwire())
    return [base, *(contenders.variant(base, settings) for settings in options.variant)]


def _available_peers(options: argparse.Namespace, results: Results) -> list[Contender]:
    peers = []
    for name in options.peers:
        try:
            peers.append(PEERS[name](options.cache))
        except Problem as problem:
            note(f"going on without {name}: {problem}")
            results.unavailable[name] = str(problem).splitlines()[0].rstrip(":")
    return peers


def _gather(options: argparse.Namespace, rows: Sequence[Row]) -> Results:
    results = Results()
    for path in options.load:
        results.load(path)
    if not options.load or options.rounds or options.seconds:
        field = ([] if options.peers_only else _ours(options)) + _available_peers(options, results)
        if not field:
            raise Problem("there is nothing to run")
        try:
            measure(results, field, rows, _budget(options))
        except KeyboardInterrupt:
            note("interrupted; these are the samples so far")
    if options.save:
        results.save(options.save)
    return results


def _publish(options: argparse.Namespace, cells: table.Cells, notes: list[str]) -> None:
    print(table.as_text(cells, notes), end="")
    if options.markdown:
        options.markdown.write_text(table.as_markdown(cells, notes))


def _compare_rows(options: argparse.Namespace) -> int:
    results = _gather(options, options.rows or ROWS)
    tried = {sample.row for sample in results.samples}.union(*results.failures.values())
    summary = summarise(results, options.rows or [row for row in ROWS if row.name in tried])
    _publish(options, table.cells(summary), table.notes(summary))
    if options.svg:
        options.svg.write_text(chart.as_svg(summary))
    return 1 if NEARWIRE in results.failures else 0


def _compare_grid(options: argparse.Namespace) -> int:
    if options.hpcc or options.svg:
        raise Problem("--ranks does not go with --hpcc or --svg")
    program = PEERS["vader"](options.cache).program
    rows = grid.rows(program, options.ranks, (options.rows or "all").split(","))
    results = _gather(options, rows)
    summary = summarise(results, rows)
    _publish(options, grid.cells(summary), grid.notes(summary, options.ranks))
    return 1 if NEARWIRE in results.failures else 0


def _compare_hpcc(options: argparse.Namespace) -> int:
    if options.rows or options.peers_only or options.save or options.load or options.svg:
        raise Problem("--hpcc does not go with --rows, --peers-only, --save, --load or --svg")
    cells = hpcc.compare(_ours(options), PEERS["vader"](options.cache), _budget(options))
    _publish(options, cells, hpcc.NOTES)
    return 0


def _check_outputs(options: argparse.Namespace) -> None:
    """A mistyped folder should not cost a run."""
    for path in (options.save, options.markdown, options.svg):
        if path and not path.parent.is_dir():
            raise Problem(f"cannot write {path}: there is no folder {path.parent}")


def main() -> int:
    options = _options()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the job is ended too
    try:
        _check_outputs(options)
        if options.ranks:
            return _compare_grid(options)
        return _compare_hpcc(options) if options.hpcc else _compare_rows(options)
    except (Problem, OSError) as problem:
        note(str(problem))
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
