"""The viewer's server: who may use it, what it answers, and what it writes."""

import gzip
import io
import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import openslide
import pandas
import pytest
from conftest import ODD_NAME, OFFSET
from encoders import run
from PIL import Image

ODD, PLAIN = 0, 1
TRIANGLE = [[900, 700], [2100, 1000], [1500, 2500]]


def shades(viewer, path):
    return np.frombuffer(gzip.decompress(viewer.request(f"api/{path}")[1]), np.uint8).reshape(256, 256, 2)


def test_only_the_token_and_the_own_host_and_origin_are_served(study, view):
    viewer, other = view(study / "cells"), view(study / "cells")
    assert viewer.address.hostname == "127.0.0.1" and len(viewer.address.path) == 34
    assert (
        viewer.request("")[0]
        == viewer.request("api/cohort", Origin=f"http://{viewer.address.netloc}")[0]
        == 200
    )
    assert viewer.request("api/cohort", Host="localhost:9")[0] == 200  # through a tunnel
    for path in ("/", "/api/cohort", "/app.js", viewer.address.path[:-2] + "/", other.address.path):
        assert viewer.request(path)[0] == 403
    assert viewer.request("api/cohort", Host="example.org")[0] == 421
    assert (
        viewer.request("api/0/save", {"rings": [TRIANGLE], "class": "a"}, Origin="http://127.0.0.1:9")[0]
        == 403
    )


@pytest.mark.parametrize(
    "path, body, status",
    [
        ("../cells/run.json", None, 404),
        ("api/plain/about", None, 400),
        ("api/2/about", None, 400),
        ("api/0/../1/about", None, 404),
        ("api/0/pixels?z=1", None, 400),
        ("api/0/pixels?z=-99", None, 400),
        ("api/0/marks?z=-9", None, 400),
        ("api/0/marks?by=rays", None, 422),
        ("api/0/heat", None, 404),
        ("api/0/save", None, 404),
        ("api/0/count", {"rings": [TRIANGLE[:2]]}, 400),
        ("api/0/count", {"rings": [[[0, 0], [1e300, 0], [0, 1]]]}, 422),
        ("api/0/count", {"rings": "x"}, 400),
        ("api/0/save", {"rings": [TRIANGLE], "class": " "}, 400),
    ],
)
def test_a_wrong_request_is_refused(study, view, path, body, status):
    assert view(study / "cells").request(path, body)[0] == status


