"""What a skilled user would write instead: OpenSlide + ONNX Runtime + OpenCV, one process a core.

  baseline_detect.py SLIDE OUT.csv [--processes N]

Runs models/nuclei.onnx densely over the tissue of a 0.5 or 0.25 mpp slide. This is the
speed baseline for detection.
"""

import argparse
import multiprocessing
import os
from pathlib import Path

import cv2
import numpy as np
import onnx
import onnxruntime
import openslide

MODEL = Path(__file__).resolve().parent.parent / "models/nuclei.onnx"
BLOCK, HALO = 512, 23  # halo: 17 px for the network, 6 for smoothing and peaks
THRESHOLD = next(float(entry.value) for entry in onnx.load(MODEL).metadata_props if entry.key == "threshold")

# Of each worker process
slide: openslide.OpenSlide
session: onnxruntime.InferenceSession
scale: int


def dense_model() -> bytes:
    """The patch classifier has only convolutions, so it runs on any size once Flatten is gone."""
    model = onnx.load(MODEL)
    flatten = next(node for node in model.graph.node if node.op_type == "Flatten")
    flatten.CopyFrom(onnx.helper.make_node("Identity", flatten.input, flatten.output))
    for value in (model.graph.input[0], model.graph.output[0]):
        value.type.tensor_type.ClearField("shape")
    return bytes(model.SerializeToString())


def start_worker(path: str) -> None:
    global slide, session, scale
    cv2.setNumThreads(1)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(dense_model(), options, providers=["CPUExecutionProvider"])
    slide = openslide.OpenSlide(path)
    scale = round(0.5 / float(slide.properties["openslide.mpp-x"]))


def detect(corner: np.ndarray) -> np.ndarray:
    side = BLOCK + 2 * HALO
    region = slide.read_region([int(v) for v in (corner - HALO) * scale], 0, (side * scale,) * 2)
    pixels = np.asarray(region.reduce(scale))[..., :3].transpose(2, 0, 1)[None]
    heat = session.run(None, {session.get_inputs()[0].name: pixels * np.float32(1 / 255)})[0][0, 0]
    heat = cv2.GaussianBlur(heat, (3, 3), 0)
    peaks = (heat == cv2.dilate(heat, np.ones((5, 5), np.uint8))) & (heat > THRESHOLD)
    return (np.argwhere(peaks[3:-3, 3:-3])[:, ::-1] * 2 + 1 + corner) * scale - 0.5


def tissue_blocks(path: str) -> np.ndarray:
    whole = openslide.OpenSlide(path)
    step = BLOCK * round(0.5 / float(whole.properties["openslide.mpp-x"]))
    level = whole.level_count - 1
    small = np.asarray(whole.read_region((0, 0), level, whole.level_dimensions[level]))[..., :3]
    stained = np.argwhere(cv2.cvtColor(small, cv2.COLOR_RGB2HSV)[..., 1] > 20)[:, ::-1]
    return np.unique((stained * whole.level_downsamples[level] // step).astype(int), axis=0) * BLOCK


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("slide")
    parser.add_argument("out")
    parser.add_argument("--processes", type=int, default=len(os.sched_getaffinity(0)))
    args = parser.parse_args()
    with multiprocessing.Pool(args.processes, start_worker, (args.slide,)) as pool:
        nuclei = np.concatenate(pool.map(detect, tissue_blocks(args.slide), 4))
    np.savetxt(args.out, nuclei, "%.1f", ",", header="x,y", comments="")
    print(f"{len(nuclei)} nuclei")
