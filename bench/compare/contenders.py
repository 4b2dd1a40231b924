"""How nearwire and each peer are launched. Other hosts are only those of scripts/nodes."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from . import install
from .process import run_tool
from .rows import Launch

NEARWIRE = "nearwire"
NODES = install.ROOT / "scripts/nodes"

OPEN_MPI_ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_osc_rdma_max_attach": "128",  # the grid attaches 65 ranges to a window
}
OVER_TCP = "--mca pml ob1 --mca btl self,{},tcp"
UCX_ENVIRONMENT = {"UCX_TLS": "self,sm"}
MVAPICH_ENVIRONMENT = UCX_ENVIRONMENT | {"MPIR_CVAR_CH4_CMA_ENABLE": "0"}  # faster when large


@dataclass(frozen=True)
class Seating:
    ranks: int
    bound: bool
    hides_crowd: bool  # the launcher is told that there is room for all


def _core_count() -> int:
    """A core's threads count once."""
    folder = Path("/sys/devices/system/cpu")
    return len({(folder / f"cpu{cpu}/topology/thread_siblings_list").read_bytes()
                for cpu in os.sched_getaffinity(0)})


def _seating(ranks: int, fills_cores: bool) -> Seating:
    if fills_cores:
        return Seating(ranks, bound=ranks <= _core_count(), hides_crowd=False)
    return Seating(ranks, bound=ranks == 2, hides_crowd=True)


@dataclass(frozen=True)
class Contender:
    name: str
    title: str
    program: Path  # mpi-rows, built for this MPI
    launcher: Sequence[str]
    place: Callable[[Seating], list[str]]  # the launcher's options
    environment: Mapping[str, str]
    bare_launcher: Sequence[str] = ()  # for programs that are not MPI's, if there is another
    tcp_launcher: Sequence[str] = ()  # for several nodes, if it can be started there

    def command_across(self, launch: Launch, *program: str) -> list[str]:
        return [str(NODES), *launch.cluster, "env", "--unset=OMPI_MCA_btl_tcp_if_include",
                *self.tcp_launcher, "--host", str(launch.hosts), "-n", str(launch.ranks),
                *program]

    def command(self, ranks: int, *program: str, fills_cores: bool = False) -> list[str]:
        seating = _seating(ranks, fills_cores)
        return [*self.launcher, *self.place(seating), "-n", str(ranks), *program]

    def bare_command(self, ranks: int, *program: str) -> list[str]:
        if not self.bare_launcher:
            return self.command(ranks, *program)
        return [*self.bare_launcher, "-n", str(ranks), *program]


def _place_open_mpi(seating: Seating) -> list[str]:
    room = ["--host", f"localhost:{seating.ranks}"] if seating.hides_crowd else ["--oversubscribe"]
    return [*room, "--bind-to", "core" if seating.bound else "none"]


def _place_hydra(seating: Seating) -> list[str]:
    return ["-hosts", f"127.0.0.1:{seating.ranks}", "-bind-to", "core" if seating.bound else "none"]


def _place_intel(seating: Seating) -> list[str]:
    return ["-genv", "I_MPI_PIN", "on" if seating.bound else "off"]


def _vader(cache: Path) -> Contender:
    install.debian_packages()
    flags = run_tool("pkg-config", "--cflags", "--libs", "ompi-c").split()
    version = run_tool("pkg-config", "--modversion", "ompi-c").strip()
    launcher = ["mpirun.openmpi", "--mca", "pml", "ob1", "--mca", "btl", "self,vader"]
    return Contender("vader", f"Open MPI {version}, vader", install.build_benchmark(cache, flags),
                     launcher, _place_open_mpi, OPEN_MPI_ENVIRONMENT,
                     tcp_launcher=["mpirun.openmpi", *OVER_TCP.format("vader").split()])


