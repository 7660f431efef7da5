"""Runs programs within time limits, and records each step as soon as it has ended."""

import itertools
import json
import os
import shlex
import signal
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent.parent
BUILD = ROOT / "build"
PART_SECONDS = 450


class Failed(Exception):
    pass


class NotApplicable(Exception):
    pass


class Session:
    def __init__(self, folder: Path, part: str, work: Path) -> None:
        self.folder, self.work, self.device, self.is_gpu = folder / part, work, "cpu", False
        self.folder.mkdir(parents=True, exist_ok=True)
        self._summary = folder / f"{part}.txt"
        self._summary.write_text("")
        self._start, self._lock, self._numbers = time.monotonic(), threading.Lock(), itertools.count(1)
        self._outcomes: Counter[str] = Counter()
        libraries = [str(BUILD / "lib"), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
        self._environment = {
            "SYCL_CACHE_PERSISTENT": "1",
            "SYCL_CACHE_DIR": str(BUILD / "sycl-cache"),
            "CL_CONFIG_USE_VECTORIZER": "False",
            **os.environ,
            "LD_LIBRARY_PATH": ":".join(libraries),
            "PYTHONPATH": str(BUILD / "python"),
            "FEMTO_TEST_DATA": str(ROOT / "tests/data"),
            "FEMTO_TEST_PLUGINS": str(BUILD / "tests/plugins"),
        }

    def run(self, command: Sequence[object], seconds: float, settings: Mapping[str, str] = {}) -> str:
        """The standard output, which also goes to a numbered file, beside one for the messages."""
        limit = min(seconds, self._start + PART_SECONDS - time.monotonic())
        if limit <= 0:
            raise Failed("not run, since this part's time is up")
        words, log = list(map(str, command)), self.folder / f"{next(self._numbers):03}.log"
        log.write_text(shlex.join([f"{name}={value}" for name, value in settings.items()] + words) + "\n")
        with log.with_suffix(".out").open("w") as output, log.open("a") as messages:
            try:
                process = subprocess.Popen(
                    words,
                    cwd=ROOT,
                    env={**self._environment, **settings},
                    stdout=output,
                    stderr=messages,
                    start_new_session=True,
                )
            except OSError as error:
                raise Failed(f"{error}; scripts/test or scripts/bundle builds the programs") from error
            try:
                status = process.wait(limit)
            except subprocess.TimeoutExpired:
                raise Failed(f"stopped after {limit:.0f} s; see {log.name}") from None
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)
        if status != 0:
            raise Failed(f"exit status {status}; see {log.name} and {log.stem}.out")
        return log.with_suffix(".out").read_text(errors="replace")

    def femto(self, device: str, arguments: str, seconds: float, settings: Mapping[str, str] = {}) -> Any:
        command = [BUILD / "bin/femto", *shlex.split(arguments), "--device", device, "--json", "--quiet"]
        return json.loads(self.run(command, seconds, settings))

    def step(self, name: str, work: Callable[[], str]) -> bool:
        start = time.monotonic()
        try:
            outcome, result = "ok", work()
        except Failed as error:
            outcome, result = "FAILED", str(error)
        except NotApplicable as error:
            outcome, result = "skipped", str(error)
        with self._lock:
            self._outcomes[outcome] += 1
            self._record(f"{outcome:8}{time.monotonic() - start:4.0f} s  {name:46} {result}")
        return outcome == "ok"

    def finish(self) -> int:
        counts = ", ".join(f"{count} {outcome}" for outcome, count in self._outcomes.items())
        self._record(f"{counts}, in {time.monotonic() - self._start:.0f} s")
        return int(self._outcomes["FAILED"] > 0)

    def _record(self, line: str) -> None:
        print(line, flush=True)
        with self._summary.open("a") as summary:
            print(line, file=summary)
