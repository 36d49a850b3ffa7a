"""Runs the example of docs/formats.md on a store of each codec, and holds it against exported PNG files."""

import multiprocessing
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

text = (Path(__file__).parents[2] / "docs/formats.md").read_text()
exec(next(code for code in re.findall(r"```python\n(.*?)```", text, re.DOTALL) if "class Tiles" in code))


def check(folder):
    def run(*arguments):
        subprocess.run([sys.argv[1], *arguments], cwd=folder, check=True)

    run("synthesize", "a.tif", "--width", "1100", "--height", "700")
    Path(folder, "b ü.tif").hardlink_to(Path(folder, "a.tif"))
    Path(folder, "m.csv").write_text("path,patient\na.tif,P1\nb ü.tif,P2\n")
    for codec in ("jpeg", "zstd", "raw"):
        run("tile", "m.csv", "-o", codec, "--codec", codec, "--no-mask", "--part-size", "100K", "-q")
        run("export", codec, "-o", f"{codec}-png", "-q")
        tiles = Tiles(Path(folder, codec))  # noqa: F821
        assert len(tiles) == 2 * 5 * 3 and len(set(tiles.part)) > 1
        assert list(tiles.names) == ["a", "b ü"] and list(tiles.patients) == ["P1", "P2"]
        tiles[0]
        # As a DataLoader's workers get it, when they are spawned and when they are forked.
        for method in ("spawn", "fork"):
            with multiprocessing.get_context(method).Pool(2) as pool:
                items = pool.map(tiles.__getitem__, range(len(tiles)))
            for (pixels, label), slide, (x, y) in zip(items, tiles.slide, tiles.coords, strict=True):
                exported = Path(folder, f"{codec}-png/unlabelled/{tiles.names[slide]}_x{x}_y{y}.png")
                assert label == -1 and np.array_equal(pixels, Image.open(exported)), exported


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as place:
        check(place)
