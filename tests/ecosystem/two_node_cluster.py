"""Start a Ray cluster, run howhard on it, and kill a worker node in mid-task. test_ray.py runs this offline.

Two of the images are named pipes. Each holds a worker in the middle of a part, and so shows where it runs.
"""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

SCORE = (sys.executable, "-m", "howhard", "score")


def keep_ray_on_loopback():
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "This must run in a loopback-only namespace."
    report_sink = HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler)
    threading.Thread(target=report_sink.serve_forever, daemon=True).start()
    os.environ.update(
        RAY_USAGE_STATS_ENABLED="0",
        RAY_USAGE_STATS_REPORT_URL=f"http://127.0.0.1:{report_sink.server_port}",
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
        AWS_EC2_METADATA_DISABLED="true",
        RAY_TMPDIR=os.environ["HOME"],
    )
    Path.home().joinpath("ray_bootstrap_config.yaml").write_text("{}")


def start_cluster():
    from ray.cluster_utils import Cluster

    place = {"node_ip_address": "127.0.0.1", "include_dashboard": False}
    cluster = Cluster(initialize_head=True, head_node_args={"num_cpus": 0, **place})
    nodes = [cluster.add_node(num_cpus=1, **place) for _ in range(2)]
    return cluster, {node.all_processes["raylet"][0].process.pid: node for node in nodes}


def reader_of(gate, command):
    """The process that has the pipe open."""
    while command.poll() is None:
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if int(process.name) != os.getpid() and gate in (fd.readlink() for fd in (process / "fd").iterdir()):
                    return int(process.name)
        time.sleep(0.5)
    sys.exit(f"The command ended early: {command.stderr.read()}")


def raylet_above(process, raylets):
    while process not in raylets:
        process = int(Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[1])
    return process


def score_and_kill_a_node(cluster, nodes, gates, sources):
    contents = {gate: gate.read_bytes() for gate in gates}
    for gate in gates:
        gate.rename(gate.name)
        os.mkfifo(gate)
    arguments = [*SCORE, *sources, "--ray", cluster.address, "-o", "killed.parquet"]
    with ExitStack() as stack:
        pipes = [stack.enter_context(gate.open("r+b", buffering=0)) for gate in gates]
        command = subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        victim, other = (reader_of(gate, command) for gate in gates)
        its_raylet, other_raylet = (raylet_above(worker, nodes) for worker in (victim, other))
        for gate in gates:
            Path(gate.name).replace(gate)
        cluster.remove_node(nodes[its_raylet], allow_graceful=False)
        with suppress(ProcessLookupError):
            os.kill(victim, signal.SIGKILL)
        pipes[1].write(contents[gates[1]])
    out, err = command.communicate()
    return {"status": command.returncode, "out": out, "err": err, "nodes": len({its_raylet, other_raylet})}


def main():
    first_gate, second_gate, *sources = sys.argv[1:]
    keep_ray_on_loopback()
    # Workers start in another folder than the command, as they do on a real cluster.
    here = Path.cwd()
    os.chdir(Path.home())
    cluster, nodes = start_cluster()
    os.chdir(here)
    try:
        killed = score_and_kill_a_node(cluster, nodes, [here / first_gate, here / second_gate], sources)
        arguments = [*SCORE, "--ray", sources[-1], "-o", "plain.parquet"]
        plain = subprocess.run(arguments, env=os.environ | {"RAY_ADDRESS": cluster.address}, capture_output=True)
    finally:
        cluster.shutdown()
    Path("runs.json").write_text(json.dumps({"killed": killed, "plain": plain.stderr.decode()}))


if __name__ == "__main__":
    main()
