import os

import pytest

from howhard.core import cpu_quota
from howhard.core.parallel import usable_cores


def version_1(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": quota, f"{folder}/cpu.cfs_period_us": "100000"}


@pytest.mark.parametrize(
    ("groups", "files", "cores"),
    [
        ("0::/", {"cpu.max": "200000 100000"}, 2),
        ("0::/", {"cpu.max": "50000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/pod/box", {"pod/cpu.max": "250000 100000", "pod/box/cpu.max": "800000 100000"}, 3),
        ("4:cpu,cpuacct:/docker/abc\n3:cpuset:/", version_1("cpu,cpuacct", "400000"), 4),
        ("4:cpu:/job", version_1("cpu/job", "150000") | version_1("cpu", "-1"), 2),
        ("", {}, 64),
    ],
)
def test_a_quota_limits_the_cores(tmp_path, monkeypatch, groups, files, cores):
    for name, text in {"groups": groups, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(cpu_quota, "_OWN_GROUPS", tmp_path / "groups")
    monkeypatch.setattr(cpu_quota, "_MOUNT", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    assert usable_cores() == cores
