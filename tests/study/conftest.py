import queue
import threading
from contextlib import ExitStack

import pytest

import howhard
from benchmarks.study_setup import write_questions
from howhard.study.database import open_study


@pytest.fixture
def make_study(tmp_path):
    """A study of synthetic pictures, with no practice or checks unless they are asked for."""

    def make(images=12, *, practice=0, checks=0, shared=0, name="study", **design):
        questions = write_questions(tmp_path / "pictures", images)
        sets = {"practice": practice, "checks": checks, "shared": shared}
        return howhard.study.new(questions, tmp_path / name, howhard.study.Design(**design), **sets)

    return make


@pytest.fixture
def opened():
    with ExitStack() as stack:
        yield lambda plan: stack.enter_context(open_study(plan.folder))


@pytest.fixture
def served():
    """Serve a study on loopback from a thread."""
    running = []

    def start(plan):
        ready = queue.Queue()
        options = {"port": 0, "on_ready": ready.put}
        thread = threading.Thread(target=howhard.study.serve, args=[plan.folder], kwargs=options, daemon=True)
        thread.start()
        running.append((ready.get(timeout=60), thread))
        return running[-1][0]

    yield start
    for serving, thread in running:
        serving.stop()
        thread.join(timeout=60)
        assert not thread.is_alive()
