import random
import shutil

import pytest
from PIL import Image
from queues import PROGRAM, private_slurm, run, stand_in_for_pbs


@pytest.fixture(scope="session")
def examples(tmp_path_factory):
    """What the example in each job script names."""
    folder = tmp_path_factory.mktemp("examples")
    rng = random.Random(0)
    for name in ("slides", "test-data", "model"):
        (folder / name).mkdir()
    for seed, name in enumerate(("slides/a.tif", "slides/b b.tif", "test-data/c.tif")):
        run(PROGRAM, "synthesize", name, "--width", 1024, "--height", 768, "--seed", seed, cwd=folder)
    Image.open(folder / "slides/a.tif").crop((400, 300, 500, 400)).save(folder / "gland.png")
    (folder / "manifest.csv").write_text("path\nslides/a.tif\n")
    for label, colour in (("normal", 200), ("tumour", 90)):
        (folder / "patches" / label).mkdir(parents=True)
        for number in range(160):
            pixels = bytes(colour + rng.randrange(50) for _ in range(3 * 16 * 16))
            Image.frombytes("RGB", (16, 16), pixels).save(folder / f"patches/{label}/{label}{number}.png")
    sheet = ["file,group"]
    for number, group in enumerate(("case", "case", "control", "control")):
        counts = ((101 + 20 * site, rng.randint(5, 15)) for site in range(500))
        (folder / f"{number}.cov").write_text(
            "".join(f"chr1\t{at}\t{at}\t{5 * n}\t{n}\t{20 - n}\n" for at, n in counts)
        )
        sheet.append(f"{number}.cov,{group}")
    (folder / "sheet.csv").write_text("\n".join(sheet))
    return folder


@pytest.fixture
def work(examples, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(examples, tmp_path / "work"))


@pytest.fixture(scope="module")
def slurm(tmp_path_factory):
    with private_slurm(tmp_path_factory.mktemp("slurm")):
        yield


@pytest.fixture
def pbs(tmp_path, monkeypatch):
    stand_in_for_pbs(tmp_path / "pbs", monkeypatch)
    return tmp_path / "pbs"
