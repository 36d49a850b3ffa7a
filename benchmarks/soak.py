"""Detects nuclei in many small slides: once watching memory and descriptors, and once being killed.

It fails unless both give the same bytes, and those of each slide done alone.
"""

import argparse
import hashlib
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

from harness import MPIRUN, PROGRAMS, timed

KINDS = 8


def make_slides(program: Path, folder: Path, count: int) -> None:
    for name in ("kinds", "slides"):
        (folder / name).mkdir()
    for kind in range(KINDS):
        size = ("--width", 768 + 256 * kind, "--height", 1280)
        timed(program, "synthesize", folder / f"kinds/{kind}.tif", *size, "--seed", kind)
    for number in range(count):
        (folder / f"slides/{number % KINDS}-{number}.tif").hardlink_to(folder / f"kinds/{number % KINDS}.tif")


def ranks_of(launcher: int) -> list[int]:
    children = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            if int(stat.read_text().rpartition(")")[2].split()[1]) == launcher:
                children.append(int(stat.parent.name))
    return children


def finished(out: Path) -> int:
    return sum(name.endswith(".csv") for name in os.listdir(out)) if out.exists() else 0


def digests(out: Path) -> dict[str, str]:
    results = (
        path for path in out.iterdir() if path.is_file() and path.name not in ("run.json", "report.html")
    )
    return {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in results}


def watch(job: subprocess.Popen[bytes], out: Path, count: int) -> None:
    """Prints the greater rank's use, in each fifth of the slides."""
    fifths: list[list[tuple[float, int]]] = [[] for _ in range(5)]
    while job.poll() is None:
        time.sleep(0.05)
        with suppress(OSError):
            ranks, done = [Path(f"/proc/{rank}") for rank in ranks_of(job.pid)], finished(out)
            if ranks and 0 < done < count:
                pages = max(int((rank / "statm").read_text().split()[1]) for rank in ranks)
                descriptors = max(len(os.listdir(rank / "fd")) for rank in ranks)
                fifths[5 * done // count].append((pages * os.sysconf("SC_PAGESIZE") / 1e6, descriptors))
    if job.returncode != 0:
        sys.exit("the job failed")
    for number, samples in enumerate(fifths, 1):
        if samples:
            memory, open_files = zip(*samples, strict=True)
            print(f"fifth {number}: {median(memory):.1f} MB, {min(open_files)} to {max(open_files)} files")


def kill_once(job: subprocess.Popen[bytes], out: Path, after: int, rng: random.Random) -> bool:
    """Kills one rank or all, once that many slides are done. False if the job ended first."""
    while job.poll() is None and not (ranks_of(job.pid) and finished(out) >= after):
        time.sleep(0.01)
    time.sleep(rng.uniform(0, 0.4))
    ranks = ranks_of(job.pid) if job.poll() is None else []
    for rank in rng.sample(ranks, rng.choice((1, len(ranks))) if ranks else 0):
        with suppress(ProcessLookupError):
            os.kill(rank, signal.SIGKILL)
    return job.wait() != 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slides", type=int, default=2000)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--programs", type=Path, default=PROGRAMS)
    given = parser.parse_args()
    rng, program = random.Random(given.seed), given.programs / "oncoscale"
    with tempfile.TemporaryDirectory() as place:
        folder = Path(place)
        make_slides(program, folder, given.slides)

        def begin(out: str, ranks: int) -> subprocess.Popen[bytes]:
            command = (
                *MPIRUN,
                "-n",
                ranks,
                program,
                "detect",
                folder / "slides",
                "-o",
                folder / out,
                "--quiet",
            )
            return subprocess.Popen(
                list(map(str, command)), stderr=subprocess.DEVNULL if out == "killed" else None
            )

        watch(begin("calm", 2), folder / "calm", given.slides)
        moments = sorted(rng.randrange(given.slides * 3 // 4) for _ in range(given.kills))
        kills = sum(
            kill_once(begin("killed", rng.randint(1, 3)), folder / "killed", at, rng) for at in moments
        )
        last_code = begin("killed", 2).wait()

        for kind in range(KINDS):
            timed(program, "detect", folder / f"kinds/{kind}.tif", "-o", folder / "alone", "--quiet")
        alone, calm = digests(folder / "alone"), digests(folder / "calm")
        tables = [calm.get(f"{n % KINDS}-{n}.csv") == alone[f"{n % KINDS}.csv"] for n in range(given.slides)]
        if last_code != 0 or not all(tables) or digests(folder / "killed") != calm:
            sys.exit(f"after {kills} kills, the results are wrong")
        litter = list((folder / "killed").rglob("*.tmp"))
        print(f"after {kills} kills, all {len(calm)} files are right; {len(litter)} temporary files are left")


if __name__ == "__main__":
    main()
