from pathlib import Path

import howhard
from howhard.cli import options
from howhard.cli.output import finish, say
from howhard.cli.score_summary import print_extremes


def demo(
    report: options.Report = Path("howhard-demo.html"),
    as_json: options.Json = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Rank a few sample photographs, and write the report."""
    from howhard.data.sources.samples import sample_photographs

    photographs = {path.name: path.read_bytes() for path in sample_photographs()}
    scored = howhard.score(list(photographs.values()))
    rows = scored.frame.with_columns(scored.frame["image"].replace(scored.images, list(photographs)))
    table = howhard.ScoreTable(rows, "the sample photographs", previews=photographs)
    finish(table, report=report, as_json=as_json, overwrite=overwrite, show=print_extremes)
    say("Open the report in a browser. Then try your own: howhard score photos/ --report report.html")
