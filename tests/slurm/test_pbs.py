"""The job scripts under a stand-in for PBS, which gives them its documented environment."""

import json
import shlex
from pathlib import Path

import pytest
from queues import FAULTS, PROGRAM, TOP, results, run

from scripts import NO_GPU, scripts

pytestmark = pytest.mark.usefixtures("work")
TWO_RANKS = ("-l", "select=2:mpiprocs=1:ncpus=1")


def submit(pbs, script, arguments, *options):
    job = run("qsub", "-v", f"ARGS={shlex.join(arguments)}", "-o", "log", *options, script).strip()
    return int((pbs / job / "code").read_text()), Path("log").read_text()


def test_every_script_runs_its_own_example(pbs):
    for script, arguments in scripts("slurm/pbs/*-cpu.pbs"):
        code, log = submit(pbs, script, arguments, *TWO_RANKS)
        assert code == 0, log
    assert [rank["threads"] for rank in json.loads(Path("results/run.json").read_text())["ranks"]] == [1, 1]
    for script, arguments in scripts("slurm/pbs/*-gpu.pbs"):
        code, log = submit(pbs, script, arguments)
        assert code == 1 and NO_GPU.search(log), log


def test_arguments_stay_text(pbs):
    code, log = submit(
        pbs, TOP / "slurm/pbs/detect-cpu.pbs", ["slides/b b.tif", "-o", "$(touch x) *"], *TWO_RANKS
    )
    assert code == 0 and "b b.csv" in results("$(touch x) *"), log


def test_a_job_stops_before_its_limit_and_its_successor_finishes(pbs):
    run(PROGRAM, "synthesize", "long.tif", "--width", 4096, "--height", 4096)
    slow = ("-v", f"LD_PRELOAD={FAULTS}", "-v", "FAULT=tile 60000 slow", "-l", "walltime=00:00:10")
    code, log = submit(pbs, TOP / "slurm/pbs/detect-cpu.pbs", ["long.tif", "-o", "out"], *TWO_RANKS, *slow)
    assert code == 75 and "queueing the job again" in log, log
    assert (pbs / "2.server/status").read_text() == (pbs / "1.server/status").read_text()
    run(PROGRAM, "detect", "long.tif", "-o", "whole")
    assert results("out") == results("whole")
