"""Run an ONNX file on ONNX Runtime, one picture on each core."""

import os
from typing import Any

import numpy as np

from howhard.core.errors import HowhardError
from howhard.networks.batching import in_batches
from howhard.networks.network import CELLS, Arrays
from howhard.networks.spec import IMAGENET_MEAN, IMAGENET_STD, ExtractorSpec

# ONNX Runtime reports to its makers, unless this is set before it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

_INPUT_TYPES = {
    "tensor(uint8)": np.uint8,
    "tensor(float16)": np.float16,
    "tensor(float)": np.float32,
    "tensor(double)": np.float64,
}
_FATAL_ONLY = 4


class OnnxNetwork:
    """The input is either RGB bytes as N×H×W×3, or floats as N×3×H×W with ImageNet's normalisation."""

    batch = 1

    def __init__(self, spec: ExtractorSpec, device: str = "cpu") -> None:
        self._spec = spec
        self._session = _open(spec.source)
        port = self._session.get_inputs()[0]
        self._input, self._type = port.name, _INPUT_TYPES[port.type]
        self._fixed_batch = _fixed(port.shape[0])
        self._names = [output.name for output in self._session.get_outputs()]
        sides = (spec.size, spec.size)
        shape = (*sides, 3) if self._type is np.uint8 else (3, *sides)
        if any(_fixed(theirs) not in (None, ours) for theirs, ours in zip(port.shape[1:], shape, strict=True)):
            raise self._cannot_run()

    def __call__(self, views: np.ndarray) -> Arrays:
        if self._type is not np.uint8:
            mean, spread = np.array([IMAGENET_MEAN, IMAGENET_STD], np.float32) * 255
            views = ((views - mean) / spread).transpose(0, 3, 1, 2)
        return in_batches(self._run, views, self._fixed_batch or len(views))

    def _run(self, batch: np.ndarray) -> Arrays:
        try:
            outputs = self._session.run(self._names, {self._input: np.ascontiguousarray(batch, self._type)})
        except Exception as error:  # The runtime's own types share no base.
            raise self._cannot_run() from error
        return {name: _arranged(name, output) for name, output in zip(self._names, outputs, strict=True)}

    def _cannot_run(self) -> HowhardError:
        return HowhardError(f"{self._spec.source} cannot run on {self._spec.size} × {self._spec.size} RGB images.")


def fixed_size(path: str) -> int | None:
    """The side of the pictures that the file takes, if it takes only one."""
    return _fixed(_open(path).get_inputs()[0].shape[2])


def _fixed(dimension: object) -> int | None:
    return dimension if isinstance(dimension, int) and dimension > 0 else None


def _arranged(name: str, output: np.ndarray) -> np.ndarray:
    output = output.astype(np.float32, copy=False)
    return output.mean((2, 3)) if output.ndim == 4 and name != CELLS else output


def _open(path: str) -> Any:
    options = onnxruntime.SessionOptions()
    # With no threads of its own, a session works in a forked child, and no result depends on the number of workers.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = _FATAL_ONLY
    try:
        session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except Exception as error:
        raise HowhardError(f"{path} is not an ONNX network that can be read.") from error
    ports = session.get_inputs()
    if len(ports) != 1 or len(ports[0].shape) != 4 or ports[0].type not in _INPUT_TYPES:
        raise HowhardError(f"{path} must have one input, a batch of RGB images.")
    return session
