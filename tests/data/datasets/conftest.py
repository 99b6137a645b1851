import pytest
from PIL import Image


@pytest.fixture
def tree(tmp_path):
    """Write files: text as text, a (width, height) as an image, and a dict or list as JSON."""
    import json

    def write(files, root=tmp_path / "set"):
        for name, content in files.items():
            path = root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, tuple):
                Image.new("RGB", content, "grey").save(path)
            elif isinstance(content, bytes):
                path.write_bytes(content)
            else:
                path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
        return root

    return write


@pytest.fixture
def voc_xml():
    def document(*objects, size=(100, 50)):
        lines = ["<annotation><filename>stale.jpg</filename>"]
        for name, box, *extra in objects:
            tags = zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True)
            corners = "".join(f"<{tag}>{value}</{tag}>" for tag, value in tags)
            lines.append(f"<object>{''.join(extra)}<bndbox>{corners}</bndbox><name>{name}</name></object>")
        lines.append(f"<size><height>{size[1]}</height><width>{size[0]}</width></size></annotation>")
        return "\n".join(lines)

    return document


@pytest.fixture
def coco():
    return {
        "info": {"year": 2020},
        "images": [
            {"id": 0, "file_name": "a.jpg", "width": 100, "height": 50, "camera": "left"},
            {"id": 70, "file_name": "deep/b.jpg", "width": 100, "height": 50},
            {"id": 9, "file_name": "empty.jpg", "width": 100, "height": 50},
        ],
        "categories": [{"id": 7, "name": "dog"}, {"id": 0, "name": "cat"}],
        "annotations": [
            {"id": 0, "image_id": 0, "category_id": 0, "bbox": [10, 10, 40, 20], "keypoints": [1, 2, 2]},
            {"id": 5, "image_id": 70, "category_id": 7, "segmentation": [[10, 5, 30, 5, 20, 25]]},
            {"id": 6, "image_id": 70, "category_id": 0, "bbox": [0, 0, 100, 50], "iscrowd": 1}
            | {"segmentation": {"counts": "a\\b1", "size": [50, 100]}},
        ],
    }
