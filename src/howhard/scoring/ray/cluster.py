"""Connect to Ray, and run parts of a job on Ray Data."""

import os
import pickle
import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from howhard.core.errors import HowhardError, UsageError, require_extra
from howhard.models.model import Model
from howhard.scoring.ray.parts import Job, Part, ScoredPart, score_part

_SECONDS_TO_CONNECT = 10
# Ray retries without end, so this is what stops a job on an image that crashes every worker it meets.
_SECONDS_WITH_NO_FINISHED_PART = 2 * 3600


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """A connection that the caller has already made is used, and left open."""
    require_extra("ray", "Scoring on Ray", "ray", "pyarrow", "pandas")
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    import ray

    if ray.is_initialized():
        yield
        return
    require_reachable(address or os.environ.get("RAY_ADDRESS") or "auto")
    try:
        ray.init(address, include_dashboard=False, log_to_driver=False, logging_level="ERROR")
    except (ConnectionError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
        raise HowhardError(f"Cannot connect to Ray: {_last_line(error)}") from error
    try:
        yield
    finally:
        ray.shutdown()


def require_reachable(address: str) -> None:
    """Ray itself would keep trying for many minutes."""
    if address in ("auto", "local"):
        return
    host, _, port = address.rpartition(":")
    if "://" in address or not host or not port.isdecimal() or int(port) > 65535:
        raise UsageError(
            f"A Ray address is auto, local or the head node's HOST:PORT, not {address}. "
            "From outside the cluster, start the command with `ray job submit`."
        )
    try:
        socket.create_connection((host.strip("[]"), int(port)), _SECONDS_TO_CONNECT).close()
    except OSError as error:
        raise HowhardError(
            f"No Ray cluster answers at {address}: {error.strerror or error}. Check it with `ray status`."
        ) from error


def task_device(model: Model, device: str) -> str:
    """`cuda` if each task is to reserve a GPU, and else `cpu`, so that none uses one that it has not reserved."""
    if device == "cpu" or all(spec.kind == "onnx" for spec in model.extractors):
        return "cpu"
    import ray

    if ray.cluster_resources().get("GPU"):
        return "cuda"  # Ray shows a task only its own GPU, so a number would mean nothing there.
    if device != "auto":
        raise HowhardError("No node of the Ray cluster has a GPU. Start one, or give `device='cpu'`.")
    return "cpu"


def run_parts(job: Job, parts: Mapping[int, Part]) -> Iterator[tuple[int, ScoredPart]]:
    """Each part's outcome, as it finishes. A part is one row to Ray, so it arrives whole or is run again."""
    import ray.data.exceptions

    if not parts:
        return
    items = [{"number": number, "pickle": pickle.dumps((job, part))} for number, part in parts.items()]
    dataset = ray.data.from_items(items, override_num_blocks=len(items))
    dataset.context.enable_progress_bars = dataset.context.print_on_execution_start = False
    dataset.context.execution_no_progress_timeout_s = _SECONDS_WITH_NO_FINISHED_PART
    scored = dataset.map(_work, num_cpus=1, num_gpus=int(job.device == "cuda"))
    try:
        for item in scored.iter_rows():
            outcome = pickle.loads(item["pickle"])
            if isinstance(outcome, HowhardError):
                raise outcome
            yield item["number"], outcome
    except (ray.exceptions.RayError, ray.data.exceptions.ExecutionTimeoutError) as error:
        raise HowhardError(f"Ray could not finish the job: {_last_line(error)}") from error


def _work(item: dict[str, Any]) -> dict[str, Any]:
    outcome: ScoredPart | HowhardError
    try:
        outcome = score_part(*pickle.loads(item["pickle"]))
    except HowhardError as error:
        # Raised here, it would come back wrapped in Ray's tracebacks.
        outcome = error
    return {"number": item["number"], "pickle": pickle.dumps(outcome)}


def _last_line(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[-1].rstrip(".") + "."
