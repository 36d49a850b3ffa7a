"""Times whole `oncoscale detect` commands beside the baseline, on two cores.

  detect.py FOLDER [--rounds 5]

FOLDER holds b32.svs, b64.svs and b100.svs, from make_slide.py. The commands take turns, and each ratio is the
median of the rounds' own ratios, so a machine whose speed drifts does not favour either side.
"""

import json
import sys
import tempfile
from pathlib import Path

from harness import HERE, oncoscale, print_medians, start, timed

BYTES_A_NUCLEUS = 12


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
    args = start(__doc__)
    with tempfile.TemporaryDirectory(dir=args.folder) as scratch:
        out, slide = Path(scratch) / "out", args.folder / "b64.svs"
        rounds = [one_round(slide, out) | memory_growth(args.folder, out) for _ in range(args.rounds)]
        oncoscale(out, 2, "evaluate", "nuclei", slide)
        print(f"{'F1':52}{json.loads((out / 'metrics.json').read_text())['f1']:12.3f}")
    print_medians(rounds)


if __name__ == "__main__":
    main()
