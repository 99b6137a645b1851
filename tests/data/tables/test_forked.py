import multiprocessing
import sys

import pytest

from howhard import read_scores


def save_and_join(table, path):
    table.write(path)
    return len(table), table.failed, read_scores(path).join(["photos/b.jpg"]).scores.tolist()


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks by default.")
def test_a_forked_child_writes_reads_and_joins_tables(tmp_path):
    table, context = read_scores({"a": None, "b": 2}), multiprocessing.get_context("fork")
    results = context.Queue()
    child = context.Process(target=lambda: results.put(save_and_join(table, tmp_path / "t.csv")), daemon=True)
    child.start()
    assert results.get(timeout=200) == (2, 1, [2])
