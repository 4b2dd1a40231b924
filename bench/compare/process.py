"""Runs other programs: tools that must succeed, and jobs that may hang or crash."""

import os
import select
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

GRACE_SECONDS = 5


class Problem(Exception):
    """Something to tell the user in a sentence, without a traceback."""


@dataclass(frozen=True)
class Outcome:
    output: str
    errors: str
    seconds: float
    failure: str | None  # "timed out" or "crashed"


def note(text: str) -> None:
    print(f"compare: {text}", file=sys.stderr, flush=True)


def last_lines(text: str, count: int = 8) -> str:
    lines = [line for line in text.splitlines() if line.strip("- ")]
    return "".join(f"\n    {line}" for line in lines[-count:])


def run_tool(*words: str | Path) -> str:
    """Returns what the tool printed, or raises Problem."""
    command = [str(word) for word in words]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True,
                              check=False)
    except FileNotFoundError:
        raise Problem(f"{command[0]} is not installed") from None
    if done.returncode != 0:
        raise Problem(f"{shlex.join(command)} failed:{last_lines(done.stdout + done.stderr)}")
    return done.stdout


@contextmanager
def busy_process() -> Iterator[None]:
    """Keeps one CPU busy meanwhile, and no longer than this process lives."""
    with subprocess.Popen(["sh", "-c", "while kill -0 $PPID; do :; done"]) as process:
        try:
            yield
        finally:
            process.kill()


def _stop(job: "subprocess.Popen[bytes]") -> None:
    """Asks first, since only the launcher can end its ranks and remove their files."""
    job.terminate()
    with suppress(subprocess.TimeoutExpired):
        job.wait(GRACE_SECONDS)
    with suppress(ProcessLookupError):
        os.killpg(job.pid, signal.SIGKILL)
    job.wait()


def _ends_within(job: "subprocess.Popen[bytes]", seconds: float) -> bool:
    """Popen.wait polls when given a limit, which would blur the time of a short job."""
    with open(os.pidfd_open(job.pid), "rb") as exit_event:
        return bool(select.select([exit_event], [], [], seconds)[0])


def _read_back(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode(errors="replace")


def run_job(command: Sequence[str], environment: Mapping[str, str], timeout: float,
            folder: Path | None = None) -> Outcome:
    # Output goes to files, so that this process sleeps and leaves the CPUs to the ranks.
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        with subprocess.Popen(command, env={**os.environ, **environment}, cwd=folder,
                              stdin=subprocess.DEVNULL, stdout=output, stderr=errors,
                              start_new_session=True) as job:
            try:
                ended = _ends_within(job, timeout)
                seconds = time.perf_counter() - start
            finally:
                if job.poll() is None:
                    _stop(job)
        failure = "timed out" if not ended else "crashed" if job.returncode != 0 else None
        return Outcome(_read_back(output), _read_back(errors), seconds, failure)
