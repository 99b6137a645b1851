import io
import os
import sys
from types import SimpleNamespace

import pytest
import typer.core

from howhard.cli.app import main


@pytest.fixture(autouse=True)
def _two_tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a.csv", "b.csv"):
        (tmp_path / name).write_text("x,1\ny,2\n")


def test_output_that_windows_redirects_survives_a_greek_letter(monkeypatch):
    monkeypatch.setattr(sys, "stdout", stream := io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True))
    for arguments in (["evaluate", "a.csv", "b.csv"], ["--help"]):
        with pytest.raises(SystemExit, match="0"):
            main(arguments)
    assert b"Kendall" in stream.buffer.getvalue()


def test_patterns_are_expanded_on_windows(monkeypatch, capsys):
    monkeypatch.setattr(typer.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr(sys, "argv", ["howhard", "evaluate", "*.csv"])
    with pytest.raises(SystemExit, match="0"):
        main()
    assert "Kendall" in capsys.readouterr().out


@pytest.mark.parametrize(
    "command",
    ["score", "evaluate", "train", "analyze", "select", "slice", "route", "localize", "self-train", "study score"],
)
def test_every_command_that_reads_text_takes_its_encoding(run, command):
    assert "--encoding" in run(*command.split(), "--help").out


def test_a_command_that_reads_a_dataset_takes_the_pixels_of_its_boxes(run):
    assert "--boxes-in" in run("analyze", "--help").out
