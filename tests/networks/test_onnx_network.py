import subprocess
import sys

START_TOGETHER = """
import sys, threading
from concurrent.futures import ThreadPoolExecutor
import numpy as np
from howhard.networks.naming import backbone_spec
from howhard.networks.onnx_network import OnnxNetwork

networks = [OnnxNetwork(backbone_spec(sys.argv[1], size=16)) for _ in range(2)]
gate = threading.Barrier(16)

def first_call(number):
    gate.wait()
    return networks[number % 2](np.zeros((1, 16, 16, 3), np.uint8))

sys.setswitchinterval(1e-6)
print(len(list(ThreadPoolExecutor(16).map(first_call, range(16)))))
"""


def test_threads_that_make_the_first_call_together_do_not_deadlock(mean_colour_network):
    command = [sys.executable, "-c", START_TOGETHER, mean_colour_network()]
    for _ in range(4):
        assert subprocess.run(command, capture_output=True, text=True, timeout=30).stdout.strip() == "16"
