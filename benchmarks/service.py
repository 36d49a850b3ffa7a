"""The web service on loopback: what its scheduler adds, two daemons against one, and a thousand jobs.

FOLDER holds a study, as case_*.cov and control_*.cov.
"""

import re
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import median, quantiles

from harness import PROGRAMS, print_medians, start
from service_client import Client, Program, add_user, sign_in, until

Study = dict[str, list[int]]


@contextmanager
def service(daemons: int) -> Iterator[tuple[Program, Client]]:
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "data")
        add_user(PROGRAMS / "oncoscale", data, "bench")
        options = ("--devices", "cpu", "--levels", f"{daemons},{daemons},{daemons}", "--threads", 1)
        server = Program(
            PROGRAMS / "oncoscale", Path(folder, "log"), "serve", "--data", data, "--port", 0, *options
        )
        try:
            client = sign_in(server.port, "bench")
            until(lambda: client.call("GET", "/status")["devices"][0]["daemons"] == daemons)
            yield server, client
        finally:
            server.kill()


def upload(client: Client, folder: Path, rows: int | None = None) -> Study:
    return {
        group: [
            client.upload(b"".join(file.read_bytes().splitlines(keepends=True)[:rows]))["id"]
            for file in sorted(folder.glob(pattern))
        ]
        for group, pattern in (("cases", "case_*.cov"), ("controls", "control_*.cov"))
    }


def analyse(client: Client, study: Study, count: int) -> float:
    """Seconds from the first submission to the last end."""
    began = time.perf_counter()
    jobs = [client.call("POST", "/analyses", study) for _ in range(count)]
    ends = [client.wait(job) for job in jobs]
    if any(job["state"] != "done" or job["attempts"] != 1 for job in ends):
        raise RuntimeError("a job was lost or repeated")
    return time.perf_counter() - began


def burst(clients: list[Client], path: str, each: int) -> tuple[float, list[tuple[float, float]]]:
    """The milliseconds that they all took, and each request's in its daemon and in the scheduler."""

    def ask(client: Client) -> list[tuple[float, float]]:
        timings = [client.send("GET", path).headers["Server-Timing"] for _ in range(each)]
        return [(float(a), float(b)) for a, b in (re.findall(r"dur=([\d.]+)", text) for text in timings)]

    began = time.perf_counter()
    with ThreadPoolExecutor(len(clients)) as pool:
        timings = [timing for answers in pool.map(ask, clients) for timing in answers]
    return 1e3 * (time.perf_counter() - began), timings


def overhead(folder: Path) -> dict[str, float]:
    """What a daemon does not spend on the transform is added: HTTP, sign-in, queue and both connections."""
    figures = {}
    with service(2) as (server, client):
        ids = upload(client, folder)["cases"]
        contig = client.call("GET", f"/samples/{ids[0]}")["contigs"][0]
        middle = (contig["start"] + contig["end"]) // 2
        path = f"/signal?samples={ids[0]}&contig={contig['name']}&start={middle}&end={middle + 100_000}"
        for count in (1, 2, 4, 8, 16, 32, 64):
            clients = [Client(server.port, client.token) for _ in range(count)]
            burst(clients, path, 1)
            elapsed, timings = burst(clients, path, 640 // count)
            work = sum(daemon for daemon, _ in timings)
            figures[f"{count} at once: ms added to a request"] = (elapsed * min(count, 2) - work) / len(
                timings
            )
            if count == 1:
                figures["ms of work in a request"] = work / len(timings)
                figures["ms in the scheduler, median"] = median(added for _, added in timings)
                figures["ms in the scheduler, 99th percentile"] = quantiles((a for _, a in timings), n=100)[
                    98
                ]
    return figures


def speed_up(folder: Path) -> dict[str, float]:
    seconds = []
    for daemons in (1, 2):
        with service(daemons) as (_, client):
            seconds.append(analyse(client, upload(client, folder), 16))
    return {"seconds an analysis, one daemon": seconds[0] / 16, "two daemons / one": seconds[0] / seconds[1]}


def soak(folder: Path) -> None:
    with service(2) as (server, client):
        study = upload(client, folder, 2000)
        for done in range(100, 1001, 100):
            analyse(client, study, 100)
            figures = []
            for process in [server.process.pid, *server.daemons()]:
                resident = int(Path(f"/proc/{process}/statm").read_text().split()[1]) * 4096 / 1e6
                figures.append(
                    f"{resident:.1f} MB, {len(list(Path(f'/proc/{process}/fd').iterdir()))} descriptors"
                )
            print(f"{done:5} jobs done; scheduler and daemons:", "; ".join(figures))


if __name__ == "__main__":
    given = start(__doc__)
    print_medians([overhead(given.folder) | speed_up(given.folder) for _ in range(given.rounds)])
    soak(given.folder)
