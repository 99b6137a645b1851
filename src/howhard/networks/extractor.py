"""A picture in, named arrays out: prepare, run, finish."""

from pkgutil import resolve_name

import numpy as np
from PIL import Image

from howhard.core.errors import require_extra
from howhard.core.parallel import usable_cores
from howhard.core.statistics import Floats
from howhard.data.images.decoder import Picture
from howhard.networks.network import CELLS, Arrays, Network, check_device
from howhard.networks.spec import ExtractorSpec
from howhard.networks.views import prepare

_NETWORKS = {
    "onnx": "onnx_network:OnnxNetwork",
    "timm": "backbones:TimmBackbone",
    "transformers": "backbones:TransformersBackbone",
    "detector": "detector:Detector",
}


class Extractor:
    """Turns a picture into named arrays. Threads may share it, and no image affects another's arrays.

    Args:
        spec: The network and the views that it is shown, as in a model's `extractors`.
        device: `auto`, `cpu`, `cuda` or `cuda:N`. An ONNX network always runs on the processor.

    Example:
        >>> from PIL import Image
        >>> extract = howhard.Extractor(howhard.load_model("fast").extractors[0])
        >>> extract(Image.open("photos/coffee.jpg"))["embedding"].ndim
        1
    """

    def __init__(self, spec: ExtractorSpec, device: str = "auto") -> None:
        check_device(device)
        if spec.kind != "onnx":
            require_extra("train", spec.source, "torch", "timm", "transformers")
        self.spec, self._device = spec, device
        self._network: Network = resolve_name(f"howhard.networks.{_NETWORKS[spec.kind]}")(spec, device)

    def __call__(self, image: Image.Image | Picture) -> Arrays:
        """Feature vectors, each with all views joined, and the whole picture's `cells` if there are any."""
        arrays = self.run(prepare(image if isinstance(image, Picture) else Picture(image, image.size), self.spec))
        if self.spec.flip == "mean":
            arrays = {name: _mean_with_mirrored(name, array) for name, array in arrays.items()}
        return {name: array[0] if name == CELLS else array.reshape(-1) for name, array in arrays.items()}

    def run(self, views: np.ndarray) -> Arrays:
        """Arrays with one entry for each of views × height × width × RGB bytes."""
        return self._network(views)

    @property
    def workers(self) -> int:
        """Enough threads that one batch is prepared while another runs."""
        pictures = self._network.batch // self.spec.views
        return max(usable_cores(), 2 * pictures if pictures > 1 else 1)

    def __reduce__(self) -> tuple[type["Extractor"], tuple[ExtractorSpec, str]]:
        return Extractor, (self.spec, self._device)


def vectors(arrays: Arrays) -> list[Floats]:
    """The feature vectors among an extractor's arrays, in the order in which heads take them."""
    return [arrays[name] for name in sorted(arrays) if name != CELLS]


def _mean_with_mirrored(name: str, array: Floats) -> Floats:
    plain, mirrored = np.split(array, 2)
    return np.asarray(plain + (mirrored[:, :, ::-1] if name == CELLS else mirrored)) / 2