def _open_mpi_5(cache: Path, name: str, transport: str, options: str, over_tcp: str) -> Contender:
    """Its launcher fails on the interface names that scripts/nodes gives, so it gets a subnet."""
    prefix = install.mpi_prefix(cache, "openmpi5")
    return Contender(name, f"Open MPI {install.conda_version(prefix, 'openmpi')}, {transport}",
                     install.build_benchmark(cache, install.conda_flags(prefix)),
                     [f"{prefix}/bin/mpirun", *options.split()], _place_open_mpi,
                     OPEN_MPI_ENVIRONMENT | UCX_ENVIRONMENT,
                     tcp_launcher=["PRTE_MCA_prte_if_include=10.0.0.0/24", f"{prefix}/bin/mpirun",
                                   "--bind-to", "none", *over_tcp.split()])


def _sm(cache: Path) -> Contender:
    return _open_mpi_5(cache, "sm", "sm", "--mca pml ob1 --mca btl self,sm", OVER_TCP.format("sm"))


def _ucx(cache: Path) -> Contender:
    options = "--mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any"
    return _open_mpi_5(cache, "ucx", "UCX", options, f"{options} -x UCX_TLS=self,sm,tcp")


def _hydra(cache: Path, name: str, package: str, mpi: str,
           environment: Mapping[str, str]) -> Contender:
    prefix = install.mpi_prefix(cache, mpi)
    launcher = [f"{prefix}/bin/mpiexec", "-launcher", "fork", "-localhost", "127.0.0.1"]
    return Contender(name, f"{package.upper()} {install.conda_version(prefix, package)}",
                     install.build_benchmark(cache, install.conda_flags(prefix)), launcher,
                     _place_hydra, environment)


def _intel(cache: Path) -> Contender:
    """The package has no headers, but it runs programs that were built for MPICH."""
    prefix = install.mpi_prefix(cache, "impi")
    launcher = [f"{prefix}/bin/mpiexec", "-bootstrap", "fork", "-localhost", "127.0.0.1"]
    environment = {"I_MPI_ROOT": str(prefix), "I_MPI_FABRICS": "shm",
                   "LD_LIBRARY_PATH": f"{prefix}/lib"}
    return Contender("intel", f"Intel MPI {install.conda_version(prefix, 'impi_rt')}",
                     PEERS["mpich"](cache).program, launcher, _place_intel, environment)


PEERS: dict[str, Callable[[Path], Contender]] = {
    "vader": _vader,
    "sm": _sm,
    "ucx": _ucx,
    "mpich": lambda cache: _hydra(cache, "mpich", "mpich", "mpich5", UCX_ENVIRONMENT),
    "mpich4": lambda cache: _hydra(cache, "mpich4", "mpich", "mpich4", UCX_ENVIRONMENT),
    "mvapich": lambda cache: _hydra(cache, "mvapich", "mvapich", "mvapich", MVAPICH_ENVIRONMENT),
    "intel": _intel,
}


def nearwire(cache: Path, command: Path) -> Contender:
    """Runs the very binary that Debian's Open MPI runs."""
    return replace(_vader(cache), name=NEARWIRE, title=run_tool(command, "--version").strip(),
                   launcher=[str(command), "mpirun"], bare_launcher=[str(command), "run"],
                   tcp_launcher=[str(command), "mpirun"])


def hosted_name(peer: str) -> str:
    """Under Debian's Open MPI, nearwire is its plug-ins."""
    return NEARWIRE if peer == "vader" else f"{NEARWIRE}+{peer}"


def hosted(peer: Contender, command: Path) -> Contender:
    return replace(peer, name=hosted_name(peer.name), title=f"nearwire under {peer.title}",
                   launcher=[str(command), "exec", *peer.launcher], tcp_launcher=())


def variant(base: Contender, settings: Mapping[str, str]) -> Contender:
    words = " ".join(f"{name}={value}" for name, value in settings.items())
    return replace(base, name=words.replace("NEARWIRE_", ""), title=f"{base.title} with {words}",
                   environment={**base.environment, **settings})
