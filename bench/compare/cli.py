"""Runs one MPI benchmark on nearwire and on its peers in turn, and prints the speed-ups."""

import argparse
import signal
from collections.abc import Sequence
from fnmatch import fnmatch
from pathlib import Path

from . import apps, chart, contenders, grid, heat_map, hpcc, install, table
from .contenders import NEARWIRE, PEERS, Contender
from .process import Problem, note
from .results import Results
from .rounds import Budget, measure
from .rows import GROUPS, ROWS, Row
from .summary import summarise

DEFAULT_ROUNDS = 12
DEFAULT_TIMEOUT = 30
GRID_ROUNDS = 3
GRID_TIMEOUT = 300  # nearly all its rows are one job
APP_ROUNDS = 5
APP_RANKS = (2, 4)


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
        help="instead of the rows below, run the grid on N ranks: collectives, and on 2 ranks "
             "all else; --rows then takes calls and patterns: 'bcast,iall*,*-8B'")
    add("--busy", action="store_true", help="run the grid beside a busy process")
    add("--apps", action="store_true",
        help=f"instead, run whole applications; --rows then takes some of {','.join(apps.APPS)}")
    add("--peers", type=_peers, metavar="LIST",
        help=f"some of {','.join(PEERS)}, or none (all; for the grid, vader)")
    add("--peers-only", action="store_true", help="leave nearwire out")
    add("--hosted", action="store_true",
        help="also run nearwire under each peer, and compare the two")
    add("--variant", type=_settings, action="append", default=[], metavar="'NAME=VALUE ...'",
        help="one more column: nearwire with these variables set; may be repeated")
    add("--rounds", type=positive, metavar="N",
        help=f"rounds to run ({DEFAULT_ROUNDS}; grid, {GRID_ROUNDS}; --apps, {APP_ROUNDS})")
    add("--seconds", type=positive, metavar="N", help="start no round after this long")
    add("--timeout", type=positive, metavar="SECONDS",
        help=f"limit for one job ({DEFAULT_TIMEOUT}; grid, {GRID_TIMEOUT})")
    add("--build", type=Path, metavar="DIR", help="use this build tree as it is")
    add("--cache", type=Path, default=install.default_cache(), metavar="DIR",
        help="where peers are installed (%(default)s)")
    add("--save", type=Path, metavar="FILE", help="keep the raw samples")
    add("--load", type=Path, action="append", default=[], metavar="FILE",
        help="start from saved samples; more are taken only with --rounds or --seconds")
    add("--markdown", type=Path, metavar="FILE", help="also write the table as Markdown")
    add("--svg", type=Path, metavar="FILE", help="also write a chart; of the grid, a heat map")
    add("--hpcc", action="store_true", help="instead of the rows, run hpcc on nearwire and vader")
    return parser


def _refuse(parser: argparse.ArgumentParser, options: argparse.Namespace, given: str,
            others: str) -> None:
    for other in others.split():
        if getattr(options, other):
            parser.error(f"--{given} does not go with --{other.replace('_', '-')}")


def _options() -> argparse.Namespace:
    """What --rows and the defaults mean depends on --ranks."""
    parser = _parser()
    options = parser.parse_args()
    options.cache = options.cache.resolve()
    if options.apps:
        _refuse(parser, options, "apps",
                "busy hosted hpcc load peers peers_only save seconds svg variant")
    if options.hosted:
        _refuse(parser, options, "hosted", "hpcc peers_only")
    if options.busy:
        options.ranks = options.ranks or 2
    if options.peers is None:
        options.peers = ["vader"] if options.ranks else list(PEERS)
    if options.ranks == 1:
        parser.error("argument --ranks: give at least 2")
    if options.rows is not None and not options.ranks and not options.apps:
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


def _ours(options: argparse.Namespace, command: Path) -> list[Contender]:
    base = contenders.nearwire(options.cache, command)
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


