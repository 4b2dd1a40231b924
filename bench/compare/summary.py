"""Turns samples into one line for each row and placement, and judges it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from .contenders import NEARWIRE, PEERS
from .placement import TYPICAL_NS, Placements
from .results import Results
from .rows import Row


@dataclass(frozen=True)
class Line:
    row: Row
    placement: str
    values: dict[str, list[float]]  # by contender; only those with samples
    absent: list[str]  # peers that could have had samples here, but have none

    def median(self, contender: str | None) -> float | None:
        values = self.values.get(contender) if contender else None
        return median(values) if values else None

    @property
    def best_peer(self) -> str | None:
        peers = [name for name in self.values if name in PEERS and self.row.rival in (None, name)]
        return min(peers, key=lambda name: median(self.values[name])) if peers else None

    @property
    def speedup(self) -> float | None:
        ours, theirs = self.median(NEARWIRE), self.median(self.best_peer)
        return theirs / ours if ours and theirs and self.row.unit == "ns" else None

    @property
    def required(self) -> float | None:
        return self.row.required(self.placement)

    @property
    def met(self) -> bool | None:
        ours = self.median(NEARWIRE)
        if self.row.ceiling and ours is not None:
            return ours <= self.row.ceiling
        return self.speedup >= self.required if self.speedup and self.required else None


@dataclass(frozen=True)
class Summary:
    results: Results
    lines: list[Line]
    floors: dict[str, float]  # by placement
    dropped: int


def summarise(results: Results, rows: Sequence[Row]) -> Summary:
    placements = Placements(results.samples)
    lines = []
    dropped = 0
    for row in rows:
        values: dict[str | None, dict[str, list[float]]] = defaultdict(dict)
        for sample in results.samples:
            if sample.row == row.name:
                placement = placements.of(sample) if row.placed else "any"
                values[placement].setdefault(sample.contender, []).append(sample.value)
        dropped += sum(map(len, values[None].values()))
        peers = [name for name in results.titles
                 if name in PEERS and not results.failure(name, row.name)
                 and (not row.launch.hosts or any(name in seen for seen in values.values()))]
        for name in ("near", "far") if row.placed else ("any",):  # siblings are not judged
            lines.append(Line(row, name, values[name],
                              [peer for peer in peers if peer not in values[name]]))
    floors = {name: placements.clusters[name].centre
              for name in TYPICAL_NS if name in placements.clusters}
    return Summary(results, lines, floors, dropped)
