import io
import sys
from html.parser import HTMLParser

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from PIL import Image

import howhard
from howhard.cli.output import print_csv
from howhard.document.blocks import Box, Card, Figures, Gallery, Notes, Section, Table, Text
from howhard.document.plots import Axis, Bars, Chart, Dot, Dots, Line, Points, Rule
from howhard.document.terminal import print_document


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags += [] if tag in ("wbr", "span") else [(tag, {name for name, _ in attributes} - {"class"})]

    def handle_data(self, data):
        self.text += data


def saying(text):
    picture = Card(lambda: Image.new("RGB", (8, 8)), text, text, text, [Box((0, 0, 1, 1), text)])
    blocks = [
        Section(text, [Text(text), Notes([text]), Figures([(text, text)]), Table([text], [[text]])]),
        Chart(text, Axis(text), Axis(text), [Line([0, 1], [0, 1], name=text)]),
        Dots(text, Axis(text), [Dot(text, 1)]),
        Gallery([picture, Card(text, text)], key=[("red", text)]),
    ]
    return howhard.Document(text, blocks, lead=text, notes=[text], made_from={"Scores": text})


@given(st.lists(st.sampled_from([*"<>&\"'*_`|[]()#-!\\~ 猫a1.", "<script>", "&amp;", "](x)"]), min_size=1, max_size=9))
def test_users_text_stays_text_on_a_page_and_in_markdown(pieces):
    text = " ".join(f"{''.join(pieces)}z".split())
    for render in (howhard.Document.to_html, lambda one: MarkdownIt("js-default").render(one.to_markdown())):
        parsed = Parsed(render(saying(text)))
        assert parsed.tags == Parsed(render(saying("plain"))).tags
        assert text in parsed.text


def test_a_terminal_gets_no_escape_codes_and_nothing_that_it_cannot_encode():
    stream = io.TextIOWrapper(io.BytesIO(), "cp1252")
    print_document(saying("τ \x1b[2J[bold]猫"), stream)
    stream.seek(0)
    assert stream.readline() == "tau ?[2J[bold]\\u732b\n"


@pytest.mark.parametrize(("is_terminal", "printed"), [(True, "a?[2J.jpg"), (False, "a\x1b[2J.jpg")])
def test_a_table_keeps_its_escape_codes_only_in_a_pipe(is_terminal, printed, capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: is_terminal)
    print_csv(pl.DataFrame({"image": ["a\x1b[2J.jpg"]}))
    assert capsys.readouterr().out == f"image\n{printed}\n"


def test_whatever_is_left_out_is_counted():
    table = Table(["n"], [[str(n)] for n in range(80)])
    document = howhard.Document("Long", [table, Gallery([Card(None, "a.jpg")], total=9)])
    assert "30 more rows" in document.to_text()
    assert "Showing 1 of 9." in document.to_html()
    assert "| 40 |" in document.to_markdown()


@given(st.lists(st.none() | st.floats(width=32), max_size=5), st.booleans())
def test_charts_take_any_numbers(values, log):
    series = [Line(values, values, values, values), Points(values, values), Bars(values[1:], values), Rule(y=0)]
    dots = [Dot("a", np.nan if value is None else value, value, value) for value in values]
    blocks = [Chart("", Axis(log=log), Axis(log=log), series), Dots("", Axis(), dots, bars=True)]
    drawn = howhard.Document("Chart", blocks).to_html().partition("<main")[2].partition("<footer")[0]
    assert "nan%" not in drawn
    assert "inf%" not in drawn


@pytest.mark.parametrize("name", ["report.html", "report.md"])
def test_a_report_replaces_only_a_report(name, tmp_path):
    path = tmp_path / name
    path.write_text("My own notes")
    with pytest.raises(howhard.HowhardError, match="overwrite=True"):
        howhard.write_report(saying("first"), path)
    howhard.write_report(saying("first"), path, overwrite=True)
    howhard.write_report(saying("second"), path)
    assert "second" in path.read_text(encoding="utf-8")
    with pytest.raises(howhard.HowhardError, match="one of the inputs"):
        howhard.write_report(saying(str(path)), path, overwrite=True)
