"""How many times faster than the peer is `fast`? They take turns, since a shared machine's speed drifts."""

import argparse
import statistics
import tempfile
from pathlib import Path

import howhard
from benchmarks.instructions import in_use
from benchmarks.rivals import peer
from benchmarks.speed import command, link_copies, rate
from howhard.data.sources.finder import find_images

_PEER_FILES = 96


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", help="folders of JPEGs of about 500 × 375 pixels")
    parser.add_argument("--count", type=int, default=5000)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    rival = peer()
    print(f"Instructions: {in_use()}\n")
    print("| Files | Interface | Images a second | The peer's | × peer | Range over the rounds |\n" + "|---" * 6 + "|")
    for folder in options.folders:
        with tempfile.TemporaryDirectory() as scratch:
            photos = [Path(ref.id) for ref in find_images(folder)]
            files = link_copies(photos, options.count, Path(scratch, "input"))
            turns = (rival, files[:_PEER_FILES]), (howhard.score, files), (command, files)
            for method, _ in turns[:2]:
                method(files[:32])
            peers, *ours = zip(*([rate(*turn, 0) for turn in turns] for _ in range(options.rounds)), strict=True)
        for name, rates in zip(("Python", "command"), ours, strict=True):
            ratios = [own / theirs for own, theirs in zip(rates, peers, strict=True)]
            medians = "{:.0f} | {:.1f} | {:.1f}".format(*map(statistics.median, (rates, peers, ratios)))
            print(f"| {folder.name} | {name} | {medians} | {min(ratios):.1f} to {max(ratios):.1f} |", flush=True)


if __name__ == "__main__":
    main()
