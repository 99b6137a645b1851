"""Ask uv's resolver whether the core install comes wholly from wheels, for each platform and Python that we name."""

import argparse
import os
import subprocess
from pathlib import Path

from howhard.core.parallel import thread_map

PYTHONS = ("3.11", "3.12", "3.13", "3.14")
PLATFORMS = {
    "Linux on x86-64, glibc 2.28": "x86_64-manylinux_2_28",
    "Linux on ARM, glibc 2.28": "aarch64-manylinux_2_28",
    "Linux on x86-64, glibc 2.17": "x86_64-manylinux_2_17",
    "Linux on ARM, glibc 2.17": "aarch64-manylinux_2_17",
    "Alpine Linux": "x86_64-unknown-linux-musl",
    "macOS 14 on Apple silicon": "aarch64-apple-darwin",
    "macOS 14 on Intel": "x86_64-apple-darwin",
    "Windows on x86-64": "x86_64-pc-windows-msvc",
    "Windows on ARM": "aarch64-pc-windows-msvc",
}


def obstacle(platform: str, python: str, extras: list[str]) -> str | None:
    """The resolver's own words, if it fails."""
    command = ["uv", "pip", "compile", "--quiet", "--only-binary", ":all:", "pyproject.toml"]
    command += ["--python-platform", platform, "--python-version", python, *(f"--extra={name}" for name in extras)]
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0"}
    done = subprocess.run(command, cwd=Path(__file__).parents[1], env=environment, capture_output=True, text=True)
    return " ".join(done.stderr.split()) if done.returncode else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("extras", nargs="*")
    extras, failures = parser.parse_args().extras, []
    print(f"| Platform | {' | '.join(PYTHONS)} |\n{'|---' * (1 + len(PYTHONS))}|")
    for name, platform in PLATFORMS.items():
        found = list(thread_map(lambda python, platform=platform: obstacle(platform, python, extras), PYTHONS))  # type: ignore[misc]
        print(f"| {name} | {' | '.join('no' if reason else 'yes' for reason in found)} |", flush=True)
        failures += [f"{name}: {reason[:300]}" for reason in found if reason][:1]
    print("", *failures, sep="\n")


if __name__ == "__main__":
    main()
