"""What is measured, and how it is launched."""

from dataclasses import dataclass

GRID_PREFIX = "grid-"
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
    beside_busy: bool = False  # one more process wants a CPU all the time
    hosts: str | None = None  # among the nodes of scripts/nodes
    cluster: tuple[str, ...] = ()  # its options


@dataclass(frozen=True)
class Row:
    name: str
    group: str
    launch: Launch = Launch()
    unit: str = "ns"
    rival: str | None = None  # the peer to compare with, if not the best one
    placed: bool = True  # whether samples come with readings of the floor

    @property
    def label(self) -> str:
        return self.name.removeprefix(GRID_PREFIX)


CROWDED = Launch(ranks=8, sample_ms=100, max_rounds=3, fills_cores=True)
DEEP = Launch(samples=2, max_rounds=6, alone=True)
AMONG_IDLE = Launch(ranks=66, samples=120, max_rounds=2)
ACROSS = Launch(hosts="node1,node2", sample_ms=30)
TWO_LINKS = Launch(hosts="node1,node2", cluster=("--rates", "100,400"), samples=2, max_rounds=1)
BESIDE_TCP = Launch(ranks=3, hosts="node1:2,node2", samples=20, max_rounds=4)
WAITING = Launch(max_rounds=1)

ROWS = (
    Row("latency-8B", "p2p"),
    Row("latency-1KiB", "p2p"),
    Row("latency-16KiB", "p2p"),
    Row("rate-8B", "p2p"),
    Row("stream-64KiB", "p2p"),
    Row("stream-1MiB", "p2p"),
    Row("fresh-1MiB", "p2p"),
    Row("fresh-32MiB", "p2p"),
    Row("strided-1MiB", "p2p"),
    Row("match-1024", "p2p"),
    Row("barrier", "coll"),
    Row("allreduce-8B", "coll"),
    Row("allreduce-1MiB", "coll"),
    Row("bcast-1MiB", "coll"),
    Row("alltoall-64KiB", "coll"),
    Row("put-fence-8B", "rma"),
    Row("alloc-mem-1MiB", "rma"),
    Row("crowded-halo", "crowded", CROWDED, placed=False),
    Row("crowded-allreduce", "crowded", CROWDED, placed=False),
    Row("match-10000", "scale", DEEP),
    Row("pending-2000", "scale", DEEP),
    Row("pending-20000", "scale", DEEP),
    Row("pending-200000", "scale", DEEP),
    Row("latency-among-idle", "scale", AMONG_IDLE),
    Row("tcp-latency-8B", "nodes", ACROSS),
    Row("tcp-rate-8B", "nodes", ACROSS),
    Row("tcp-stream-1MiB", "nodes", ACROSS),
    Row("tcp-two-links-1MiB", "nodes", TWO_LINKS, placed=False),
    Row("latency-beside-tcp", "nodes", BESIDE_TCP),
    Row("cpu-in-recv", "resources", WAITING, unit="%", placed=False),
    Row("cpu-in-wait", "resources", WAITING, unit="%", placed=False),
    Row("shared-memory", "resources", Launch(ranks=8, max_rounds=1), unit="B", placed=False),
    Row(STARTUP, "resources", Launch(ranks=32, max_rounds=8, alone=True), rival="vader",
        placed=False),
)

GROUPS = tuple(dict.fromkeys(row.group for row in ROWS))
