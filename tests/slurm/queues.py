"""A private Slurm of one node on loopback, and a stand-in for PBS."""

import getpass
import os
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from service_client import until

TOP = Path(__file__).parents[2]
BUILD = Path(os.environ.get("ONCOSCALE_BUILD", "build")).resolve()
PROGRAM = BUILD / "bin/oncoscale"
FAULTS = BUILD / "tests/libfaults.so"
PATH = f"{BUILD}/bin:{os.environ['PATH']}:/usr/sbin"

# The node claims what the job scripts ask for, and its GPUs are empty files.
SLURM_CONF = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket,cred_expire=5
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=pmix
SelectType=select/cons_tres
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
GresTypes=gpu
NodeName={host} NodeAddr=127.0.0.1 CPUs=128 RealMemory=256000 Gres=gpu:4
PartitionName=all Nodes=ALL Default=YES
"""


def run(*command, check=True, **more):
    """Its output, with stderr."""
    done = subprocess.run(
        list(map(str, command)),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=300,
        **more,
    )
    assert not check or done.returncode == 0, done.stdout
    return done.stdout


def results(out):
    names = {path.name for path in Path(out).iterdir() if path.is_file()} - {"run.json", "report.html"}
    assert names
    return {name: Path(out, name).read_bytes() for name in names}


def free_ports():
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        return one.getsockname()[1], other.getsockname()[1]


@contextmanager
def private_slurm(folder):
    if not shutil.which("slurmctld", path=PATH) and not os.environ.get("ONCOSCALE_REQUIRE_SERVERS"):
        pytest.skip("Slurm is not installed")
    host = socket.gethostname().split(".")[0]
    (folder / "spool").mkdir()
    (folder / "slurm.conf").write_text(
        SLURM_CONF.format(host=host, ports=free_ports(), user=getpass.getuser(), folder=folder)
    )
    (folder / "gres.conf").write_text(f"Name=gpu File={folder}/gpu[0-3]\n")
    for gpu in range(4):
        (folder / f"gpu{gpu}").touch()
    (folder / "munge.key").write_bytes(os.urandom(128))
    (folder / "munge.key").chmod(0o600)
    munge_files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
    daemons = []

    def start(*command):
        with (folder / f"{command[0]}.log").open("w") as log:
            daemons.append(subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log))

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        patch.setenv("PATH", PATH)
        try:
            start("munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *munge_files)
            until((folder / "munge.socket").exists)
            start("slurmctld", "-D")
            start("slurmd", "-D")
            until(lambda: "idle" in run("sinfo", check=False))
            yield
        finally:
            if all(daemon.poll() is None for daemon in daemons):
                run("scancel", "--me", check=False)
                until(lambda: not run("squeue", "--noheader", check=False))
            for daemon in reversed(daemons):
                daemon.terminate()
                daemon.wait()
                print((folder / f"{daemon.args[0]}.log").read_text()[-1000:])


def stand_in_for_pbs(folder, patch):
    """Puts a qsub and a qstat on PATH."""
    folder.mkdir()
    for name in ("qsub", "qstat"):
        (folder / name).write_text(
            f'#!/bin/sh\nexec {sys.executable} -B {TOP}/tests/slurm/pbs.py {folder} {name} "$@"\n'
        )
        (folder / name).chmod(0o755)
    patch.setenv("PATH", f"{folder}:{PATH}")
