import io
import os
import tarfile
import threading
import zipfile
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from PIL import Image

from howhard.data.sources import locations
from howhard.scoring.scorer import Scorer


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    """No real credentials or proxy, no metadata service, and no host that an earlier test named."""
    for name in [name for name in os.environ if name.startswith("AWS_") or name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG", "NETRC"):
        monkeypatch.setenv(name, str(tmp_path / "absent"))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setattr("fsspec.config.conf", {})
    monkeypatch.setattr(locations, "_named_hosts", {})
    monkeypatch.setattr(locations, "_signed", {})


class Request(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.command, self.path))
        with suppress(ConnectionError):
            ((self.server.first.pop(0) if self.server.first else None) or self.server.respond)(self)

    def do_HEAD(self):
        self.do_GET()

    def answer(self, status, content=b"", headers=None):
        self.send_response_only(status)
        for name, value in ({"Content-Length": len(content), "Connection": "close"} | (headers or {})).items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content if self.command == "GET" else b"")


@pytest.fixture
def serve():
    """Start a server on loopback. It answers by the functions in its `first`, one each, and then by `respond`."""
    with ExitStack() as stack:

        def start(respond):
            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Request))
            server.respond, server.first, server.requests = respond, [], []
            server.address = f"http://127.0.0.1:{server.server_port}"
            threading.Thread(target=server.serve_forever, args=(0.01,)).start()
            stack.callback(server.shutdown)
            return server

        yield start


@pytest.fixture(scope="session")
def pictures(photos):
    """Small JPEG files' content, by name."""
    contents = {}
    for path in sorted(photos.iterdir()):
        with Image.open(path) as image:
            image.convert("RGB").resize((96, 64)).save(buffer := io.BytesIO(), "JPEG")
        contents[f"{path.stem}.jpg"] = buffer.getvalue()
    return contents


@pytest.fixture(scope="session")
def pack():
    """Write files, given as a mapping or as pairs, to a zip, a tar or a folder, by the ending of `path`."""

    def write(path, files):
        files = list(files.items()) if isinstance(files, dict) else files
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".zip":
            with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
                for name, content in files:
                    archive.writestr(name, content)
        elif path.suffix:
            packing = {".tar": "", ".tgz": "gz"}.get(path.suffix, path.suffix[1:])
            with tarfile.open(path, f"w:{packing}") as archive:
                for name, content in files:
                    header = tarfile.TarInfo(name)
                    header.size = len(content)
                    archive.addfile(header, io.BytesIO(content))
        else:
            for name, content in files:
                (path / name).parent.mkdir(parents=True, exist_ok=True)
                (path / name).write_bytes(content)
        return path

    return write


@pytest.fixture
def scored(monkeypatch):
    """The images that this process really scores."""
    names, real = [], Scorer.row_of
    monkeypatch.setattr(Scorer, "row_of", lambda scorer, ref, pixels: names.append(ref.id) or real(scorer, ref, pixels))
    return names
