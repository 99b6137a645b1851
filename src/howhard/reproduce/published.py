"""Figures published by Ionescu et al. (CVPR 2016), to set beside ours."""

PROPERTY_TAUS = {
    "objects": 0.32,
    "mean_area": -0.28,
    "non_centredness": 0.29,
    "classes": 0.33,
    "truncated": 0.22,
    "occluded": 0.26,
    "difficult": 0.20,
    "combined": 0.36,
}

# Each class's mean score, and the average precision of Chatfield et al.'s classifier (2014).
CLASSES = {
    "bird": (3.081, 92.5),
    "cat": (3.133, 91.9),
    "aeroplane": (3.155, 95.3),
    "dog": (3.208, 89.7),
    "horse": (3.244, 92.2),
    "sheep": (3.245, 82.9),
    "cow": (3.282, 76.3),
    "motorbike": (3.355, 86.9),
    "train": (3.360, 95.5),
    "person": (3.398, 95.2),
    "bicycle": (3.414, 90.4),
    "boat": (3.441, 89.6),
    "car": (3.463, 91.5),
    "bus": (3.504, 81.9),
    "sofa": (3.542, 68.0),
    "bottle": (3.550, 54.4),
    "tvmonitor": (3.570, 74.4),
    "diningtable": (3.571, 74.9),
    "chair": (3.583, 64.1),
    "pottedplant": (3.641, 60.7),
}

# τ, and the mean squared error where one is given.
BASELINES = {
    "random": (0.002, 0.458),
    "image_area": (0.052, None),
    "file_size": (0.106, None),
    "objectness": (0.238, None),
    "edge_strength": (0.240, None),
    "segments": (0.271, None),
    "combined": (0.299, 0.264),
    "constant": (None, None),
}

# Networks, views (1 whole image, 14 with the pyramid, 28 with its mirror image), regressor, τ and error.
REGRESSIONS = (
    (("VGG-f",), 1, "krr", 0.345, 0.259),
    (("VGG-f",), 1, "svr", 0.440, 0.236),
    (("VGG-f",), 14, "svr", 0.458, 0.234),
    (("VGG-f",), 28, "svr", 0.459, 0.233),
    (("VGG-16",), 1, "svr", 0.442, 0.235),
    (("VGG-16",), 14, "svr", 0.467, 0.232),
    (("VGG-16",), 28, "svr", 0.468, 0.231),
    (("VGG-f", "VGG-16"), 28, "svr", 0.472, 0.231),
)

CROSS_CLASS_TAU = 0.427

# At each of nine iterations.
CORLOC = {
    "standard": (26.5, 29.9, 31.8, 32.7, 33.3, 33.6, 33.9, 34.3, 34.4),
    "easy-to-hard": (31.1, 36.1, 36.8, 38.9, 40.1, 40.8, 42.1, 42.4, 42.8),
}

SELF_TRAINING = {"rand": "a loss", "gt-difficulty": "about +1", "pr-difficulty": "about +1"}
