"""Make docs/page.jpg: the score page for crops of freely licensed photographs, with their real scores."""

import argparse
import shutil
import tempfile
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright
from sklearn.datasets import load_sample_image

import howhard
from howhard.data.sources.samples import sample_photographs

_CREDIT = "Crops of photographs by danielbuechele and vultilion (CC BY 2.0), and of public-domain and CC0 ones."
_CROPS_OF_EACH = 16


def write_crops(folder: Path) -> None:
    photographs = {name: Image.fromarray(load_sample_image(f"{name}.jpg")) for name in ("china", "flower")}
    photographs |= {path.stem: Image.open(path) for path in sample_photographs()}
    generator = np.random.default_rng(0)
    for number in range(_CROPS_OF_EACH):
        (part := folder / f"batch_{number // 4 + 1}").mkdir(parents=True, exist_ok=True)
        for name, photograph in photographs.items():
            width = min(photograph.width, photograph.height * 4 / 3) * (1 - 0.03 * number)
            size = np.array([width, width * 3 / 4])
            # Towards the top, where faces are.
            corner = (photograph.size - size) * generator.uniform((0.2, 0), (0.6, 0.2))
            crop = photograph.resize((480, 360), box=(*corner, *(corner + size)))
            crop.save(part / f"{number:02}_{name}.jpg", quality=92)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", nargs="?", type=Path, default=Path("docs/page.jpg"))
    output = parser.parse_args().output.absolute()
    with tempfile.TemporaryDirectory() as folder, chdir(folder), sync_playwright() as playwright:
        write_crops(Path("photos"))
        with howhard.view(replace(howhard.score("photos"), notes=(_CREDIT,)), browser=False) as viewer:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1360, "height": 826}, device_scale_factor=1.2)
            page.set_default_timeout(300_000)
            page.goto(viewer.url)
            page.locator(".landmark").first.wait_for()
            page.get_by_label("Sort").select_option("By name")
            page.locator(".card:first-child", has_text="00_astronaut").wait_for()
            page.wait_for_function("() => document.querySelectorAll('.card img').length >= 12")
            page.screenshot(path=output, quality=80)


if __name__ == "__main__":
    main()
