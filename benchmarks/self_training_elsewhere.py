"""What self-training gains on any set with a folder for each class, such as CIFAR-10."""

import argparse
from pathlib import Path

import numpy as np

import howhard


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--labels", type=int, nargs="+", default=[20, 50, 100])
    parser.add_argument("--repeats", type=int, default=10)
    options = parser.parse_args()

    dataset = howhard.read_dataset(options.dataset)
    test, train = np.split(np.random.default_rng(0).permutation(len(dataset)), [len(dataset) // 3])
    print("| Labelled | Pool | mAP without the pool | Gain |\n| ---: | ---: | ---: | ---: |")
    for count in options.labels:
        result = howhard.self_train(
            dataset.take(train), test=dataset.take(test), keep_labels=count, repeats=options.repeats
        )
        own = result.heuristics[result.heuristic]
        print(f"| {result.labelled} | {result.pool} | {own.by_round[0]:.1f} | {own.gain:+.2f} |")


if __name__ == "__main__":
    main()
