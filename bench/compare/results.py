"""The raw samples of a run, and the file that keeps them."""

import json
import os
import platform
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path

from .process import Problem


@dataclass(frozen=True)
class Sample:
    contender: str
    row: str
    value: float
    floor_before: float = 0
    floor_after: float = 0


def describe_machine() -> str:
    cpu_info = Path("/proc/cpuinfo").read_text(encoding="utf-8")
    model = re.search(r"^model name\s*: (.*)$", cpu_info, re.MULTILINE)
    cpus = len(os.sched_getaffinity(0))
    return f"{model[1] if model else platform.machine()}, {cpus} CPUs, Linux {platform.release()}"


@dataclass
class Results:
    machine: str = field(default_factory=describe_machine)
    titles: dict[str, str] = field(default_factory=dict)  # by contender, in the columns' order
    samples: list[Sample] = field(default_factory=list)
    failures: dict[str, dict[str, str]] = field(default_factory=dict)  # by contender, then row
    unavailable: dict[str, str] = field(default_factory=dict)  # peer: why

    def failure(self, contender: str, row: str) -> str | None:
        return self.failures.get(contender, {}).get(row)

    def record_failure(self, contender: str, row: str, failure: str) -> None:
        self.failures.setdefault(contender, {})[row] = failure

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self)) + "\n")

    def load(self, path: Path) -> None:
        """Adds a saved run to this one."""
        try:
            saved = json.loads(path.read_text())
            self.machine = saved["machine"]
            self.titles |= saved["titles"]
            self.samples += [Sample(**sample) for sample in saved["samples"]]
            self.unavailable |= saved["unavailable"]
            for contender, rows in saved["failures"].items():
                self.failures.setdefault(contender, {}).update(rows)
        except (ValueError, KeyError, TypeError, AttributeError):
            raise Problem(f"{path} was not written by --save") from None
