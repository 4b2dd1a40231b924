"""Gets nearwire, the peers, and the benchmark built against each of them."""

import hashlib
import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from .process import Problem, note, run_tool

ROOT = Path(__file__).resolve().parents[2]
BENCHMARK_FOLDERS = (ROOT / "bench/mpi/rows", ROOT / "bench/mpi/grid", ROOT / "bench/common")


def default_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "nearwire/compare"


def _shell(line: str) -> str:
    """Runs a line of bash that may use what the other scripts share."""
    return run_tool("bash", "-c", f'set -eo pipefail; source "$1"; {line}', "compare",
                    ROOT / "scripts/common.sh")


def debian_packages(*more: str) -> None:
    """Installs what is missing of these and of nearwire's own needs, Open MPI among them."""
    _shell(f'install_missing "${{build_packages[@]}}" {shlex.join(more)}')


def _build_nearwire() -> Path:
    note("building nearwire")
    debian_packages()
    return Path(_shell('build compare -DNEARWIRE_TESTS=OFF >&2; echo "$builds/compare"').strip())


def nearwire_command(build: Path | None) -> Path:
    command = (build or _build_nearwire()).resolve() / "bin/nearwire"
    if not command.exists():
        raise Problem(f"{build} is not a finished build tree: it has no bin/nearwire")
    return command


def mpi_prefix(cache: Path, name: str) -> Path:
    if not (cache / "mpis" / name / "ready").exists():
        note(f"installing {name} in {cache / 'mpis'}")
    return Path(run_tool("env", f"BUILD_ROOT={cache}", ROOT / "scripts/mpis", name).strip())


def conda_version(prefix: Path, package: str) -> str:
    """Records are named PACKAGE-VERSION-BUILD.json."""
    for record in prefix.glob(f"conda-meta/{package}-[0-9]*.json"):
        return record.name.rsplit("-", 2)[1]
    raise Problem(f"{prefix} holds no conda package {package}; remove it to install again")


def conda_flags(prefix: Path) -> list[str]:
    # A RUNPATH, unlike an RPATH, lets LD_LIBRARY_PATH put Intel's library in MPICH's place.
    return [f"-I{prefix}/include", f"-L{prefix}/lib", "-lmpi",
            f"-Wl,--enable-new-dtags,-rpath,{prefix}/lib"]


def build_benchmark(cache: Path, mpi_flags: Sequence[str]) -> Path:
    """The same compiler and options for every MPI; built again only when something changed."""
    files = sorted(file for folder in BENCHMARK_FOLDERS for file in folder.glob("*.[ch]"))
    digest = hashlib.sha256(repr(mpi_flags).encode() + b"".join(map(Path.read_bytes, files)))
    program = cache / "programs" / digest.hexdigest()[:16] / "mpi-rows"
    if not program.exists():
        program.parent.mkdir(parents=True, exist_ok=True)
        sources = [file for file in files if file.suffix == ".c"]
        run_tool("cc", "-std=c11", "-O2", "-g", "-D_GNU_SOURCE", "-pthread", f"-I{ROOT}", *sources,
                 *mpi_flags, "-o", program)
    return program
