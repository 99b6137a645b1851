"""Windows that may hold an object: EdgeBoxes (Zitnick and Dollár, ECCV 2014) on Sobel edges.

Callers check that OpenCV is installed, and import it before they start threads.
"""

import numpy as np
from PIL import Image

from howhard.core.statistics import Floats

WORKING_SIDE = 300
"""Every image is brought to this length on its longer side."""

_SHORTEST_SIDE = 48
_CANNY_THRESHOLDS = (50, 120)
# The response of a 3 × 3 Sobel filter to a step from black to white.
_FULL_CONTRAST = 4 * 255


def working_pixels(image: Image.Image) -> np.ndarray:
    """RGB at one scale, so that what is measured on it does not depend on the file's resolution."""
    width, height = (max(_SHORTEST_SIDE, round(side * WORKING_SIDE / max(image.size))) for side in image.size)
    return np.asarray(image.convert("RGB").resize((width, height), Image.Resampling.BILINEAR))


def edge_map(pixels: np.ndarray) -> tuple[Floats, Floats]:
    """The strength of thinned edges, from 0 to 1, and the direction across them, from 0 to π."""
    import cv2

    grey = cv2.GaussianBlur(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), (3, 3), 0)
    across, down = cv2.Sobel(grey, cv2.CV_32F, 1, 0), cv2.Sobel(grey, cv2.CV_32F, 0, 1)
    strength = np.minimum(np.hypot(across, down) / _FULL_CONTRAST, 1)
    strength[cv2.Canny(grey, *_CANNY_THRESHOLDS, L2gradient=True) == 0] = 0
    return strength, np.arctan2(down, across) % np.float32(np.pi)


def propose(image: Image.Image, max_boxes: int = 1000, **search: float) -> tuple[Floats, Floats]:
    """Boxes (left, top, right, bottom, as fractions of the image) and their scores, best first.

    An image with no edges has no boxes. `search` holds further settings of OpenCV's `createEdgeBoxes`.
    """
    strength, direction = edge_map(working_pixels(image))
    import cv2

    # EdgeBoxes has fixed thresholds, so a dim photograph is first brought to full contrast.
    strength /= max(float(strength.max()), 1e-6)
    found, scores = cv2.ximgproc.createEdgeBoxes(maxBoxes=max_boxes, **search).getBoundingBoxes(strength, direction)
    if len(found) == 0:
        return np.empty((0, 4)), np.empty(0)
    # OpenCV numbers these pixels from 1, and a box includes its last one.
    x, y, width, height = np.asarray(found, dtype=float).reshape(-1, 4).T
    boxes = np.column_stack([x - 1, y - 1, x + width, y + height]) / np.tile(strength.shape[::-1], 2)
    return boxes.clip(0, 1), np.asarray(scores, dtype=float).ravel()
