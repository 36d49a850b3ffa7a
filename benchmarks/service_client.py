"""Starts oncoscale serve on loopback and calls its API, for its benchmark and its tests."""

import http.client
import json
import re
import ssl
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlencode

PASSWORD = "correct horse battery"
COLLECTIONS = {"sample": "samples", "annotation": "annotations", "analysis": "analyses"}
Job = dict[str, Any]
T = TypeVar("T")


def until(look: Callable[[], T | None], seconds: float = 60) -> T:
    """The first true thing that `look` gives."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        if time.monotonic() > deadline:
            raise TimeoutError("it never happened")
        time.sleep(0.01)
    return found


def path_of(job: Job) -> str:
    return f"/{COLLECTIONS[job['kind']]}/{job['id']}"


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self) -> Any:  # noqa: ANN401
        return json.loads(self.body)


class Client:
    """One connection, for one thread."""

    def __init__(self, port: int, token: str = "", tls: ssl.SSLContext | None = None) -> None:
        self.token = token
        self.connection = (
            http.client.HTTPSConnection("127.0.0.1", port, timeout=90, context=tls)
            if tls
            else http.client.HTTPConnection("127.0.0.1", port, timeout=90)
        )
        self.last_used = 0.0

    def send(self, method: str, path: str, body: object = None, **headers: str) -> Reply:
        if time.monotonic() - self.last_used > 10:
            self.connection.close()
        if self.token:
            headers["Authorization"] = f"Bearer {self.token}"
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        self.connection.request(method, "/api/v1" + path, data, headers)
        response = self.connection.getresponse()
        self.last_used = time.monotonic()
        return Reply(response.status, response.headers, response.read())

    def call(self, method: str, path: str, body: object = None) -> Any:  # noqa: ANN401
        reply = self.send(method, path, body)
        if reply.status >= 300:
            raise RuntimeError(f"{method} {path}: {reply.status} {reply.body!r}")
        return reply.json

    def wait(self, job: Job) -> Job:
        ended: Job = self.call("GET", f"{path_of(job)}?wait=60")
        return ended

    def upload(self, data: bytes, file: str = "calls.cov", to: str = "samples", **more: str) -> Job:
        return self.wait(self.call("POST", f"/{to}?{urlencode({'file': file, **more})}", data))


class Program:
    """A process of oncoscale that says where it listens."""

    def __init__(self, program: Path, log: Path, *arguments: object) -> None:
        self.log = log
        with log.open("w") as file:
            self.process = subprocess.Popen(
                [program, *map(str, arguments)], stdin=subprocess.DEVNULL, stdout=file, stderr=file
            )
        until(lambda: " at " in log.read_text() or self.process.poll() is not None)
        found = re.search(r" at \S+:(\d+)", log.read_text())
        if not found:
            raise RuntimeError(log.read_text())
        self.port = int(found[1])

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def daemons(self) -> list[int]:
        """The process ids of its children."""
        children = []
        for stat in Path("/proc").glob("[0-9]*/stat"):
            try:
                state, parent = stat.read_text().rpartition(")")[2].split()[:2]
            except OSError:
                continue
            if int(parent) == self.process.pid and state != "Z":
                children.append(int(stat.parent.name))
        return children


def add_user(program: Path, data: Path, name: str, *options: str) -> None:
    command = [str(program), "user", "add", name, "--data", str(data), *options]
    subprocess.run(command, input=PASSWORD, text=True, check=True, capture_output=True)


def sign_in(port: int, name: str, tls: ssl.SSLContext | None = None) -> Client:
    client = Client(port, tls=tls)
    client.token = client.call("POST", "/tokens", {"name": name, "password": PASSWORD})["token"]
    return client
