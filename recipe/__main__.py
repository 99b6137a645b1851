"""Rebuild the shipped models. The same command carries on after an interruption."""

import argparse
from pathlib import Path

from howhard.cli.output import progress_bar
from howhard.core.files import cache_folder
from howhard.models.folder import save_model
from howhard.reproduce.data import PaperData
from recipe.distillation import Schedule
from recipe.shipped import build_accurate, build_fast


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m recipe", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with VSD_dataset.csv, split.csv and VOC2012")
    parser.add_argument("more", type=Path, help="the folder with photographs/ and strange/, as in recipe/sources.toml")
    parser.add_argument("output", type=Path, help="where the folders `fast` and `accurate` go")
    parser.add_argument("--steps", type=int, default=Schedule.steps)
    parser.add_argument("--seed", type=int, default=Schedule.seed)
    parser.add_argument("--work", type=Path, help="where the checkpoint goes; use a new folder for new data")
    arguments = parser.parse_args()
    schedule = Schedule(steps=arguments.steps, seed=arguments.seed)
    work = arguments.work or cache_folder(f"recipe-{schedule.steps}-{schedule.seed}")
    with progress_bar() as progress:
        data = PaperData(arguments.data, progress=progress)
        save_model(fast := build_fast(data, arguments.more, schedule, work), arguments.output / "fast")
        print(fast.description.accuracy, flush=True)
        save_model(accurate := build_accurate(data, fast), arguments.output / "accurate")
        print(accurate.description.accuracy)


main()
