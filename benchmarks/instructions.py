"""Run a benchmark as if on an ordinary AVX2 processor, or compare scores there with this processor's own.

    python -m benchmarks.instructions run peer_ratio PHOTOS
    python -m benchmarks.instructions compare PHOTOS --model fast

It needs Linux, a C compiler, and a processor that can trap CPUID.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import howhard

_NOTABLE = {"AVX2": "AVX2", "AVX512F": "AVX-512", "AVX512VNNI": "VNNI", "AVX512BF16": "bfloat16", "ASIMD": "NEON"}


def in_use() -> str:
    """The instructions that libraries in this process can see."""
    from numpy._core._multiarray_umath import __cpu_features__ as features  # NumPy only prints them publicly.

    return ", ".join(name for feature, name in _NOTABLE.items() if features.get(feature))


def avx2_environment(folder: Path) -> dict[str, str]:
    library = folder / "avx2_only.so"
    subprocess.run(
        ["cc", "-O2", "-shared", "-fPIC", "-o", library, Path(__file__).with_name("avx2_only.c")], check=True
    )
    # The C library chooses its routines before any other is loaded.
    tunables = "glibc.cpu.hwcaps=-AVX512F,-AVX512VL,-AVX512BW,-AVX512DQ"
    return os.environ | {"LD_PRELOAD": str(library), "GLIBC_TUNABLES": tunables}


def compare(photos: Path, model: str, folder: Path) -> None:
    command = [sys.executable, "-m", "howhard", "score", str(photos), "--model", model, "-o", str(folder / "avx2.csv")]
    subprocess.run(command, env=avx2_environment(folder), check=True, capture_output=True)
    gaps = np.abs(howhard.read_scores(folder / "avx2.csv").scores - howhard.score(photos, model=model).scores)
    print(f"{model} on {len(gaps):,} images, {in_use()} against AVX2: the largest difference is {gaps.max():.4f}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    jobs = parser.add_subparsers(dest="job", required=True)
    jobs.add_parser("run").add_argument("words", nargs=argparse.REMAINDER, help="a benchmark's name and arguments")
    comparing = jobs.add_parser("compare")
    comparing.add_argument("photos", type=Path)
    comparing.add_argument("--model", default="fast")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.job == "compare":
            compare(options.photos, options.model, Path(scratch))
        else:
            command = [sys.executable, "-m", f"benchmarks.{options.words[0]}", *options.words[1:]]
            subprocess.run(command, env=avx2_environment(Path(scratch)), check=True)


if __name__ == "__main__":
    main()
