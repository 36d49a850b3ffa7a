"""Times `oncoscale train` beside PyTorch, and downpour with two workers beside one, on two cores.

  train.py DATA [--rounds 5]

DATA holds patches/train and nuclei/monuseg/train. The commands take turns, and each ratio is the median of
the rounds' own ratios. TORCH_PYTHON names a Python with PyTorch, if this one has none.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import HERE, Run, oncoscale, print_medians, start


def samples_a_second(run: Run) -> float:
    """From the first step to the last, with loading, augmentation, validation and checkpoints."""
    return float(run.record["training"]["samples"] / run.record["training"]["seconds"])


def against_pytorch(name: str, out: Path, *arguments: object) -> dict[str, float]:
    peer = [os.environ.get("TORCH_PYTHON", sys.executable), str(HERE / "baseline_train.py"), name]
    theirs = float(subprocess.check_output(peer))
    ours = samples_a_second(oncoscale(out, 1, "train", *arguments, "--validations", 1, threads=2))
    return {
        f"{name}, PyTorch, samples/s": theirs,
        f"{name}, samples/s": ours,
        f"{name} / PyTorch": ours / theirs,
    }


def downpour(out: Path, seed: int, *arguments: object) -> dict[str, float]:
    """No worker has a reader thread, so that each has one core; the server has none of its own."""
    figures: dict[str, float] = {}
    for workers in (1, 2):
        options = ("--strategy", "downpour", "--readers", 0, "--validations", 1, "--seed", seed)
        run = oncoscale(out, workers + 1, "train", *arguments, *options)
        metrics = json.loads((out / "metrics.json").read_text())
        figures |= {
            f"{workers} working, s": run.seconds,
            f"{workers} working, accuracy, %": 100 * metrics["accuracy"],
            f"{workers} working, AUC, %": 100 * metrics["auc"],
        }
    return figures | {
        "one worker / two": figures["1 working, s"] / figures["2 working, s"],
        "accuracy of two less one, %": figures["2 working, accuracy, %"] - figures["1 working, accuracy, %"],
    }


def main() -> None:
    args = start(__doc__)
    tissue = ("tissue", args.folder / "patches/train", "--mpp", 0.97)
    nuclei = ("nuclei", args.folder / "nuclei/monuseg/train", "--mpp", 0.25)
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch) / "out"
        rounds = [
            against_pytorch("cancernet", out, *tissue, "--patch", 48, "--dropout", 0.25, "--epochs", 1)
            | against_pytorch("compact", out, *nuclei, "--epochs", 8)
            | downpour(out, seed, *tissue, "--patch", 32, "--epochs", 8, "--validation-share", 0.25)
            for seed in range(args.rounds)
        ]
    print_medians(rounds)


if __name__ == "__main__":
    main()
