"""The manual against the program: its links, its options, and the tutorial's commands."""

import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from viewer_client import Viewer

TOP = Path(__file__).parents[2]
BUILD = Path(os.environ.get("ONCOSCALE_BUILD", "build")).resolve()
PAGES = [
    TOP / "README.md",
    TOP / "CONTRIBUTING.md",
    TOP / "models/README.md",
    *sorted(TOP.glob("docs/**/*.md")),
]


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
    assert [page for page in PAGES[1:] if str(page.relative_to(TOP)) not in PAGES[0].read_text()] == []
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


def run_commands(commands, folder):
    environment = os.environ | {"PATH": f"{BUILD}/bin:{os.environ['PATH']}"}
    subprocess.run(["bash", "-ec", commands], cwd=folder, env=environment, check=True)


def test_the_site_builds_with_search_and_the_docstrings():
    subprocess.run([TOP / "scripts/build-site"], check=True)
    assert (
        "Outlines, types and measures every nucleus" in (TOP / "build/site/docs/reference.html").read_text()
    )
    assert "Mann-Whitney" in (TOP / "build/site/search/search_index.json").read_text()


def test_the_citation_has_the_programs_version():
    version = subprocess.check_output([BUILD / "bin/oncoscale", "--version"], text=True).split()[1]
    assert f"\nversion: {version}\n" in (TOP / "CITATION.cff").read_text()


def test_the_tutorial_goes_from_slides_to_a_figure(tmp_path, monkeypatch):
    page = TOP / "docs/tutorial.md"
    monkeypatch.chdir(tmp_path)
    Path("cohort.csv").write_text(blocks(page, "csv")[0])
    for seed, name in enumerate("abcde"):
        run_commands(
            f"oncoscale synthesize {name}.tif --width 2400 --height 1800 --seed {seed} --varied", "."
        )
        os.renames(f"{name}.tif", f"slides/{name}.svs")
    counts = []
    for block in (each for each in blocks(page, "sh") if not each.startswith("sbatch")):
        if not block.startswith("oncoscale view"):
            run_commands(block, ".")
            continue
        region = {"rings": [[[800, 600], [1500, 600], [1500, 1200], [800, 1200]]], "class": "tumour"}
        with Viewer(BUILD / "bin/oncoscale", *block.split()[2:]) as viewer:
            for slide in range(5):
                viewer.json(f"{slide}/save", region)
                counts.append(viewer.json(f"{slide}/count", region))
    monkeypatch.setenv("MPLBACKEND", "agg")
    names = {}
    exec(blocks(page, "python")[0], names)
    colon = names["panels"][0].collections[1].get_offsets()[:, 1]
    pooled = [
        sum(each["counts"][1] for each in own) / sum(each["area_mm2"] for each in own)
        for own in (counts[:1], counts[1:3])
    ]
    assert list(colon) == pytest.approx(pooled, rel=1e-4) and min(pooled) > 0
    assert Path("figure.png").exists()
    assert "by the model cells (hash " in Path("cells/report.html").read_text()
    assert "bands of 250 µm" in Path("measured/report.html").read_text()


def test_the_guides_model_finds_the_tumour_on_a_new_slide(tmp_path):
    page = TOP / "docs/guides/tumour-model.md"
    (tmp_path / "outlined.csv").write_text(blocks(page, "csv")[0])
    (tmp_path / "regions").mkdir()
    ring = [[0, 0], [320, 0], [320, 384], [0, 384], [0, 0]]
    outline = {"type": "Feature", "geometry": {"type": "Polygon", "coordinates": [ring]}}
    outline["properties"] = {"objectType": "annotation", "classification": {"name": "Tumor"}}
    for seed, name in enumerate("abcd"):
        draw(tmp_path / f"slides/{name}.svs", seed, 320 * (name != "d"))
        (tmp_path / f"regions/{name}.geojson").write_text(json.dumps([outline]))
    draw(tmp_path / "new/e.tif", 9, 192)
    run_commands("".join(blocks(page, "sh")), tmp_path)
    (region,) = json.loads((tmp_path / "maps/e.regions.geojson").read_text())["features"]
    assert np.ptp(region["geometry"]["coordinates"][0], axis=0) == pytest.approx([192, 384], abs=1)


