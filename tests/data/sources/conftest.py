import io
import tarfile
import zipfile

import pytest
from PIL import Image


@pytest.fixture(scope="session")
def pictures(photos):
    """Small JPEG files' content, by name."""
    contents = {}
    for path in sorted(photos.iterdir()):
        with Image.open(path) as image:
            image.convert("RGB").resize((96, 64)).save(buffer := io.BytesIO(), "JPEG")
        contents[f"{path.stem}.jpg"] = buffer.getvalue()
    return contents


@pytest.fixture(scope="session")
def pack():
    """Write files, given as a mapping or as pairs, to a zip, a tar or a folder, by the ending of `path`."""

    def write(path, files):
        files = list(files.items()) if isinstance(files, dict) else files
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".zip":
            with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
                for name, content in files:
                    archive.writestr(name, content)
        elif path.suffix:
            packing = {".tar": "", ".tgz": "gz"}.get(path.suffix, path.suffix[1:])
            with tarfile.open(path, f"w:{packing}") as archive:
                for name, content in files:
                    header = tarfile.TarInfo(name)
                    header.size = len(content)
                    archive.addfile(header, io.BytesIO(content))
        else:
            for name, content in files:
                (path / name).parent.mkdir(parents=True, exist_ok=True)
                (path / name).write_bytes(content)
        return path

    return write
