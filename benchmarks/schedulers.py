"""Compares the four schedulers of `oncoscale tile` on 50 slides from a rate-limited loopback server.

  schedulers.py FOLDER [--rounds 5]

FOLDER holds bN.svs, from make_slide.py, for each number of blocks in SLIDES_BY_BLOCKS. Two ranks of one
thread re-encode every tile. It prints a table for each of two links, and draws the last round of the first in
FOLDER/schedulers.svg.

No schedule can beat the longer of two times: that for the bytes to cross the link, and that for the two cores
to do the tiling. The second is the processor time of the same job on local files, measured in each round.
"""

import random
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from harness import Run, oncoscale, print_medians, start

SCHEDULERS = ("dynamic", "round-robin", "greedy", "pipelined")
SLIDES_BY_BLOCKS = {8: 14, 12: 11, 16: 8, 24: 6, 32: 5, 40: 3, 48: 2, 64: 1}
# How long the transfer takes beside the tiling. The first is as the paper found it.
LINKS = {"faster link": 0.6, "slower link": 1.5}
OPTIONS = ("--no-mask", "--quality", 90)
RANKS, PIECE = 2, 1 << 18


class Server(ThreadingHTTPServer):
    """All connections share one rate, and idle time earns no credit."""

    request_queue_size = 128

    def __init__(self, folder: Path) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.folder, self.rate, self.free_at, self.lock = folder, 1.0, 0.0, threading.Lock()

    def wait_for_link(self, count: int) -> None:
        with self.lock:
            # A millisecond's grace, or the time that a thread takes to wake would be lost to the link.
            done = self.free_at = max(self.free_at, time.perf_counter() - 1e-3) + count / self.rate
        time.sleep(max(0, done - time.perf_counter()))


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def do_GET(self) -> None:
        path = self.server.folder / Path(self.path).name
        size = path.stat().st_size
        probe = self.headers.get("Range") == "bytes=0-0"
        length = 1 if probe else size
        self.send_response(206 if probe else 200)
        self.send_header("Content-Length", str(length))
        if probe:
            self.send_header("Content-Range", f"bytes 0-0/{size}")
        self.end_headers()
        with open(path, "rb") as file:
            for offset in range(0, length, PIECE):
                self.server.wait_for_link(count := min(PIECE, length - offset))
                self.connection.sendfile(file, offset, count)

    def log_message(self, *_: object) -> None:
        pass


def draw(runs: dict[str, Run], bound: float, path: Path) -> None:
    left, width, row = 170, 660, 16
    span = max(run.seconds for run in runs.values())
    shapes, y = [], 8
    for name, run in runs.items():
        shapes.append(f'<text x="4" y="{y + 12}" font-weight="bold">{name}: {run.seconds:.1f} s</text>')
        y += row + 4
        tracks: list[dict[str, Any]] = run.record["timeline"]
        for track in tracks:
            shapes.append(f'<text x="14" y="{y + 11}">rank {track["rank"]}, {track["kind"]}</text>')
            colour = "#e08a1e" if track["kind"] == "transfer" else "#6b3fa0"
            for i, (_, begin, end) in enumerate(track["bars"]):
                place = f'x="{left + width * begin / span:.1f}" width="{width * (end - begin) / span:.1f}"'
                shade = ' opacity=".6"' if i % 2 else ""
                shapes.append(f'<rect {place} y="{y}" height="{row - 3}" fill="{colour}"{shade}/>')
            y += row
        y += 10
    x = left + width * bound / span
    shapes.append(f'<path d="M{x:.1f} 8V{y}" stroke="#000" stroke-dasharray="4"/>')
    shapes.append(f'<text x="{x:.1f}" y="{y + 14}" text-anchor="middle">lower bound: {bound:.1f} s</text>')
    size = f'width="{left + width + 10}" height="{y + 24}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    path.write_text("\n".join([head, f'<rect {size} fill="#fff"/>', *shapes, "</svg>\n"]))


def one_round(server: Server, urls: Path, out: Path, picture: Path) -> dict[str, float]:
    local = oncoscale(out, RANKS, "tile", server.folder, *OPTIONS)
    tiling = sum(local.stage(name, "cpu") for name in local.record["stages"]) / RANKS
    total = sum(path.stat().st_size for path in server.folder.iterdir())
    figures = {"all slides, MB": total / 1e6}
    for link, share in LINKS.items():
        server.rate = total / (share * tiling)
        bound = max(tiling, total / server.rate)
        runs = {
            name: oncoscale(out, RANKS, "tile", urls, *OPTIONS, "--scheduler", name) for name in SCHEDULERS
        }
        figures |= {f"{link}, MB/s": server.rate / 1e6, f"{link}, lower bound, s": bound}
        figures |= {f"{link}, {name}, s": run.seconds for name, run in runs.items()}
        figures |= {f"{link}, {name}, % over": 100 * (run.seconds / bound - 1) for name, run in runs.items()}
        if share < 1:
            draw(runs, bound, picture)
    return figures


def main() -> None:
    args = start(__doc__)
    sizes = [blocks for blocks, count in SLIDES_BY_BLOCKS.items() for _ in range(count)]
    random.Random(0).shuffle(sizes)
    with tempfile.TemporaryDirectory(dir=args.folder) as name:
        scratch = Path(name)
        server = Server(scratch / "served")
        server.folder.mkdir()
        for i, blocks in enumerate(sizes):
            (server.folder / f"{i:02}.svs").hardlink_to(args.folder / f"b{blocks}.svs")
        urls = scratch / "urls.txt"
        urls.write_text(
            "".join(f"http://127.0.0.1:{server.server_port}/{i:02}.svs\n" for i in range(len(sizes)))
        )
        threading.Thread(target=server.serve_forever, daemon=True).start()
        picture = args.folder / "schedulers.svg"
        print_medians([one_round(server, urls, scratch / "out", picture) for _ in range(args.rounds)])


if __name__ == "__main__":
    main()
