"""Detection of 10,000 slides on up to 4,096 ranks, SIMULATED, from costs that are measured first.

FOLDER holds b8.svs, b32.svs, b64.svs and b128.svs. The median slide is like b64.svs. Each round has
another cohort and other stragglers.
"""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from harness import MPIRUN, PROGRAMS, oncoscale, print_medians, start, timed

SLIDES = 10_000
SLOW_MESSAGE = 20e-6  # assumed, for a network on which rank 0 pays for each packet


def output_of(*command: object) -> Any:  # noqa: ANN401
    return json.loads(subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE).stdout)


def serial_seconds_a_slide(scratch: Path, count: int = 500) -> float:
    """At most: all that a job spends on a slide that is already done."""
    (scratch / "many").mkdir()
    timed(PROGRAMS / "oncoscale", "synthesize", scratch / "tiny.tif", "--width", 256, "--height", 256)
    for number in range(count):
        (scratch / f"many/{number}.tif").hardlink_to(scratch / "tiny.tif")
    seconds = []
    for inputs in ("tiny.tif", "many"):
        command = (
            PROGRAMS / "oncoscale",
            "detect",
            scratch / inputs,
            "-o",
            scratch / f"{inputs}.out",
            "--quiet",
        )
        timed(*command)
        seconds.append(min(timed(*command) for _ in range(3)))
    return (seconds[1] - seconds[0]) / count


def measure(folder: Path, scratch: Path) -> dict[str, Any]:
    runs = {
        n: oncoscale(scratch / "out", 1, "detect", folder / f"b{n}.svs", "--report-slides", 0)
        for n in (8, 32, 64, 128)
    }
    tiles = {n: run.record["ranks"][0]["tiles"] for n, run in runs.items()}
    small, median = runs[8], runs[64]
    return {
        "median_tiles": tiles[64],
        "tile": sum(median.stage(name, "cpu") for name in ("read", "infer", "locate")) / tiles[64],
        **{stage: [(tiles[n], run.stage(stage)) for n, run in runs.items()] for stage in ("survey", "write")},
        "segment": small.stage("journal"),
        "open": small.stage("survey"),  # which includes it
        "launch": small.seconds - sum(stage["cpu_seconds"] for stage in small.record["stages"].values()),
        "serial_slide": serial_seconds_a_slide(scratch),
    }


def one_round(costs: dict[str, Any], seed: int) -> dict[str, float]:
    rate = output_of(*MPIRUN, "-n", 2, PROGRAMS / "requests")
    figures = {"requests a second that rank 0 serves, measured": rate}
    for ranks, message in ((256, 1 / rate), (1024, 1 / rate), (4096, 1 / rate), (4096, SLOW_MESSAGE)):
        job = costs | {"slides": SLIDES, "ranks": ranks, "message": message, "seed": seed}
        result = output_of(PROGRAMS / "simulate", json.dumps(job))
        name = f"{ranks} ranks{', slow messages' * (message == SLOW_MESSAGE)}, simulated"
        figures |= {
            f"{name}: efficiency, %": 100 * result["efficiency"],
            f"{name}: s": result["seconds"],
            f"{name}: survey, s": result["survey_seconds"],
            f"{name}: requests/s": result["messages"] / result["seconds"],
        }
    return figures


if __name__ == "__main__":
    given = start(__doc__)
    with tempfile.TemporaryDirectory(dir=given.folder) as place:
        measured = measure(given.folder, Path(place))
    print(json.dumps(measured))
    print_medians([one_round(measured, seed) for seed in range(given.rounds)])
