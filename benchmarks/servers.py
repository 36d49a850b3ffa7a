"""How many workers a parameter server can feed, SIMULATED, from the costs of a real downpour run.

FOLDER holds a folder of patches for each class. The model follows training/downpour: a worker sends each
server its slice and waits for all of them. A server takes one gradient at a time, and drops any too stale.
"""

import heapq
import random
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from harness import oncoscale, print_medians, start

LINK = 12.5e9  # bytes a second, assumed: 100 Gb/s
MESSAGES = 20e-6  # seconds for an exchange's four, assumed
STEPS_EACH = 60


@dataclass
class Costs:
    gradient: float  # seconds of a worker
    update: float  # seconds of one server, for all parameters
    parameter_bytes: int


def measure(patches: Path) -> Costs:
    with tempfile.TemporaryDirectory() as place:
        out = Path(place) / "out"
        options = ("--mpp", 0.97, "--patch", 48, "--epochs", 1, "--strategy", "downpour")
        run = oncoscale(out, 2, "train", "tissue", patches, *options)
        steps = run.record["training"]["steps"]
        server, worker = (rank["stages"] for rank in run.record["ranks"])
        busy = sum(worker[name]["cpu_seconds"] for name in worker if name != "wait")
        return Costs(
            busy / steps, server["update"]["cpu_seconds"] / steps, (out / "model.onnx").stat().st_size
        )


def efficiency(costs: Costs, workers: int, servers: int, seed: int) -> float:
    """Gradients applied, over those that the workers could have made. One in twenty is a straggler."""
    rng = random.Random(seed)
    paces = [costs.gradient / (rng.uniform(0.25, 0.5) if rng.random() < 0.05 else 1) for _ in range(workers)]
    # Slices are equal, so every server sees the same queue.
    service = (costs.update + 2 * costs.parameter_bytes / LINK) / servers + MESSAGES
    pushes = [(pace * rng.uniform(0.9, 1.1), pace, 0) for pace in paces]
    heapq.heapify(pushes)
    free, steps = 0.0, 0
    while steps < STEPS_EACH * workers:
        arrival, pace, version = heapq.heappop(pushes)
        free = max(free, arrival) + service
        steps += steps - version <= max(4, 2 * workers)
        heapq.heappush(pushes, (free + pace * rng.uniform(0.9, 1.1), pace, steps))
    return steps / (free * sum(1 / pace for pace in paces))


if __name__ == "__main__":
    given = start(__doc__)
    measured = measure(given.folder)
    print(measured)
    kinds = {"one core": measured, "30 times as fast": replace(measured, gradient=measured.gradient / 30)}
    print_medians(
        [
            {
                f"{name}: {workers} workers, {servers} servers, %": 100
                * efficiency(costs, workers, servers, seed)
                for name, costs in kinds.items()
                for servers in (1, 16)
                for workers in (4, 16, 64, 256, 1024)
            }
            for seed in range(given.rounds)
        ]
    )