def test_squares_hold_the_slides_pixels_and_the_files_values(study, view):
    viewer = view(study / "cells", study / "maps", study / "hits")
    assert [each["title"] for each in viewer.json("cohort")["slides"]] == [ODD_NAME, "plain"]
    whole = (
        openslide.OpenSlide(study / "slides/plain.svs").read_region((0, 0), 0, (2048, 2048)).convert("RGB")
    )
    for query, wanted in (
        ("z=0&x=2&y=1", whole.crop((1024, 512, 1536, 1024))),
        ("z=-2&x=0&y=0", whole.reduce(4)),
    ):
        square = Image.open(io.BytesIO(viewer.request(f"api/{PLAIN}/pixels?{query}")[1]))
        assert np.abs(np.asarray(square, int) - wanted).mean() < 7

    tiles = pandas.read_csv(study / "maps/plain.tiles.csv")
    heat, wanted = shades(viewer, f"{PLAIN}/heat?z=-3&class=1"), np.zeros((4096, 4096, 2))
    for x, y, width, height, *probabilities in tiles.itertuples(False):
        wanted[y : y + height, x : x + width] = 255 * probabilities[1], 255
    np.testing.assert_allclose(heat, wanted[8::16, 8::16], atol=0.51)

    table = pandas.read_csv(study / "cells/plain.csv")
    kept = table[(table.score >= 0.65) & (table["type"] != "stromal")]
    counts = np.histogram2d(kept.y + 0.5, kept.x + 0.5, [np.arange(0, 65 * 65, 65)] * 2)[0]
    density = shades(viewer, f"{PLAIN}/density?z=-3&threshold=0.65&hidden=4")[..., 1]
    cells = np.minimum((np.arange(256) * 16 + 8) // 65, 63)
    wanted = 255 * np.sqrt(np.minimum(1, counts[np.ix_(cells, cells)] / (65 * 0.499e-3) ** 2 / 12_000))
    assert (
        density.max() > 100 and (np.abs(density - wanted) > 1).mean() < 0.001
    )  # the table's scores are rounded


@pytest.mark.parametrize("slide, name", [(PLAIN, "plain"), (ODD, ODD_NAME)])
def test_a_drawn_region_is_counted_as_measure_counts_its_file(study, view, tmp_path, slide, name):
    viewer = view(study / "cells")
    assert not (tmp_path / "regions").exists()
    (saved,) = viewer.json(f"{slide}/save", {"rings": [TRIANGLE], "class": "tumour"})
    assert saved["rings"] == [[*TRIANGLE, TRIANGLE[0]]]
    (feature,) = json.loads((tmp_path / f"regions/{name}.geojson").read_text())["features"]
    assert feature["geometry"]["coordinates"][0][0] == list(
        np.subtract(TRIANGLE[0], OFFSET if slide == ODD else 0)
    )

    run(f"measure {study}/cells --regions {tmp_path}/regions -o {tmp_path}/measured")
    rows = pandas.read_csv(tmp_path / "measured/measurements.csv").query(
        "region == 'tumour' and type != 'all'"
    )
    counted = viewer.json(f"{slide}/count", {"rings": [TRIANGLE]})
    assert counted["counts"] == list(rows["count"]) and sum(counted["counts"]) > 100
    assert counted["area_mm2"] == pytest.approx(rows.area_mm2.iloc[0], rel=1e-5)

    run(f"tile {study}/slides --labels {tmp_path}/regions --mpp 0.499 -o {tmp_path}/store")
    with h5py.File(tmp_path / "store/index.h5") as index:
        assert set(index["slide"][:][index["label"][:] == 1]) == {slide}


def test_saving_keeps_what_others_drew_and_never_replaces_what_it_cannot_read(study, view, tmp_path):
    theirs = {
        "type": "Feature",
        "geometry": {"type": "Polygon", "coordinates": [TRIANGLE]},
        "properties": {"é": 1.5},
    }
    file = tmp_path / "mine/Plain.geojson"
    file.parent.mkdir()
    file.write_text(json.dumps([theirs]))
    viewer = view(study / "cells", "--regions", "mine")
    first, second = viewer.json(f"{PLAIN}/save", {"rings": [TRIANGLE[::-1]], "class": '"</b>'})
    assert (
        second["class"] == '"</b>'
        and "not drawn in the viewer" in viewer.json(f"{PLAIN}/remove", first)["error"]
    )
    assert viewer.json(f"{PLAIN}/remove", second) == [first]
    assert json.loads(file.read_text())["features"] == [theirs]
    file.write_text('{"features": [')
    assert "left as it is" in viewer.json(f"{PLAIN}/save", second)["error"]
    assert file.read_text() == '{"features": ['
    assert "never changes" in run(f"view {study}/cells --regions {study}/maps", 2)


def test_a_moved_slide_gets_a_message_and_is_found_with_slides(study, view, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(study / "slides", "first")
    run("detect first/plain.svs -o out")
    before = {file: file.read_bytes() for file in Path("out").rglob("*") if file.is_file()}
    Path("first").rename("second")
    about = view("out").json("0/about")
    assert "no longer at first/plain.svs" in about["problems"][0] and "--slides" in about["problems"][0]
    assert about["nuclei"]["count"] > 100 and "scanned" not in about
    assert view("out", "--slides", "second").json("0/about")["problems"] == []
    Path("third").mkdir()
    run("synthesize third/plain.tif --width 600 --height 600")
    assert "it has 600 x 600 pixels" in view("out", "--slides", "third").json("0/about")["problems"][0]
    run("detect third -o other")
    assert (
        "another slide here"
        in view("out", "other").json("1/save", {"rings": [TRIANGLE], "class": "a"})["error"]
    )
    assert before == {file: file.read_bytes() for file in Path("out").rglob("*") if file.is_file()}


def test_stores_bare_slides_single_files_and_damaged_results(study, view, tmp_path):
    run(f"tile {study}/slides/plain.svs -o {tmp_path}/store")
    run(f"detect {tmp_path}/store -o {tmp_path}/out")
    for results in ("out", "store", "out/plain.cells.h5", study / "slides/plain.svs"):
        viewer = view(results)
        assert viewer.json("0/about")["problems"] == []
        assert viewer.request("api/0/pixels?z=-1&x=1&y=1")[0] == viewer.request("api/0/thumbnail")[0] == 200
    titles = [each["title"] for each in view(study / "cells", "out").json("cohort")["slides"]]
    assert titles == [ODD_NAME, "plain", "plain (out)"]
    (tmp_path / "out/plain.cells.h5").write_bytes(b"cut short")
    about = view("out").json("0/about")
    assert "plain.cells.h5" in about["problems"][0] and "scanned" in about
    assert "no such file" in run("view nowhere", 2)
