import pickle
import subprocess
import sys

import pytest

import howhard

FORK_AFTER_SCORING = """
import multiprocessing, sys
import torch
import howhard

torch.set_num_threads(2)
model, path = howhard.load_model(sys.argv[1]), sys.argv[2]

def score(_):
    return model.predict(path).score

parents = score(0)
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(abs(pool.map_async(score, [0]).get(120)[0] - parents))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks by default")
def test_a_child_forked_after_both_runtimes_have_run_gives_its_parents_score(photos):
    command = [sys.executable, "-c", FORK_AFTER_SCORING, "accurate", photos / "coffee.png"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert float(done.stdout) < 0.02


def test_a_used_model_and_its_extractor_pickle(photos):
    model = howhard.load_model("fast")
    before = model.predict(photos / "coffee.png")
    copy, extractor = pickle.loads(pickle.dumps((model, model.networks[0])))
    assert (copy.id, copy.predict(photos / "coffee.png").score) == (model.id, before.score)
    assert extractor.spec == model.extractors[0]
