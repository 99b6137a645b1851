"""Run an ONNX file on OpenVINO, one image on each core."""

import os
import threading
from contextlib import nullcontext
from functools import cache
from typing import Any

import numpy as np

from howhard.core.errors import HowhardError
from howhard.core.parallel import usable_cores
from howhard.networks.extractor import CELLS, Arrays
from howhard.networks.spec import IMAGENET_MEAN, IMAGENET_STD, ExtractorSpec, wants_full_precision

# OpenVINO reports to its makers as it is imported, unless this is set first.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

import openvino

# OpenVINO's first call fills C++ statics and lets go of the interpreter's lock meanwhile. A second thread
# then waits for them while it holds that lock, and both hang. So first calls take turns.
_FIRST_CALL_TURN = threading.Lock()


class OnnxNetwork:
    """The input is either RGB bytes as N×H×W×3, or floats as N×3×H×W with ImageNet's normalisation."""

    def __init__(self, spec: ExtractorSpec) -> None:
        model = _read(spec.source)
        self._takes_bytes = _takes_bytes(model)
        batch = model.input().partial_shape[0]
        self._batch = batch.get_length() if batch.is_static else spec.views
        sides = [spec.size, spec.size]
        # One thread for each request, so that a result never depends on the number of workers.
        settings = {
            "NUM_STREAMS": usable_cores(),
            "INFERENCE_NUM_THREADS": usable_cores(),
            "ENABLE_CPU_PINNING": False,
        }
        if wants_full_precision() or "BF16" not in _core().get_property("CPU", "OPTIMIZATION_CAPABILITIES"):
            settings["INFERENCE_PRECISION_HINT"] = openvino.Type.f32
        try:
            model.reshape([self._batch, *sides, 3] if self._takes_bytes else [self._batch, 3, *sides])
            self._compiled = _core().compile_model(model, "CPU", settings)
        except RuntimeError as error:
            raise HowhardError(f"{spec.source} cannot run on {spec.size} × {spec.size} RGB images.") from error
        self._names = [min(port.names, default=str(at)) for at, port in enumerate(self._compiled.outputs)]
        self._thread = threading.local()
        self._has_run = False

    def __call__(self, views: np.ndarray) -> Arrays:
        if not self._takes_bytes:
            mean, spread = np.array([IMAGENET_MEAN, IMAGENET_STD], np.float32) * 255
            views = ((views - mean) / spread).transpose(0, 3, 1, 2)
        if len(views) == self._batch:
            return self._run(views)
        starts = range(0, len(views), self._batch)
        parts = [self._run(views.take(range(at, at + self._batch), 0, mode="clip")) for at in starts]
        return {name: np.concatenate([part[name] for part in parts])[: len(views)] for name in self._names}

    def _run(self, batch: np.ndarray) -> Arrays:
        with nullcontext() if self._has_run else _FIRST_CALL_TURN:
            if not hasattr(self._thread, "request"):
                self._thread.request = self._compiled.create_infer_request()
            outputs = self._thread.request.infer(np.ascontiguousarray(batch), share_inputs=True).to_tuple()
        self._has_run = True
        return {name: _arranged(name, output) for name, output in zip(self._names, outputs, strict=True)}


def fixed_size(path: str) -> int | None:
    """The side of the pictures that the file takes, if it takes only one."""
    model = _read(path)
    side = model.input().partial_shape[2]
    return side.get_length() if side.is_static else None


def _arranged(name: str, output: np.ndarray) -> np.ndarray:
    return output.mean((2, 3)) if output.ndim == 4 and name != CELLS else output


def _takes_bytes(model: Any) -> bool:
    return bool(model.input().element_type == openvino.Type.u8)


def _read(path: str) -> Any:
    try:
        model = _core().read_model(path)
    except RuntimeError as error:
        raise HowhardError(f"{path} is not an ONNX network that can be read.") from error
    if len(model.inputs) != 1 or model.input().partial_shape.rank != 4:
        raise HowhardError(f"{path} must have one input, a batch of RGB images.")
    return model


@cache
def _core() -> Any:
    return openvino.Core()
