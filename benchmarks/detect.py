"""Times whole `oncoscale detect` commands beside the baseline, on two cores.

  detect.py FOLDER [--rounds 5]

FOLDER holds b32.svs, b64.svs and b100.svs, from make_slide.py. The commands take turns, and each ratio is the
median of the rounds' own ratios, so a machine whose speed drifts does not favour either side.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

HERE = Path(__file__).resolve().parent
PROGRAM = HERE.parent / "build/bin/oncoscale"
BYTES_A_NUCLEUS = 12


@dataclass
class Run:
    seconds: float
    record: dict[str, Any]

    def stage(self, name: str) -> float:
        return float(self.record["stages"][name]["elapsed_seconds"])


def timed(*command: object) -> float:
    start = time.perf_counter()
    subprocess.run([str(word) for word in command], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def oncoscale(out: Path, ranks: int, *arguments: object, isa: str = "ALL") -> Run:
    shutil.rmtree(out, ignore_errors=True)
    launch = ("mpirun", "--allow-run-as-root", "--bind-to", "none", "-x", f"ONEDNN_MAX_CPU_ISA={isa}")
    seconds = timed(*launch, "-n", ranks, PROGRAM, *arguments, "-o", out, "--quiet", "--threads", 1)
    return Run(seconds, json.loads((out / "run.json").read_text()))


def one_round(slide: Path, out: Path) -> dict[str, float]:
    baseline = timed(sys.executable, HERE / "baseline_detect.py", slide, out.with_suffix(".csv"))
    two = oncoscale(out, 2, "detect", slide)
    one = oncoscale(out, 1, "detect", slide)
    no_bf16 = oncoscale(out, 2, "detect", slide, isa="AVX512_CORE")
    # One computing thread, which leaves the second core to the reader.
    serial = oncoscale(out, 1, "detect", slide, "--readers", 0)
    ahead = oncoscale(out, 1, "detect", slide, "--readers", 1)
    return {
        "baseline, s": baseline,
        f"two ranks ({two.record['settings']['precision']}), s": two.seconds,
        "two ranks, nuclei/s": two.record["nuclei"] / two.seconds,
        "baseline / two ranks": baseline / two.seconds,
        "two ranks without bf16, s": no_bf16.seconds,
        "baseline / two ranks without bf16": baseline / no_bf16.seconds,
        "one rank, s": one.seconds,
        "one rank / two ranks": one.seconds / two.seconds,
        "peak memory of a rank, MB": two.record["peak_memory_bytes"] / 1e6,
        "waiting for tiles, no prefetching, s": serial.stage("wait"),
        "waiting for tiles, prefetching, s": ahead.stage("wait"),
        "share of reading hidden, %": 100 * (1 - ahead.stage("wait") / serial.stage("wait")),
    }


def memory_growth(folder: Path, out: Path) -> dict[str, float]:
    small, large = (oncoscale(out, 2, "detect", folder / name).record for name in ("b32.svs", "b100.svs"))
    more_nuclei = BYTES_A_NUCLEUS * (large["nuclei"] - small["nuclei"])
    growth = (large["peak_memory_bytes"] - more_nuclei) / small["peak_memory_bytes"] - 1
    return {
        "peak memory on b32, MB": small["peak_memory_bytes"] / 1e6,
        "peak memory on b100, MB": large["peak_memory_bytes"] / 1e6,
        "growth besides the nuclei, %": 100 * growth,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])

    with tempfile.TemporaryDirectory(dir=args.folder) as scratch:
        out, slide = Path(scratch) / "out", args.folder / "b64.svs"
        rounds = [one_round(slide, out) | memory_growth(args.folder, out) for _ in range(args.rounds)]
        oncoscale(out, 2, "evaluate", "nuclei", slide)
        print(f"{'F1':44}{json.loads((out / 'metrics.json').read_text())['f1']:12.3f}")
    for name in rounds[0]:
        values = [each[name] for each in rounds]
        print(f"{name:44}{median(values):12.2f}   ({min(values):.2f} to {max(values):.2f})")


if __name__ == "__main__":
    main()
