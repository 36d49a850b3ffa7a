"""models/export_encoder.py on real models.

They come from huggingface.co, and PyTorch from ONCOSCALE_TEST_EXPORT.
"""

import json
import os
import re
import subprocess
from pathlib import Path

import h5py
import numpy as np
import onnx
import pytest
from encoders import TOP, in_python, read_features, run, tiles_at

PYTHON = TOP / "build/export-venv/bin/python"
IMAGENET = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])

pytestmark = pytest.mark.skipif(not os.environ.get("ONCOSCALE_TEST_EXPORT"), reason="it needs PyTorch")


def export(*words):
    return subprocess.run([PYTHON, TOP / "models/export_encoder.py", *words], capture_output=True, text=True)


def download(name):
    """Into a folder. It skips where the hub cannot be reached."""
    fetch = f"import huggingface_hub as hub; hub.hf_hub_download('{name}', '%s', local_dir='folder');"
    code = fetch % "config.json" + fetch % "model.safetensors"
    if subprocess.run([PYTHON, "-c", code], capture_output=True).returncode != 0:
        pytest.skip(f"{name} cannot be downloaded")


@pytest.mark.parametrize(
    "name, by_name, count",
    [
        ("timm/resnet18.a1_in1k", True, 512),
        ("timm/resnet18.a1_in1k", False, 512),
        ("facebook/dinov2-small", True, 384),
    ],
)
def test_an_exported_model_needs_no_options(name, by_name, count):
    download(name)
    done = export(name if by_name else "folder", "e.onnx", "--mpp", "0.5")
    assert done.returncode == 0, done.stderr
    assert os.fsencode(TOP) not in Path("e.onnx").read_bytes()
    metadata = {entry.key: entry.value for entry in onnx.load("e.onnx").metadata_props}
    assert (metadata["mpp"], metadata["mean"]) == ("0.5", "0.485,0.456,0.406")

    assert "warning" not in run("embed a.tif -o out --model e.onnx")
    assert json.loads(Path("out/run.json").read_text())["settings"]["size"] == [224, 224]
    features, coords = read_features("out/features/a.h5")
    assert features.shape[1] == count and len(features) > 4
    wanted = in_python("e.onnx", tiles_at("a.tif", coords, 224), *IMAGENET)
    np.testing.assert_allclose(features, wanted if wanted.ndim == 2 else wanted[:, 0], atol=1e-3)


def test_the_guide_ends_with_the_files_that_clam_loads():
    download("facebook/dinov2-small")
    page = (TOP / "docs/guides/clam.md").read_text()
    os.renames("a.tif", "slides/a.tif")
    assert (
        export(*re.search(r"^models/export_encoder.py (.*)", page, re.MULTILINE)[1].split()).returncode == 0
    )
    run(re.search(r"^oncoscale (.*)", page, re.MULTILINE)[1])
    borrow_h5py = f"import sys; sys.path.append({str(Path(h5py.__file__).parents[1])!r})\n"
    script = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    load = "import numpy; numpy.save('loaded.npy', torch.load('embeddings/pt_files/a.pt').numpy())"
    subprocess.run([PYTHON, "-c", borrow_h5py + script + load], check=True)
    features, _ = read_features("embeddings/features/a.h5")
    assert features.dtype == np.float32 and f"which is {features.shape[1]}" in page
    np.testing.assert_array_equal(np.load("loaded.npy"), features)


def test_a_folder_with_no_model_is_refused():
    done = export(".", "e.onnx")
    assert done.returncode == 1 and "is not a model's folder" in done.stderr
