"""Times the cuda back end beside PyTorch, on the first GPU.

  gpu.py PROGRAM

PROGRAM is gpu_benchmark. PyTorch gets the same layers, run densely, in half precision and channels last, with
cuDNN's autotuner and the best of three batch sizes. Like ours, it has several streams, takes bytes from
pinned memory, and gives back peaks or, for LeNet, the map.
"""

import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import torch
from torch import nn

SECONDS, STREAMS = 1.5, 3


def compact() -> nn.Module:
    layers: list[nn.Module] = [nn.Conv2d(3, 16, 4, 2), nn.ReLU(inplace=True)]
    for dilation in (1, 2, 4, 1):
        layers += [nn.Conv2d(16, 16, 3, dilation=dilation), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers, nn.Conv2d(16, 1, 1), nn.Sigmoid())


def lenet() -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(3, 20, 5),
        nn.MaxPool2d(2, 1),
        nn.Conv2d(20, 50, 5, dilation=2),
        nn.MaxPool2d(2, 1, dilation=2),
        nn.Conv2d(50, 500, 2, dilation=4),
        nn.ReLU(inplace=True),
        nn.Conv2d(500, 2, 1),
        nn.Softmax(1),
    )


def make_step(name: str, side: int, batch: int, device: str = "cuda") -> Callable[[], object]:
    network, halo = (compact(), 46) if name == "nuclei" else (lenet(), 19)
    network = network.to(device, torch.half, memory_format=torch.channels_last).requires_grad_(False)
    taps = torch.tensor([1, 2, 1], device=device, dtype=torch.half) / 4
    blur = torch.outer(taps, taps)[None, None]
    pinned = device == "cuda"
    rgb = torch.randint(256, (batch, side + halo, side + halo, 3), dtype=torch.uint8, pin_memory=pinned)
    maps = torch.empty((batch, side, side), dtype=torch.half, pin_memory=pinned)

    def step() -> object:
        heat = network(rgb.to(device, non_blocking=True).permute(0, 3, 1, 2).half() / 255)
        if name == "lenet":
            return maps.copy_(heat[:, 1])
        heat = nn.functional.conv2d(heat, blur)
        # Untrained weights would find peaks everywhere, so the threshold lets none through.
        return ((heat == nn.functional.max_pool2d(heat, 5, 1, 2)) & (heat > 1)).nonzero().cpu()

    return step


def pytorch_rate(name: str, side: int, batch: int) -> float:
    """In pixels a second."""
    warm = threading.Barrier(STREAMS, timeout=300)

    def steps_a_second(_: int) -> float:
        with torch.cuda.stream(torch.cuda.Stream()):
            step = make_step(name, side, batch)
            for _ in range(3):
                step()
            warm.wait()
            steps, began = 0, time.perf_counter()
            while time.perf_counter() - began < SECONDS:
                step()
                steps += 1
            return steps / (time.perf_counter() - began)

    with ThreadPoolExecutor(STREAMS) as pool:
        return sum(pool.map(steps_a_second, range(STREAMS))) * batch * side * side


def main() -> None:
    torch.backends.cudnn.benchmark = True
    lines = subprocess.run(sys.argv[1:], check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    print(f"{'network':10}{'tile':>6}  {'way':12}{'Gpx/s':>9}{'PyTorch':>9}{'ratio':>7}")
    peers: dict[tuple[str, str], float] = {}
    for name, side, way, rate in map(str.split, lines):
        if (name, side) not in peers:
            peers[name, side] = max(pytorch_rate(name, int(side), batch) for batch in (1, 4, 8))
        ours, peer = float(rate), peers[name, side]
        print(f"{name:10}{side:>6}  {way:12}{ours / 1e9:9.3f}{peer / 1e9:9.3f}{ours / peer:7.2f}")


if __name__ == "__main__":
    main()
