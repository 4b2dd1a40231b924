"""Tells from the bare ring's readings how far apart the two CPUs were during a sample.

A hypervisor moves virtual CPUs at will, and each distance shows as a cluster of readings. The
clusters are found in the data; typical figures only give them their names.
"""

import math
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median

from .results import Sample

TYPICAL_NS = {"sibling": 30, "near": 80, "far": 300}
AGREEMENT = 1.25  # a sample's two readings may differ by this factor
CLUSTER_WIDTH = 1.6  # one placement's readings may differ by this one


@dataclass(frozen=True)
class Cluster:
    low: float
    centre: float
    high: float


def steady_floor(sample: Sample) -> float | None:
    """The floor during a sample, unless it changed meanwhile or was not read."""
    low, high = sorted((sample.floor_before, sample.floor_after))
    return (low + high) / 2 if low > 0 and high <= low * AGREEMENT else None


def _densest(ordered: list[float]) -> slice:
    ends = [bisect_right(ordered, low * CLUSTER_WIDTH) for low in ordered]
    start = max(range(len(ordered)), key=lambda index: ends[index] - index)
    return slice(start, ends[start])


def _name(floor: float) -> str:
    return min(TYPICAL_NS, key=lambda name: abs(math.log(floor / TYPICAL_NS[name])))


class Placements:
    def __init__(self, samples: Iterable[Sample]) -> None:
        self.clusters: dict[str, Cluster] = {}
        floors = sorted(filter(None, map(steady_floor, samples)))
        while floors:
            window = _densest(floors)
            members = floors[window]
            del floors[window]
            # A lesser cluster under a name already taken is disturbance, and is dropped.
            centre = median(members)
            self.clusters.setdefault(_name(centre), Cluster(members[0], centre, members[-1]))

    def of(self, sample: Sample) -> str | None:
        floor = steady_floor(sample)
        for name, cluster in self.clusters.items():
            if floor and cluster.low <= floor <= cluster.high:
                return name
        return None
