"""The peer for `oncoscale tile`: openslide-python, Pillow and h5py, in a process for each core.

  baseline_tile.py SLIDE FOLDER [--processes 2]

It cuts all of level 0 into JPEG tiles of 256 pixels at quality 90. Each process writes a file of its own, so
no tile passes between processes.
"""

import argparse
import io
import multiprocessing
from pathlib import Path

import h5py
import numpy as np
import openslide

SIZE, QUALITY, BATCH = 256, 90, 1024


def cut(path: Path, out: Path, share: int, shares: int) -> None:
    slide = openslide.OpenSlide(path)
    width, height = slide.dimensions
    corners = np.array([(x, y) for y in range(0, height, SIZE) for x in range(0, width, SIZE)])
    # Alternate rows, so that each process gets as much tissue.
    corners = corners[corners[:, 1] // SIZE % shares == share]
    with h5py.File(out / f"{share}.h5", "w") as file:
        file["coords"] = corners
        data = file.create_dataset("bytes", (0,), np.uint8, maxshape=(None,), chunks=(1 << 20,))
        offsets = [0]
        for first in range(0, len(corners), BATCH):
            batch, begin = io.BytesIO(), offsets[-1]
            for x, y in corners[first : first + BATCH]:
                tile = slide.read_region((x, y), 0, (SIZE, SIZE)).convert("RGB")
                tile.save(batch, "JPEG", quality=QUALITY)
                offsets.append(begin + batch.tell())
            data.resize((offsets[-1],))
            data[begin:] = np.frombuffer(batch.getbuffer(), np.uint8)
        file["offsets"] = offsets


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("slide", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--processes", type=int, default=2)
    args = parser.parse_args()
    args.folder.mkdir(exist_ok=True)
    with multiprocessing.Pool(args.processes) as pool:
        pool.starmap(cut, [(args.slide, args.folder, i, args.processes) for i in range(args.processes)])


if __name__ == "__main__":
    main()
