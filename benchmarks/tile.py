"""Times `oncoscale tile` beside the baseline, and reading a store beside OpenSlide, on two cores.

  tile.py FOLDER [--rounds 5]

FOLDER holds b64.svs, from make_slide.py. The commands take turns, and each ratio is the median of the rounds'
own ratios.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from harness import HERE, MPIRUN, PROGRAMS, oncoscale, print_medians, start, timed


def tiles_a_second(ranks: int, *arguments: object) -> float:
    command = (*MPIRUN, "-n", ranks, PROGRAMS / "read_store", *arguments)
    return float(subprocess.check_output([str(word) for word in command]))


def one_round(slide: Path, cohort: Path, out: Path) -> dict[str, float]:
    baseline = timed(sys.executable, HERE / "baseline_tile.py", slide, out.with_name("baseline"))
    tenfold = oncoscale(out, 2, "tile", cohort, "--no-mask", "--quality", 90)
    copied = oncoscale(out, 2, "tile", slide, "--no-mask")
    encoded = oncoscale(out, 2, "tile", slide, "--no-mask", "--quality", 90)
    one, two = tiles_a_second(1, out), tiles_a_second(2, out)
    shuffled, openslide = tiles_a_second(1, out, "shuffled"), tiles_a_second(1, out, "openslide")
    return {
        "baseline, s": baseline,
        "re-encoding, s": encoded.seconds,
        "baseline / re-encoding": baseline / encoded.seconds,
        "copying, s": copied.seconds,
        "baseline / copying": baseline / copied.seconds,
        "peak memory of a rank, MB": encoded.record["peak_memory_bytes"] / 1e6,
        "the same on ten times the input, MB": tenfold.record["peak_memory_bytes"] / 1e6,
        "OpenSlide on one rank, tiles/s": openslide,
        "the store on one rank, tiles/s": one,
        "the store in random order, tiles/s": shuffled,
        "the store / OpenSlide": one / openslide,
        "two ranks / one": two / one,
    }


def main() -> None:
    args = start(__doc__)
    with tempfile.TemporaryDirectory(dir=args.folder) as scratch:
        slide, cohort = args.folder.resolve() / "b64.svs", Path(scratch) / "cohort"
        cohort.mkdir()
        for i in range(10):
            (cohort / f"{i}.svs").hardlink_to(slide)
        print_medians([one_round(slide, cohort, Path(scratch) / "out") for _ in range(args.rounds)])


if __name__ == "__main__":
    main()
