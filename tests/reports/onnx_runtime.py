"""Holds a model for reports against the ONNX checker and ONNX Runtime: onnx_runtime.py PROGRAM."""

import csv
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

with tempfile.TemporaryDirectory() as temporary:
    top = Path(temporary)
    random = np.random.default_rng(0)
    texts = [[f"w{word + row % 3}" for word in random.integers(0, 20, 1 + row % 17)] for row in range(90)]
    rows = "".join(f"{'abc'[row % 3]},{' '.join(text)}\n" for row, text in enumerate(texts))
    (top / "a.csv").write_text("label,text\n" + rows)
    for command in (
        "train reports a.csv -o model --embedding 9 --filters 7 --epochs 30 --min-reports 12",
        "classify model/model.onnx a.csv -o out",
    ):
        subprocess.run([sys.argv[1], *command.split(), "--quiet"], check=True, cwd=top)

    model = onnx.load(top / "model/model.onnx")
    onnx.checker.check_model(model, full_check=True)
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    numbers = {token: number for number, token in enumerate(json.loads(metadata["vocabulary"]))}
    labels = json.loads(metadata["labels"])
    session = onnxruntime.InferenceSession(top / "model/model.onnx")
    with (top / "out/predictions.csv").open() as file:
        ours = list(csv.DictReader(file))
    assert np.ptp([float(row["p_1"]) for row in ours]) > 0.01
    for text, row in zip(texts, ours, strict=True):
        tokens = [numbers.get(word, 1) for word in text] + [0] * (5 - len(text))
        theirs = session.run(None, {"tokens": np.array([tokens])})[0][0]
        for place in "123":
            assert abs(theirs[labels.index(row[f"site_{place}"])] - float(row[f"p_{place}"])) < 1e-4, row
