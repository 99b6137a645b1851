"""The share of the processor that a container, or any other Linux control group, allows this process."""

import math
from contextlib import suppress
from pathlib import Path

_OWN_GROUPS = Path("/proc/self/cgroup")
_MOUNT = Path("/sys/fs/cgroup")


def cpu_quota() -> float:
    """In cores: the tightest quota of this process's group and those above it. Infinite if there is none."""
    folders = {_MOUNT, _MOUNT / "cpu"}
    with suppress(OSError, ValueError):
        for line in _OWN_GROUPS.read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):
                # A container may see only its own part of the tree, and then its quota is at the top.
                own = Path(group.lstrip("/"))
                folders.update(_MOUNT / controllers / part for part in (own, *own.parents))
    return min(map(_quota_in, folders))


def _quota_in(folder: Path) -> float:
    """Version 2 has one file, and writes `max` for no quota. Version 1 has two, and writes -1."""
    for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):
            quota, period = (int(word) for name in names for word in (folder / name).read_text().split())
            if quota > 0:
                return quota / period
    return math.inf
