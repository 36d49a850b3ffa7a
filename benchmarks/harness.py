"""What the benchmarks of whole commands share: two cores, a clock, and medians over rounds."""

import argparse
import json
import os
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

HERE = Path(__file__).resolve().parent
PROGRAMS = HERE.parent / "build/bin"
MPIRUN = ("mpirun", "--allow-run-as-root", "--bind-to", "none", "--oversubscribe")


@dataclass
class Run:
    seconds: float
    record: dict[str, Any]

    def stage(self, name: str, clock: str = "elapsed") -> float:
        return float(self.record["stages"][name][f"{clock}_seconds"])


def keep_to_two_cores() -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])


def start(description: str | None, folder: bool = True) -> argparse.Namespace:
    """Reads the arguments FOLDER and --rounds, and keeps this process and its children to two cores."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    if folder:
        parser.add_argument("folder", type=Path)
    parser.add_argument("--rounds", type=int, default=5)
    keep_to_two_cores()
    return parser.parse_args()


def timed(*command: object) -> float:
    began = time.perf_counter()
    subprocess.run([str(word) for word in command], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def oncoscale(out: Path, ranks: int, *arguments: object, simd: str = "", threads: int = 1) -> Run:
    """A job from nothing, with that many computing threads a rank."""
    shutil.rmtree(out, ignore_errors=True)
    launch = (*MPIRUN, "-x", f"ONCOSCALE_SIMD={simd}", "-n", ranks, PROGRAMS / "oncoscale")
    seconds = timed(*launch, *arguments, "-o", out, "--quiet", "--threads", threads)
    return Run(seconds, json.loads((out / "run.json").read_text()))


def micro_benchmarks(pattern: str, slide: Path | None = None) -> dict[str, float]:
    """Items a second, by name."""
    command = [str(PROGRAMS / "benchmarks"), f"--benchmark_filter={pattern}", "--benchmark_format=json"]
    done = subprocess.run(command, check=True, stdout=subprocess.PIPE, env=os.environ | {"SLIDE": str(slide)})
    return {each["name"]: each["items_per_second"] for each in json.loads(done.stdout)["benchmarks"]}


def print_medians(rounds: list[dict[str, float]]) -> None:
    for name in rounds[0]:
        values = [each[name] for each in rounds]
        print(f"{name:52}{median(values):12.2f}   ({min(values):.2f} to {max(values):.2f})")
