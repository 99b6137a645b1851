"""Make docs/page.jpg: the score page for crops of freely licensed photographs, with their real scores."""

import argparse
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import skimage.data
from PIL import Image
from playwright.sync_api import sync_playwright

import howhard

# Public domain or CC0, as scikit-image's documentation says of each.
_PHOTOGRAPHS = ("astronaut", "camera", "chelsea", "coffee", "rocket", "coins")
_CROPS_OF_EACH = 30


def write_crops(folder: Path) -> None:
    generator = np.random.default_rng(0)
    for name in _PHOTOGRAPHS:
        photograph = Image.fromarray(getattr(skimage.data, name)())
        (folder / name).mkdir(parents=True)
        for number in range(_CROPS_OF_EACH):
            width = min(photograph.width, photograph.height * 4 / 3) * generator.uniform(0.55, 1)
            size = np.array([width, width * 3 / 4])
            corner = (photograph.size - size) * generator.uniform(0.1, 0.6, 2)
            crop = photograph.resize((480, 360), box=(*corner, *(corner + size)))
            crop.save(folder / name / f"crop_{number:02}.jpg", quality=92)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", nargs="?", type=Path, default=Path("docs/page.jpg"))
    output = parser.parse_args().output.absolute()
    with tempfile.TemporaryDirectory() as folder, chdir(folder), sync_playwright() as playwright:
        write_crops(Path("photos"))
        with howhard.view(howhard.score("photos"), browser=False) as viewer:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1280, "height": 790}, device_scale_factor=1.25)
            page.set_default_timeout(300_000)
            page.goto(viewer.url)
            page.get_by_label("Search by name").fill("crop_07")
            page.get_by_label("Search by name").blur()
            page.locator(".landmark").first.wait_for()
            page.wait_for_function("() => document.querySelectorAll('.card img').length === 6")
            page.screenshot(path=output, quality=84)


if __name__ == "__main__":
    main()
