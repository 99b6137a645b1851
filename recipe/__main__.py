"""Rebuild the shipped models from the paper's data. The same command carries on after an interruption."""

import argparse
from pathlib import Path

from howhard.cli.output import progress_bar
from howhard.core.files import cache_folder, require_new_folder
from howhard.models.folder import SHIPPED, save_model
from howhard.reproduce.data import PaperData
from recipe.distillation import Schedule
from recipe.shipped import build_accurate, build_fast


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m recipe", description=__doc__)
    parser.add_argument("model", choices=SHIPPED)
    parser.add_argument("data", type=Path, help="the folder with VSD_dataset.csv, split.csv and VOC2012")
    parser.add_argument("output", type=Path, help="the new model folder")
    parser.add_argument("--steps", type=int, default=Schedule.steps)
    parser.add_argument("--seed", type=int, default=Schedule.seed)
    parser.add_argument("--work", type=Path, help="where the checkpoint goes; use a new folder for new data")
    arguments = parser.parse_args()
    require_new_folder(arguments.output)
    schedule = Schedule(steps=arguments.steps, seed=arguments.seed)
    work = arguments.work or cache_folder(f"recipe-{schedule.steps}-{schedule.seed}")
    with progress_bar() as progress:
        data = PaperData(arguments.data, progress=progress)
        model = build_fast(data, schedule, work) if arguments.model == "fast" else build_accurate(data)
    save_model(model, arguments.output)
    print(model.description.accuracy)


main()
