"""Times whole `oncoscale measure` commands on one core, for a small slide and a large one.

  measure.py FOLDER [--rounds 5]

FOLDER holds b64.svs and big.svs, from make_slide.py. Each is segmented once, and gets a round region half as
wide as itself, with margins of 500 microns.
"""

import json
import math
import tempfile
from pathlib import Path

from harness import oncoscale, print_medians, start

SLIDES, CORNERS = ("b64", "big"), 1000


def write_region(path: Path, side: int) -> None:
    turns = [2 * math.pi * corner / CORNERS for corner in (*range(CORNERS), 0)]
    ring = [[side * (2 + math.cos(turn)) / 4, side * (2 + math.sin(turn)) / 4] for turn in turns]
    geometry = {"type": "Polygon", "coordinates": [ring]}
    path.write_text(json.dumps({"type": "Feature", "geometry": geometry, "properties": {"name": "tumour"}}))


def one_round(scratch: Path) -> dict[str, float]:
    figures: dict[str, float] = {}
    for name in SLIDES:
        options = "--regions", scratch / "regions", "--margin-um", 500
        run = oncoscale(scratch / "out", 1, "measure", scratch / name, *options)
        figures |= {f"{name}, s": run.seconds, f"{name}, MB": run.record["peak_memory_bytes"] / 1e6}
    return figures


def main() -> None:
    args = start(__doc__)
    with tempfile.TemporaryDirectory(dir=args.folder) as place:
        scratch = Path(place)
        (scratch / "regions").mkdir()
        for name in SLIDES:
            record = oncoscale(
                scratch / name, 2, "segment", args.folder / f"{name}.svs", "--format", "h5"
            ).record
            write_region(scratch / f"regions/{name}.geojson", record["inputs"][0]["width"])
            print(f"{name} has {record['nuclei']:,} nuclei")
        print_medians([one_round(scratch) for _ in range(args.rounds)])


if __name__ == "__main__":
    main()
