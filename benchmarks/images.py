"""Times `search` and `edges` beside OpenCV, and on one rank and two.

  images.py FOLDER [--rounds 5]

FOLDER holds b64.svs, from make_slide.py. The kernels take turns with OpenCV on one core, on a part of it that
is already in memory. Each ratio is the median of the rounds' own ratios.
"""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeAlias

import cv2
import numpy as np
import openslide
import tifffile
from harness import micro_benchmarks, oncoscale, print_medians, start
from numpy.typing import NDArray

Image: TypeAlias = NDArray[np.uint8]
SIDE, QUERY, RINGS = 6144, 100, 5


def ring_histograms(window: Image, masks: list[Image]) -> list[NDArray[np.float32]]:
    counts = [cv2.calcHist([window], [0, 1, 2], mask, [8] * 3, [0, 256] * 3) for mask in masks]
    return [cv2.normalize(each, each, 1, 0, cv2.NORM_L1) for each in counts]


def opencv_search(image: Image, step: int) -> None:
    edge = np.minimum(np.arange(QUERY), np.arange(QUERY)[::-1])
    ring = np.minimum.outer(edge, edge) * 2 * RINGS // QUERY
    masks = [(ring == k).astype(np.uint8) for k in range(RINGS)]
    wanted = ring_histograms(image[:QUERY, :QUERY], masks)
    for y in range(0, image.shape[0] - QUERY + 1, step):
        for x in range(0, image.shape[1] - QUERY + 1, step):
            seen = ring_histograms(image[y : y + QUERY, x : x + QUERY], masks)
            sum(cv2.compareHist(a, b, cv2.HISTCMP_CHISQR_ALT) for a, b in zip(wanted, seen, strict=True))


def opencv_edges(image: Image) -> None:
    # Sobel's derivative is eight times ours, and OpenCV takes the strongest channel where we take all three.
    scale = 8 / 3**0.5
    cv2.Canny(cv2.GaussianBlur(image, (15, 15), 2), 5 * scale, 20 * scale, L2gradient=True)


def megapixels_a_second(work: Callable[[Image], None], image: Image) -> float:
    began = time.perf_counter()
    work(image)
    return float(image.size / 3 / (time.perf_counter() - began) / 1e6)


def kernels(image: Image, file: Path) -> dict[str, float]:
    figures: dict[str, float] = {}
    for name, peer, rows in (
        ("search/100_at_0.5", partial(opencv_search, step=50), SIDE),
        ("search/100_at_0.9", partial(opencv_search, step=10), SIDE // 4),
        ("edges/hysteresis", opencv_edges, SIDE),
    ):
        theirs = megapixels_a_second(peer, image[:rows])
        ours = micro_benchmarks(name, file)[name] / 1e6
        figures |= {f"{name}, Mpx/s": ours, f"{name}, OpenCV": theirs, f"{name}, ratio": ours / theirs}
    return figures


def commands(slide: Path, out: Path) -> dict[str, float]:
    figures: dict[str, float] = {}
    for command, *rest in (("search", slide, slide, "--region", "15013,16027,100,100"), ("edges", slide)):
        one, two = oncoscale(out, 1, command, *rest), oncoscale(out, 2, command, *rest)
        figures |= {
            f"{command} on two ranks, s": two.seconds,
            f"{command}, two ranks / one": one.seconds / two.seconds,
            f"{command}, peak memory of a rank, MB": two.record["peak_memory_bytes"] / 1e6,
        }
    return figures


def main() -> None:
    args = start(__doc__)
    cv2.setNumThreads(1)
    slide = args.folder / "b64.svs"
    image = np.array(openslide.OpenSlide(slide).read_region((13000, 13000), 0, (SIDE, SIDE)).convert("RGB"))
    with tempfile.TemporaryDirectory(dir=args.folder) as scratch:
        file, out = Path(scratch) / "part.tif", Path(scratch) / "out"
        tifffile.imwrite(file, image)
        print_medians([kernels(image, file) for _ in range(args.rounds)])
        print_medians([commands(slide, out) for _ in range(args.rounds)])


if __name__ == "__main__":
    main()