def test_the_guides_points_teach_types_and_leave_the_outlines_alone(tmp_path, monkeypatch):
    """The annotator calls the model's epithelial nuclei stromal, and its stromal ones epithelial."""
    monkeypatch.chdir(tmp_path)
    swapped = {"epithelial": "stromal", "stromal": "epithelial", "inflammatory": "inflammatory"}

    def nuclei(path):
        return np.genfromtxt(path, delimiter=",", names=True, dtype=None, encoding="utf-8")

    def feature(kind, coordinates, name=None):
        properties = {"objectType": "annotation"} | ({"classification": {"name": name}} if name else {})
        return {
            "type": "Feature",
            "geometry": {"type": kind, "coordinates": coordinates},
            "properties": properties,
        }

    for seed, slide in enumerate(("annotated/a", "annotated/b", "annotated/c", "held-out/d")):
        run_commands(f"oncoscale synthesize {seed}.tif --width 900 --height 700 --seed {seed} --varied", ".")
        os.renames(f"{seed}.tif", f"{slide}.tif")
        run_commands(f"oncoscale segment {slide}.tif -o cells", ".")
        found = nuclei(f"cells/{slide[-1]}.csv")
        marks = [
            feature("Point", [each["x"] + 0.5, each["y"] + 0.5], swapped[each["type"]]) for each in found
        ]
        field = feature("Polygon", [[[0, 0], [900, 0], [900, 700], [0, 700], [0, 0]]])
        Path(f"{slide}.geojson").write_text(json.dumps([field, *marks]))
    Path("cohort.csv").write_text("path\nheld-out/d.tif\n")

    commands = "".join(blocks(TOP / "docs/guides/own-stain.md", "sh"))
    run_commands(commands.replace("--from cells", "--from cells --epochs 20"), ".")
    before, after = (json.loads(Path(each, "metrics.json").read_text()) for each in ("before", "after"))
    assert after["type_f1"] > before["type_f1"] + 0.2 and after["f1"] > 0.9
    old, new = nuclei("cells/d.csv"), nuclei("cells-mine/d.csv")
    nearest = np.hypot(old["x"][:, None] - new["x"], old["y"][:, None] - new["y"]).argmin(axis=1)
    assert np.median(np.abs(np.log(new["area_um2"][nearest] / old["area_um2"]))) < 0.05


def test_the_guides_paired_study_finds_its_region(tmp_path):
    page, chance = TOP / "docs/guides/paired-methylation.md", np.random.default_rng(0)
    (tmp_path / "sheet.csv").write_text(blocks(page, "csv")[0])
    (tmp_path / "promoters.bed").write_text("chr1\t10000\t10800\tplanted\nchr1\t30000\t30800\tquiet\n")
    at = 1 + 20 * np.arange(3000)
    for row in blocks(page, "csv")[0].splitlines()[1:]:
        hits = chance.binomial(20, 0.3 + 0.4 * ("tumour" in row) * (at > 10_000) * (at < 10_800))
        np.savetxt(
            tmp_path / row.split(",")[0], np.c_[at, at, 5 * hits, hits, 20 - hits], "chr1" + "\t%d" * 5
        )
    run_commands("".join(blocks(page, "sh")), tmp_path)
    for folder in ("dmrs", "promoters"):
        (found,) = (tmp_path / folder / "dmrs.bed").read_text().splitlines()
        assert [int(each) for each in found.split()[1:3]] == pytest.approx([10_000, 10_800], abs=50)
    assert "compared within each patient (4 pairs)" in (tmp_path / "dmrs/report.html").read_text()
