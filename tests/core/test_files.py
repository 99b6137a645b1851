import itertools
import threading
import time

import pytest

from howhard import HowhardError
from howhard.core.atomic import atomic_file, atomic_folder
from howhard.core.parallel import thread_map


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (target := tmp_path / "out.csv").write_text("old")

    def fail_midway():
        with atomic_file(target) as scratch:
            scratch.write_text("half")
            raise OSError(28, "No space left on device")

    with pytest.raises(HowhardError, match=r"out\.csv: No space left"):
        fail_midway()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_folder_with_files_is_never_replaced(tmp_path):
    (tmp_path / "mine.txt").write_text("mine")
    with pytest.raises(HowhardError, match="already exists"), atomic_folder(tmp_path):
        pass


def test_thread_map_keeps_order_and_reads_an_endless_source_lazily():
    source = itertools.count()
    assert list(itertools.islice(thread_map(lambda x: x * x, source, 3), 50)) == [x * x for x in range(50)]
    assert next(source) < 100


@pytest.mark.parametrize("spare", [0, 2])
def test_spare_threads_join_work_that_only_waits(spare):
    def wait(_):
        time.sleep(0.03)
        return threading.get_ident()

    threads = set(thread_map(wait, range(40), 1, spare=spare))
    assert (len(threads) > 1) == bool(spare)
