"""The manual against the program: its links, its options, and the tutorial's commands."""

import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

TOP = Path(__file__).parents[2]
BUILD = Path(os.environ.get("ONCOSCALE_BUILD", "build")).resolve()
PAGES = [TOP / "README.md", TOP / "CONTRIBUTING.md", TOP / "models/README.md", *sorted(TOP.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], (
                path
            )


def test_every_page_is_listed_and_every_option_in_an_example_exists():
    assert all(f"docs/{page.name}" in PAGES[0].read_text() for page in TOP.glob("docs/*.md"))
    examples = [line for page in PAGES for block in blocks(page, "sh") for line in block.splitlines()]
    commands = [
        found for line in examples if (found := re.search(r"oncoscale ((?:train )?[a-z]+)\b([^#]*)", line))
    ]
    assert len(commands) > 30
    for found in commands:
        usage = subprocess.check_output([BUILD / "bin/oncoscale", *found[1].split(), "--help"], text=True)
        assert set(re.findall(r"--[\w-]+", found[2])) <= set(re.findall(r"--[\w-]+", usage)), found[0]


def draw(path, seed, tumour_width):
    """At one micron a pixel: pink tissue, whose left part is purple."""
    pixels = np.full((384, 512, 3), (220, 140, 190))
    pixels[:, :tumour_width] = (120, 60, 150)
    pixels += np.random.default_rng(seed).integers(-25, 25, (96, 128, 1)).repeat(4, 0).repeat(4, 1)
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(pixels.astype(np.uint8)).save(path, "TIFF", resolution=1e4, resolution_unit=3)


def test_the_tutorial_finds_the_tumour_on_a_new_slide(tmp_path):
    page = TOP / "docs/tutorial.md"
    (tmp_path / "cohort.csv").write_text(blocks(page, "csv")[0])
    (tmp_path / "outlines").mkdir()
    ring = [[0, 0], [320, 0], [320, 384], [0, 384], [0, 0]]
    outline = {"type": "Feature", "geometry": {"type": "Polygon", "coordinates": [ring]}}
    outline["properties"] = {"objectType": "annotation", "classification": {"name": "Tumor"}}
    for seed, name in enumerate("abcd"):
        draw(tmp_path / f"slides/{name}.svs", seed, 320 * (name != "d"))
        (tmp_path / f"outlines/{name}.geojson").write_text(json.dumps([outline]))
    draw(tmp_path / "new/e.tif", 9, 192)

    environment = os.environ | {"PATH": f"{BUILD}/bin:{os.environ['PATH']}"}
    subprocess.run(["bash", "-ec", "".join(blocks(page, "sh"))], cwd=tmp_path, env=environment, check=True)
    (region,) = json.loads((tmp_path / "maps/e.regions.geojson").read_text())["features"]
    assert np.ptp(region["geometry"]["coordinates"][0], axis=0) == pytest.approx([192, 384], abs=1)
    assert json.loads((tmp_path / "nuclei/e.geojson").read_text())["type"] == "FeatureCollection"
