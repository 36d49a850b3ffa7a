import os
import random
from pathlib import Path

import pytest
from service_client import Program, add_user, sign_in, until

BUILD = Path(os.environ.get("ONCOSCALE_BUILD", "build")).resolve()
PROGRAM = BUILD / "bin/oncoscale"
GENES = b'chr1\tx\tgene\t4000\t9000\t.\t+\t.\tgene_id "G1"; gene_name "<b>ONE";\n'


def calls(seed, is_case=False, sites=600, step=20):
    """Bismark coverage. Cases are higher in sites 200 to 239, and lower in 400 to 429."""
    rng = random.Random(seed)
    rows = []
    for site in range(sites):
        level = 0.5 + is_case * (0.4 * (200 <= site < 240) - 0.3 * (400 <= site < 430))
        hits = sum(rng.random() < level for _ in range(20))
        rows.append(f"chr1\t{101 + step * site}\t{101 + step * site}\t{5 * hits}\t{hits}\t{20 - hits}\n")
    return "".join(rows).encode()


def upload_study(client):
    return {
        group: [
            client.upload(calls(f"{group}{i}", group == "cases"), f"{group}{i}.cov")["id"] for i in range(3)
        ]
        for group in ("cases", "controls")
    }


class Lab:
    """A data folder, and the processes that a test starts on it."""

    def __init__(self, folder):
        self.folder, self.data, self.programs, self.holds = folder, folder / "data", [], []

    def start(self, *arguments):
        log = self.folder / f"log{len(self.programs)}"
        self.programs.append(Program(PROGRAM, log, *arguments, "--data", self.data))
        return self.programs[-1]

    def serve(self, *options):
        usual = {"--levels": "2,2,2", "--devices": "cpu"}
        kept = [] if "--daemons" in options else [f"{k}={v}" for k, v in usual.items() if k not in options]
        self.server = self.start("serve", "--port", 0, *kept, *options)
        return self.server

    def user(self, name, *options):
        add_user(PROGRAM, self.data, name, *options)
        return sign_in(self.server.port, name)

    def hold(self, client, study):
        self.holds.append(Hold(self, client, study))
        return self.holds[-1]

    def close(self):
        for program in self.programs:
            program.kill()
            print(program.log.read_text())
        for hold in self.holds:
            hold.release()


class Hold:
    """An analysis that runs until it is released, through support/faults.cpp."""

    def __init__(self, lab, client, study):
        annotation = client.upload(GENES, "genes.gtf", "annotations")["id"]
        self.link, self.pipe = lab.data / f"jobs/{annotation}/upload.hold", lab.folder / f"pipe{annotation}"
        os.mkfifo(self.pipe)
        self.link.symlink_to(self.pipe)
        self.writer = os.open(self.pipe, os.O_RDWR)
        self.request = study | {"annotation": annotation}

    def reader(self, processes):
        """Waits for one of them to have begun the job."""

        def reads(process):
            try:
                return any(each.readlink() == self.pipe for each in Path(f"/proc/{process}/fd").iterdir())
            except OSError:
                return False

        return until(lambda: next(filter(reads, processes()), None))

    def release(self):
        if self.writer is not None:
            self.link.unlink(missing_ok=True)
            os.close(self.writer)
        self.writer = None


@pytest.fixture
def lab(tmp_path, monkeypatch):
    monkeypatch.setenv("LD_PRELOAD", str(BUILD / "tests/libfaults.so"))
    made = Lab(tmp_path)
    yield made
    made.close()


@pytest.fixture
def ada(lab):
    lab.serve()
    return lab.user("ada")
