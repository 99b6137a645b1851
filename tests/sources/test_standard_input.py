import io
import sys

import pytest


@pytest.mark.parametrize("separator", ["\n", "\r\n", "\r", "\n  \n", "\0"])
def test_a_piped_list_may_name_members(separator, run, pack, pictures, tmp_path, monkeypatch):
    images = [f"{pack(tmp_path / 'a.zip', pictures)}::{name}" for name in ("rocket.jpg", "camera.jpg")]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(separator.join([*images, ""]).encode())))
    result = run("score", "--json")
    assert (result.status, result.json["image"]) == (0, images)
