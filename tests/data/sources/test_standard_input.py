import io
import os
import shutil
import sys

import pytest

from howhard.data.sources.finder import ref_from_id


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
    result = run("score", "--json", *(["--encoding", encoding] if encoding == "cp1252" else []))
    assert (result.status, result.json["image"]) == (0, images)


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems take only Unicode names")
def test_names_that_are_not_utf8_are_bytes_as_find_prints_them(run, photos, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(photos / "rocket.jpg", os.fsdecode(b"caf\xe9.jpg"))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"caf\xe9.jpg\ncaf\\xe9.jpg\nfus\xe9e.jpg\n")))
    result = run("score", "--json")
    assert (result.json["image"], result.json["status"]) == (["caf\\xe9.jpg", "fus\\xe9e.jpg"], ["ok", "missing"])
    assert "--encoding" in result.err
    assert ref_from_id("caf\\xe9.jpg").load() == (photos / "rocket.jpg").read_bytes()
