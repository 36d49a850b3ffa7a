"""Times the paper's LeNet, run densely on one thread, beside ONNX Runtime in fp32.

  lenet.py [--rounds 5]

In each round, ONNX Runtime has its best of three tiles of 512 pixels, and we our mean.
"""

import time

import numpy as np
import onnx
import onnxruntime
from harness import HERE, micro_benchmarks, print_medians, start

TILE, PATCH = 512, 20


def dense_model() -> bytes:
    """With the strides taken out, and the taps of later layers spread apart."""
    model = onnx.load(HERE.parent / "models/lenet.onnx")
    pitch = 1
    for node in model.graph.node:
        if node.op_type == "Flatten":
            node.CopyFrom(onnx.helper.make_node("Identity", node.input, node.output))
        for strides in [each for each in node.attribute if each.name == "strides"]:
            node.attribute.append(onnx.helper.make_attribute("dilations", [pitch] * 2))
            pitch *= strides.ints[0]
            strides.ints[:] = [1, 1]
    for value in (model.graph.input[0], model.graph.output[0]):
        value.type.tensor_type.ClearField("shape")
    return bytes(model.SerializeToString())


def one_round(session: onnxruntime.InferenceSession) -> dict[str, float]:
    pixels = np.random.default_rng(0).random((1, 3, TILE + PATCH - 1, TILE + PATCH - 1), np.float32)
    seconds = []
    for _ in range(3):
        began = time.perf_counter()
        heat = session.run(None, {"patch": pixels})[0]
        seconds.append(time.perf_counter() - began)
    assert heat.shape == (1, 2, TILE, TILE)
    peer = TILE * TILE / min(seconds)
    ours = micro_benchmarks("sparse_kernels/lenet_(fp32|int8)$")
    figures = {"ONNX Runtime, Mpx/s": peer / 1e6}
    for precision in ("fp32", "int8"):
        rate = ours[f"sparse_kernels/lenet_{precision}"]
        figures |= {f"{precision}, Mpx/s": rate / 1e6, f"{precision} / ONNX Runtime": rate / peer}
    return figures


def main() -> None:
    args = start(__doc__, folder=False)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(dense_model(), options, providers=["CPUExecutionProvider"])
    print_medians([one_round(session) for _ in range(args.rounds)])


if __name__ == "__main__":
    main()
