import shutil
import subprocess

import pytest

# A new process namespace too, so that no server outlives the command that started it.
_UNSHARE = ("unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child")
_LOOPBACK_ONLY = (*_UNSHARE, "sh", "-c", 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && "$@"', "sh")


@pytest.fixture(scope="session")
def run_offline():
    """Run a command where the only network is loopback. Some of these libraries call out by default."""
    if not shutil.which("unshare") or subprocess.run([*_LOOPBACK_ONLY, "true"], capture_output=True).returncode:
        pytest.skip("A network namespace cannot be made here")

    def run_command(*command, **options):
        result = subprocess.run([*_LOOPBACK_ONLY, *command], capture_output=True, text=True, timeout=500, **options)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return run_command
