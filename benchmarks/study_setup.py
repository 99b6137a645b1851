"""A synthetic study, a server process for it, and a scripted participant."""

import json
import secrets
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np
from PIL import Image


def write_questions(folder: Path, images: int, size: tuple[int, int] = (64, 48)) -> Path:
    """Pictures of noise, and a table in which even ones hold a cat and no owl, and odd ones the reverse."""
    folder.mkdir(parents=True, exist_ok=True)
    generator = np.random.default_rng(0)
    lines = ["image,target,present"]
    for at in range(images):
        noise = Image.fromarray(generator.integers(256, size=(24, 32, 3), dtype=np.uint8))
        noise.resize(size).save(folder / f"{at:04}.jpg")
        lines += [f"{at:04}.jpg,cat,{1 - at % 2}", f"{at:04}.jpg,owl,{at % 2}"]
    (folder / "questions.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return folder / "questions.csv"


@contextmanager
def server_process(study: Path, port: int = 0) -> Iterator[tuple[subprocess.Popen[str], str]]:
    """`howhard study serve` on loopback, and its address. It is killed, not asked to stop, at the end."""
    command = [sys.executable, "-m", "howhard", "study", "serve", str(study), "--port", str(port)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr
            if not (line := process.stderr.readline()).startswith("Participants:"):
                raise RuntimeError(line + process.stderr.read())
            yield process, line.split()[-1]
        finally:
            process.kill()


class Client:
    """What a participant's page sends, over one kept-alive connection."""

    def __init__(self, url: str, token: str | None = None) -> None:
        self.connection = HTTPConnection(urlsplit(url).netloc, timeout=30)
        self.token = token or secrets.token_hex(24)

    def send(self, method: str, path: str, body: object = None) -> tuple[int, Any]:
        content = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        try:
            self.connection.request(method, path, content, {"Authorization": f"Bearer {self.token}"})
            reply = self.connection.getresponse()
            data = reply.read()
        except Exception:
            self.connection.close()
            raise
        return reply.status, json.loads(data) if "json" in reply.getheader("Content-Type", "") else data
