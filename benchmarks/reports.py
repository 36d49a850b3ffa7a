"""Measures the text network on two cores, beside its peers, and repeats the experiments of Qiu and others.

  reports.py FOLDER OUT scores|hospitals|speed|optimisers|workers... [--epochs N] [--batches 16,32,64,128,256]

FOLDER holds train.csv.gz and test.csv.gz: TCGA's reports, with the columns id, label and text. The second
field of an id names the hospital. OUT gets the runs, and the figures of the last two parts, which take
the options.
"""

import argparse
import csv
import gzip
import json
import zlib
from pathlib import Path
from typing import Any

from baseline_reports import Rows, pytorch_reports_a_second, tf_idf_scores
from harness import Run, keep_to_two_cores, oncoscale
from matplotlib import pyplot

OPTIMISERS = ("sgd", "rmsprop", "adadelta", "adam")
WORKERS = (1, 2, 4)


def read(path: Path) -> Rows:
    csv.field_size_limit(1 << 24)
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def write(path: Path, rows: Rows) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.DictWriter(file, rows[0])
        table.writeheader()
        table.writerows(rows)
    return path


def train(out: Path, data: Path, workers: int, *options: object) -> Run:
    """No workers is one process of two threads; else they have a server."""
    if workers == 0:
        return oncoscale(out, 1, "train", "reports", data, *options, threads=2)
    return oncoscale(out, workers + 1, "train", "reports", data, "--strategy", "downpour", *options)


def compare(out: Path, data: Path, test: Path, workers: tuple[int, ...], *options: object) -> None:
    for count in workers:
        run = train(out / f"{count}", data, count, *options)
        oncoscale(out / f"{count}-scores", 2, "evaluate", out / f"{count}/model.onnx", test)
        found: dict[str, Any] = json.loads((out / f"{count}-scores/metrics.json").read_text())
        names = ("micro_f1", "macro_f1", "calibration_error", "coded_share", "coded_accuracy")
        print(f"{count} workers:", *(f"{name} {found[name]:.4f}" for name in names), end=" ")
        print(f"{run.seconds:.0f} s, {run.record['peak_memory_bytes'] / 1e6:.0f} MB a rank", flush=True)
    for name, micro, macro in tf_idf_scores(read(data), read(test)):
        print(f"{name}: micro_f1 {micro:.4f} macro_f1 {macro:.4f}", flush=True)


def scores(args: argparse.Namespace) -> None:
    compare(args.out / "scores", args.folder / "train.csv.gz", args.folder / "test.csv.gz", (0, 2))


def hospitals(args: argparse.Namespace) -> None:
    """A fifth of the hospitals, chosen by a hash, are held out of both files together."""
    rows = read(args.folder / "train.csv.gz") + read(args.folder / "test.csv.gz")
    sides: tuple[Rows, Rows] = [], []
    for row in rows:
        row["hospital"] = row["id"].split("-")[1]
        sides[zlib.crc32(row["hospital"].encode()) % 5 == 0].append(row)
    print(f"{len(sides[0])} reports are known, and {len(sides[1])} are of other hospitals")
    known, new = write(args.out / "known.csv", sides[0]), write(args.out / "new.csv", sides[1])
    compare(args.out / "hospitals", known, new, (0,), "--group-column", "hospital")


def speed(args: argparse.Namespace) -> None:
    """Ours is timed on whole reports, with its validation and checkpoints."""
    data = args.folder / "train.csv.gz"
    for _ in range(3):
        run = train(args.out / "speed", data, 0, "--epochs", 1, "--crop", 0)
        ours = run.record["training"]["samples"] / run.record["training"]["seconds"]
        peer = pytorch_reports_a_second(run.record["settings"]["vocabulary"], 22)
        print(f"training: {ours:.0f} reports/s, PyTorch {peer:.1f}, ratio {ours / peer:.1f}", flush=True)
    for times in (1, 10):
        many = write(args.out / "many.csv", read(args.folder / "test.csv.gz") * times)
        run = oncoscale(args.out / "coded", 2, "classify", args.out / "speed/model.onnx", many)
        count, megabytes = run.record["reports"], run.record["peak_memory_bytes"] / 1e6
        print(f"classify: {count} reports in {run.seconds:.1f} s, {megabytes:.0f} MB a rank", flush=True)


def optimisers(args: argparse.Namespace) -> None:
    """Validation loss against epochs and against time, under downpour with two workers."""
    figure, axes = pyplot.subplots(
        2,
        len(args.batches),
        sharey=True,
        squeeze=False,
        figsize=(3.2 * len(args.batches), 5.5),
        layout="constrained",
    )
    for column, batch in enumerate(args.batches):
        for name in OPTIMISERS:
            out = args.out / f"{name}-{batch}"
            train(
                out,
                args.folder / "train.csv.gz",
                2,
                "--optimizer",
                name,
                "--batch",
                batch,
                "--epochs",
                args.epochs,
            )
            history = read(out / "history.csv")
            loss = [float(row["validation_loss"]) for row in history]
            print(f"{name}, batch {batch}: least validation loss {min(loss):.3f}", flush=True)
            for axis, key in zip(axes[:, column], ("epoch", "seconds"), strict=True):
                axis.plot([float(row[key]) for row in history], loss, ".-", label=name)
                axis.set(xlabel=key, yscale="log")
        axes[0, column].set_title(f"batch {batch}")
    figure.supylabel("validation loss")
    axes[0, 0].legend()
    figure.savefig(args.out / "optimisers.png", dpi=80)


def workers(args: argparse.Namespace) -> None:
    figure, (by_time, by_loss) = pyplot.subplots(1, 2, figsize=(9, 3.2), layout="constrained")
    for batch in args.batches:
        seconds, losses = [], []
        for count in WORKERS:
            out = args.out / f"{count}-workers-{batch}"
            run = train(out, args.folder / "train.csv.gz", count, "--batch", batch, "--epochs", args.epochs)
            seconds.append(run.record["training"]["seconds"])
            losses.append(min(float(row["validation_loss"]) for row in read(out / "history.csv")))
            print(f"{count} workers, batch {batch}: {seconds[-1]:.1f} s, loss {losses[-1]:.3f}", flush=True)
        by_time.plot(WORKERS, seconds, "o-", label=f"batch {batch}")
        by_loss.plot(WORKERS, losses, "o-")
    for axis, label in ((by_time, "seconds"), (by_loss, "least validation loss")):
        axis.set(xlabel="workers (over 2 share the cores)", xticks=WORKERS, ylabel=label, ylim=0)
    by_time.legend()
    figure.savefig(args.out / "workers.png", dpi=80)


def main() -> None:
    parts = {part.__name__: part for part in (scores, hospitals, speed, optimisers, workers)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument(
        "--batches", type=lambda text: [int(each) for each in text.split(",")], default="16,32,64,128,256"
    )
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    keep_to_two_cores()
    for name in args.parts:
        parts[name](args)


if __name__ == "__main__":
    main()
