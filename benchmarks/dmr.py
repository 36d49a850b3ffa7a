"""oncoscale dmr against DSS, and its time and memory as the genome grows.

FOLDER holds studies named after their copies of one chromosome, such as 1, 12 and 93, each as case_*.cov and
control_*.cov. DSS (Debian's r-bioc-dss) gets the smallest, once.
"""

import tempfile
from pathlib import Path

from harness import HERE, PROGRAMS, print_medians, start, timed


def measure(study: Path, threads: int) -> tuple[float, float]:
    """The whole command's seconds and peak MB."""
    with tempfile.TemporaryDirectory(dir=study) as out:
        files = (
            "--case",
            *sorted(study.glob("case_*.cov")),
            "--control",
            *sorted(study.glob("control_*.cov")),
        )
        clock = ("/usr/bin/time", "-f", "%M", "-o", f"{out}/kB")
        seconds = timed(
            *clock, PROGRAMS / "oncoscale", "dmr", *files, "-o", f"{out}/out", "--threads", threads, "--quiet"
        )
        return seconds, int(Path(out, "kB").read_text()) * 1.024e-3


if __name__ == "__main__":
    given = start(__doc__)
    studies = sorted(
        (each for each in given.folder.iterdir() if each.name.isdigit()), key=lambda each: int(each.name)
    )
    peer = timed("Rscript", HERE / "dmr_dss.R", studies[0])
    rounds = []
    for _ in range(given.rounds):
        figures = {"DSS, seconds on one core": peer}
        for threads in (1, 2):
            figures[f"DSS / ours on {threads} threads"] = peer / measure(studies[0], threads)[0]
        for study in studies:
            figures[f"{study.name} copies, seconds"], figures[f"{study.name} copies, MB"] = measure(study, 2)
        rounds.append(figures)
    print_medians(rounds)
