"""What is measured, how it is launched, and the figure that nearwire has to reach."""

from dataclasses import dataclass

MIB = 1 << 20
STARTUP = "startup-32"


@dataclass(frozen=True)
class Launch:
    """Rows with equal launches share one job in each round, unless they run `alone`."""

    ranks: int = 2
    samples: int = 3
    sample_ms: int = 15
    max_rounds: int | None = None  # for rows that are slow, or that hardly vary
    alone: bool = False
    fills_cores: bool = False  # a core for each rank, or else a launcher that knows of the crowd
    hosts: str | None = None  # among the nodes of scripts/nodes
    cluster: tuple[str, ...] = ()  # its options


@dataclass(frozen=True)
class Row:
    name: str
    group: str
    near: float | None = None  # the required speed-up, also for rows without a placement
    far: float | None = None
    launch: Launch = Launch()
    unit: str = "ns"
    ceiling: float | None = None  # a limit on nearwire's own figure
    rival: str | None = None  # the peer to beat, if not the best one
    placed: bool = True  # whether samples come with readings of the floor

    def required(self, placement: str) -> float | None:
        return {"near": self.near, "any": self.near, "far": self.far}.get(placement)


CROWDED = Launch(ranks=8, sample_ms=100, max_rounds=3)
DEEP = Launch(samples=2, max_rounds=6, alone=True)
AMONG_IDLE = Launch(ranks=66, samples=120, max_rounds=2)
ACROSS = Launch(hosts="node1,node2", sample_ms=30)
TWO_LINKS = Launch(hosts="node1,node2", cluster=("--rates", "100,400"), samples=2, max_rounds=1)
BESIDE_TCP = Launch(ranks=3, hosts="node1:2,node2", samples=20, max_rounds=4)
WAITING = Launch(max_rounds=1)

ROWS = (
    Row("latency-8B", "p2p", 1.3, 1.05),
    Row("latency-1KiB", "p2p", 1.1, 1.1),
    Row("latency-16KiB", "p2p", 1.1, 1.1),
    Row("rate-8B", "p2p", 1.8, 1.5),
    Row("stream-64KiB", "p2p", 2, 1.1),
    Row("stream-1MiB", "p2p", 1.2, 1.1),
    Row("fresh-1MiB", "p2p", 1.05, 4),
    Row("fresh-32MiB", "p2p", 1, 2),
    Row("strided-1MiB", "p2p", 1.2, 1.5),
    Row("match-1024", "p2p", 1.3, 1.1),
    Row("barrier", "coll", 1.7, 1.15),
    Row("allreduce-8B", "coll", 2, 1.3),
    Row("allreduce-1MiB", "coll", 1.1, 1),
    Row("bcast-1MiB", "coll", 1.3, 4),
    Row("alltoall-64KiB", "coll", 1.1, 1.1),
    Row("put-fence-8B", "rma", 1.5, 1.1),
    Row("alloc-mem-1MiB", "rma"),
    Row("crowded-halo", "crowded", 1, launch=CROWDED, placed=False),
    Row("crowded-allreduce", "crowded", 1.5, launch=CROWDED, placed=False),
    Row("match-10000", "scale", launch=DEEP),
    Row("pending-2000", "scale", launch=DEEP),
    Row("pending-20000", "scale", launch=DEEP),
    Row("pending-200000", "scale", launch=DEEP),
    Row("latency-among-idle", "scale", launch=AMONG_IDLE),
    Row("tcp-latency-8B", "nodes", 1, 1, ACROSS),
    Row("tcp-rate-8B", "nodes", 1.5, 1.5, ACROSS),
    Row("tcp-stream-1MiB", "nodes", 1, 1, ACROSS),
    Row("tcp-two-links-1MiB", "nodes", launch=TWO_LINKS, ceiling=MIB * 8 / 450e6 * 1e9,
        placed=False),
    Row("latency-beside-tcp", "nodes", launch=BESIDE_TCP),
    Row("cpu-in-recv", "resources", launch=WAITING, unit="%", ceiling=2, placed=False),
    Row("cpu-in-wait", "resources", launch=WAITING, unit="%", ceiling=2, placed=False),
    Row("shared-memory", "resources", launch=Launch(ranks=8, max_rounds=1), unit="B",
        ceiling=4 * MIB + 256 * 8, placed=False),
    Row(STARTUP, "resources", 1, launch=Launch(ranks=32, max_rounds=8, alone=True), rival="vader",
        placed=False),
)

GROUPS = tuple(dict.fromkeys(row.group for row in ROWS))
