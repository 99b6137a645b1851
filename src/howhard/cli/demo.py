import tempfile
from importlib.util import find_spec
from pathlib import Path

import howhard
from howhard.cli import options
from howhard.cli.output import print_json, save_report, say
from howhard.cli.score_summary import print_extremes
from howhard.core.errors import install_hint


def demo(report: options.Report = Path("howhard-demo.html"), as_json: options.Json = False) -> None:
    """Rank a few sample photographs, and write the report."""
    from howhard.data.sources.samples import sample_photographs

    with tempfile.TemporaryDirectory() as heatmaps:
        table = howhard.score(sample_photographs(), heatmaps=heatmaps)
        names = table.frame["image"].str.replace(r".*[/\\]", "")
        brief = howhard.ScoreTable(table.frame.with_columns(names).drop("heatmap"))
        (print_json if as_json else print_extremes)(brief)
        save_report(table, report)
    if not find_spec("skimage"):
        say(f"For more photographs, {install_hint('demo')}.")
