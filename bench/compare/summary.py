"""Turns samples into one line for each row and placement, and says who is compared with whom."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from .contenders import NEARWIRE, PEERS, hosted_name
from .placement import TYPICAL_NS, Placements
from .results import Results, Sample
from .rows import Row


@dataclass(frozen=True)
class Comparison:
    ours: str
    host: str | None = None  # the peer to compare with, if not the best one in each line

    def __str__(self) -> str:
        return f"{self.ours} against {self.host or 'the best peer'}"


AGAINST_BEST = Comparison(NEARWIRE)


@dataclass(frozen=True)
class Line:
    row: Row
    placement: str
    values: dict[str, list[float]]  # by contender; only those with samples

    def median(self, contender: str | None) -> float | None:
        values = self.values.get(contender) if contender else None
        return median(values) if values else None

    @property
    def best_peer(self) -> str | None:
        peers = [name for name in self.values if name in PEERS and self.row.rival in (None, name)]
        return min(peers, key=lambda name: median(self.values[name])) if peers else None

    def speedup(self, comparison: Comparison = AGAINST_BEST) -> float | None:
        ours, theirs = self.median(comparison.ours), self.median(comparison.host or self.best_peer)
        return theirs / ours if ours and theirs and self.row.unit == "ns" else None


@dataclass(frozen=True)
class Summary:
    results: Results
    lines: list[Line]
    floors: dict[str, float]  # by placement
    dropped: int

    @property
    def comparisons(self) -> list[Comparison]:
        """Those for which there are figures."""
        peers = [name for name in self.results.titles if name in PEERS]
        with_hosts = [Comparison(hosted_name(peer), peer) for peer in peers if len(peers) > 1
                      or hosted_name(peer) != NEARWIRE]
        return [comparison for comparison in (AGAINST_BEST, *with_hosts) if self.ranked(comparison)]

    def ranked(self, comparison: Comparison) -> list[tuple[float, Line]]:
        """The speed-ups, worst first."""
        return sorted(((speedup, line) for line in self.lines
                       if (speedup := line.speedup(comparison))), key=lambda pair: pair[0])


def summarise(results: Results, rows: Sequence[Row]) -> Summary:
    placements = Placements(results.samples)
    samples: dict[str, list[Sample]] = defaultdict(list)
    for sample in results.samples:
        samples[sample.row].append(sample)
    lines = []
    dropped = 0
    for row in rows:
        values: dict[str | None, dict[str, list[float]]] = defaultdict(dict)
        for sample in samples[row.name]:
            placement = placements.of(sample) if row.placed else "any"
            values[placement].setdefault(sample.contender, []).append(sample.value)
        dropped += sum(map(len, values[None].values()))
        lines += [Line(row, name, values[name])
                  for name in (("near", "far") if row.placed else ("any",))]  # not siblings
    floors = {name: placements.clusters[name].centre
              for name in TYPICAL_NS if name in placements.clusters}
    return Summary(results, lines, floors, dropped)