def _field(options: argparse.Namespace, results: Results) -> list[Contender]:
    if options.peers_only:
        return _available_peers(options, results)
    command = install.nearwire_command(options.build)
    field = _ours(options, command)
    for peer in _available_peers(options, results):
        field.append(peer)
        if options.hosted and contenders.hosted_name(peer.name) != NEARWIRE:
            field.append(contenders.hosted(peer, command))
    return field


def _gather(options: argparse.Namespace, rows: Sequence[Row]) -> Results:
    results = Results()
    for path in options.load:
        results.load(path)
    if not options.load or options.rounds or options.seconds:
        field = _field(options, results)
        if not field:
            raise Problem("there is nothing to run")
        try:
            measure(results, field, rows, _budget(options))
        except KeyboardInterrupt:
            note("interrupted; these are the samples so far")
    if options.save:
        results.save(options.save)
    return results


def _publish(options: argparse.Namespace, report: table.Report) -> None:
    print(report.as_text(), end="")
    if options.markdown:
        options.markdown.write_text(report.as_markdown())


def _status(results: Results) -> int:
    """Under a peer, nearwire is not to blame for a row that the peer fails by itself."""
    return int(NEARWIRE in results.failures
               or any(not results.failure(peer, row) for peer in PEERS
                      for row in results.failures.get(contenders.hosted_name(peer), ())))


def _compare_rows(options: argparse.Namespace) -> int:
    results = _gather(options, options.rows or ROWS)
    tried = {sample.row for sample in results.samples}.union(*results.failures.values())
    summary = summarise(results, options.rows or [row for row in ROWS if row.name in tried])
    _publish(options, table.Report([*table.headlines(summary), table.cells(summary, summary.lines)],
                                   table.notes(summary)))
    if options.svg:
        options.svg.write_text(chart.as_svg(summary))
    return _status(results)


def _compare_grid(options: argparse.Namespace) -> int:
    if options.hpcc:
        raise Problem("--ranks does not go with --hpcc")
    program = PEERS["vader"](options.cache).program
    rows = grid.rows(program, options.ranks, (options.rows or "all").split(","), options.busy)
    summary = summarise(_gather(options, rows), rows)
    lines = sorted((line for line in summary.lines if line.values),
                   key=lambda line: line.speedup() or float("inf"))
    setting = f"On {options.ranks} ranks{', beside a busy process' if options.busy else ''}."
    _publish(options, table.Report(
        [*table.headlines(summary), grid.cliffs(summary), table.cells(summary, lines)],
        [setting, *table.notes(summary)]))
    if options.svg:
        options.svg.write_text(heat_map.as_svg(summary))
    return _status(summary.results)


def _compare_hpcc(options: argparse.Namespace) -> int:
    if options.rows or options.peers_only or options.save or options.load or options.svg:
        raise Problem("--hpcc does not go with --rows, --peers-only, --save, --load or --svg")
    ours = _ours(options, install.nearwire_command(options.build))
    cells = hpcc.compare(ours, PEERS["vader"](options.cache), _budget(options))
    _publish(options, table.Report([cells], hpcc.NOTES))
    return 0


def _compare_apps(options: argparse.Namespace) -> int:
    names = options.rows.split(",") if options.rows else list(apps.APPS)
    for name in names:
        if name not in apps.APPS:
            raise Problem(f"no application '{name}'; choose from {', '.join(apps.APPS)}")
    report, succeeded = apps.compare(install.nearwire_command(options.build), names,
                                     [options.ranks] if options.ranks else APP_RANKS,
                                     options.rounds or APP_ROUNDS,
                                     options.timeout or DEFAULT_TIMEOUT)
    _publish(options, report)
    return 0 if succeeded else 1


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
        if options.apps:
            return _compare_apps(options)
        if options.ranks:
            return _compare_grid(options)
        return _compare_hpcc(options) if options.hpcc else _compare_rows(options)
    except (Problem, OSError) as problem:
        note(str(problem))
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
