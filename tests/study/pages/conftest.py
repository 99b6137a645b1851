"""Real Chromium, and a stand-in on loopback for a recruiting site."""

import queue
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.study.pages.driving import PATIENCE_MS, WATCHING


@pytest.fixture(scope="module")
def chromium():
    if not (path := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield SimpleNamespace(browser=playwright.chromium.launch(executable_path=path), devices=playwright.devices)


@pytest.fixture
def visit(chromium):
    """Each visit is from a browser of its own, with nothing stored. `prepare` gets the page before it loads."""
    pages, errors = [], []

    def open_page(url, prepare=lambda page: None, **device):
        pages.append(page := chromium.browser.new_page(**({"viewport": {"width": 800, "height": 700}} | device)))
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: errors.append(error))
        page.add_init_script(WATCHING)
        prepare(page)
        page.goto(url)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not errors


@pytest.fixture
def recruiter():
    """Serves `html` at any address, and keeps what is posted to it."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(site.html.encode() if self.command == "GET" else b"Received")

        def do_POST(self):
            site.posts.put((self.path, self.rfile.read(int(self.headers["Content-Length"])).decode()))
            self.do_GET()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        site = SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}", html="Welcome back", posts=queue.Queue())
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield site
        server.shutdown()
