"""The sweep and the soak run, at small sizes."""

import csv
import json
import os
import sys
from pathlib import Path

import pytest
from PIL import Image
from queues import BUILD, TOP, run


def benchmark(name, *arguments, **more):
    return run(
        sys.executable, "-B", TOP / "benchmarks" / name, "--programs", BUILD / "bin", *arguments, **more
    )


@pytest.mark.parametrize("place", ["local", "slurm", "pbs"])
def test_a_sweep_gives_both_scalings_and_marks_crowded_points(place, work, request):
    if place != "local":
        request.getfixturevalue(place)
    threads = len(os.sched_getaffinity(0))
    options = (
        "-o",
        "sweep",
        "--ranks",
        "1,2",
        "--threads",
        threads,
        "--on",
        place,
        "--repeat",
        "slides/b b.tif",
    )
    benchmark("sweep.py", *options, "--", "detect", "{inputs}")
    table = Path("sweep/scaling.csv").read_text()
    rows = list(csv.DictReader(table.splitlines()))
    assert [(row["scaling"], row["ranks"], row["size"], row["oversubscribed"]) for row in rows] == [
        ("strong", "1", "2", "False"),
        ("strong", "2", "2", "True"),
        ("weak", "1", "1", "False"),
        ("weak", "2", "2", "True"),
    ]
    seconds = [float(row["seconds"]) for row in rows]
    assert float(rows[1]["efficiency"]) == pytest.approx(seconds[0] / seconds[1] / 2, abs=1e-3)
    assert float(rows[3]["efficiency"]) == pytest.approx(seconds[2] / seconds[3], abs=1e-3)
    assert len(json.loads(Path("sweep/ranks-2-size-2-round-0.json").read_text())["inputs"]) == 2
    assert Image.open("sweep/scaling.png").width > 1000

    benchmark("sweep.py", *options, "--", "detect", "{inputs}")
    assert Path("sweep/scaling.csv").read_text() == table
    assert "choose another folder" in benchmark("sweep.py", *options, "--", "edges", "{inputs}", check=False)


def test_a_short_soak_ends_right():
    assert "all 360 files are right" in benchmark("soak.py", "--slides", 120, "--kills", 3)
