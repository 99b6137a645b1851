"""Many participants at once on loopback, with the server killed midway and restarted."""

import argparse
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np

import howhard
from benchmarks.study_setup import Client, server_process, write_questions


@dataclass
class Log:
    """Times are in seconds. Each answer carries a response time that no other has."""

    joins: list[float] = field(default_factory=list)
    acknowledged: list[tuple[float, float, int]] = field(default_factory=list)
    """When the reply came, how long it took, and the answer's `rt_ms`."""
    retries: int = 0


def insist(client: Client, log: Log, method: str, path: str, body: object = None) -> Any:
    """Retry through an outage, as the page does."""
    for _ in range(120):
        try:
            status, reply = client.send(method, path, body)
        except (OSError, HTTPException):
            log.retries += 1
            time.sleep(0.5)
            continue
        if status != 200:
            raise RuntimeError(f"{path}: {status} {reply}")
        return reply
    raise RuntimeError("The server did not come back.")


def take_part(url: str, log: Log, number: int, first_at: float, period: float, stop: threading.Event) -> None:
    client = Client(url)
    time.sleep(max(0, first_at - time.monotonic()))
    began = time.monotonic()
    insist(client, log, "POST", "/api/arrive", {"participant": f"worker{number}"})
    state = insist(client, log, "POST", "/api/join", {"participant": f"worker{number}"})
    log.joins.append(time.monotonic() - began)
    while "trial" in state and not stop.is_set():
        position = state["trial"]["position"]
        insist(client, log, "GET", f"/api/trials/{position}/picture")
        time.sleep(period / 2)
        insist(client, log, "POST", f"/api/trials/{position}/start")
        time.sleep(max(0, began + period - time.monotonic()))
        began, rt_ms = time.monotonic(), 1000 * number + position + 1
        answer = {"response": True, "rt_ms": rt_ms}
        state = insist(client, log, "POST", f"/api/trials/{position}/answer", answer)
        log.acknowledged.append((time.monotonic(), time.monotonic() - began, rt_ms))
    client.connection.close()


def refusals(url: str) -> list[tuple[int, float]]:
    found = []
    for body in (b"x" * 1_000_000, b"{", b"[" * 4000, b'{"participant": 5}', b"\xff\xfe"):
        client, began = Client(url), time.monotonic()
        found.append((client.send("POST", "/api/join", body)[0], time.monotonic() - began))
        client.connection.close()
    return found


def measure(folder: Path, people: int, period: float, seconds: float) -> dict[str, Any]:
    study, stop = folder / "study", threading.Event()
    logs = [Log() for _ in range(people)]
    questions = write_questions(folder / "images", max(people, 100), (500, 375))
    howhard.study.new(questions, study, howhard.study.Design(answers=2 * people))
    with ThreadPoolExecutor(people) as threads:
        try:
            with server_process(study) as (_, url):
                refused, start = refusals(url), time.monotonic()
                arrivals = enumerate(start + np.linspace(0, period, people, endpoint=False))
                running = [threads.submit(take_part, url, logs[at], at, when, period, stop) for at, when in arrivals]
                while not (all(log.acknowledged for log in logs) or any(person.done() for person in running)):
                    time.sleep(0.1)
                time.sleep(seconds)
                killed_at = time.monotonic()
            with server_process(study, urlsplit(url).port or 0):
                time.sleep(period)
                stop.set()
                for person in running:
                    person.result()
        finally:
            stop.set()
    answers = [answer for log in logs for answer in log.acknowledged]
    stored = (howhard.study.export(study).frame["rt_s"] * 1000).round().cast(int).to_list()
    waits = [1000 * wait for at, wait, _ in answers if at < killed_at]
    return {
        "Participants": people,
        "Answers before the kill": len(waits),
        "Acknowledged, median (ms)": round(np.median(waits), 1),
        "Acknowledged, 95th percentile (ms)": round(np.percentile(waits, 95), 1),
        "Joined, 95th percentile (ms)": round(1000 * np.percentile([log.joins for log in logs], 95), 1),
        "Answers after the restart": len(answers) - len(waits),
        "Requests retried": sum(log.retries for log in logs),
        "Lost": len({rt_ms for *_, rt_ms in answers} - set(stored)),
        "Doubled": len(stored) - len(set(stored)),
        "Statuses of bad requests": sorted({status for status, _ in refused}),
        "Slowest refusal (ms)": round(1000 * max(wait for _, wait in refused), 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--seconds", type=float, default=30, help="of steady load before the kill")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        figures = measure(Path(folder), *((8, 0.2, 1) if arguments.quick else (200, 2, arguments.seconds)))
    print("| Measure | Value |\n|---|---|")
    for name, value in figures.items():
        print(f"| {name} | {value} |")
    if figures["Lost"] or figures["Doubled"]:
        raise SystemExit("Acknowledged answers were lost or doubled.")


if __name__ == "__main__":
    main()
