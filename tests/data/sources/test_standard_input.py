import io
import shutil
import sys

import pytest


@pytest.mark.parametrize("separator", ["\n", "\r\n", "\r", "\n  \n", "\0"])
def test_a_piped_list_may_name_members(separator, run, pack, pictures, tmp_path, monkeypatch):
    images = [f"{pack(tmp_path / 'a.zip', pictures)}::{name}" for name in ("rocket.jpg", "camera.jpg")]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(separator.join([*images, ""]).encode())))
    result = run("score", "--json")
    assert (result.status, result.json["image"]) == (0, images)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_list_saved_in_an_editor_names_its_files(encoding, run, photos, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    images = ["café crème.jpg", "fusée.jpg"]
    for name in images:
        shutil.copy(photos / "rocket.jpg", name)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("  \r\n".join(images).encode(encoding))))
    result = run("score", "--json")
    assert (result.status, result.json["image"]) == (0, images)
