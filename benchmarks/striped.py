"""Runs `edges` on striped TIFF files the size of Natural Earth and of ten times its area, for their memory.

  striped.py PICTURE FOLDER

Each file is copies of PICTURE side by side, in compressed strips of one row.
"""

import sys
import tempfile
import zlib
from pathlib import Path

import numpy as np
import tifffile
from harness import keep_to_two_cores, oncoscale
from PIL import Image


def write_striped(path: Path, picture: Path, width: int, height: int) -> None:
    rows = [
        zlib.compress(np.resize(row, (width, 3)), 1) for row in np.array(Image.open(picture).convert("RGB"))
    ]
    strips = (rows[y % len(rows)] for y in range(height))
    tifffile.imwrite(
        path,
        strips,
        shape=(height, width, 3),
        dtype=np.uint8,
        rowsperstrip=1,
        compression="zlib",
        bigtiff=True,
    )


def main() -> None:
    picture, folder = map(Path, sys.argv[1:])
    keep_to_two_cores()
    for width, height in (21_600, 10_800), (68_305, 34_153), (216_000, 10_800):
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            file = Path(scratch) / "map.tif"
            write_striped(file, picture, width, height)
            run = oncoscale(Path(scratch) / "out", 2, "edges", file)
            megabytes = run.record["peak_memory_bytes"] / 1e6
            print(f"{width} x {height}: {run.seconds:.1f} s, {megabytes:.0f} MB a rank")


if __name__ == "__main__":
    main()
