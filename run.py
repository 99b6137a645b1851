"""Set up a private environment beside this file, then run the demo or the checks in it."""

import argparse
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
LOCK = "requirements-dev.txt"
INSTALLS = {"core": ["--editable", "."], "dev": ["--editable", ".[dev]", "--constraint", LOCK]}
# What each job installs, and the commands that it runs.
JOBS = {
    "demo": ("core", [["howhard", "demo"]]),
    "test": ("dev", [["pytest", "--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile"]]),
    "lint": ("dev", [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"]]),
}


def install(kind: str) -> Path:
    """The folder of commands. Packages are installed again only when their lists change."""
    environment = ROOT / ".venv"
    commands = environment / ("Scripts" if os.name == "nt" else "bin")
    project = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", LOCK))
    installed = environment / f"installed-{kind}"
    if not installed.exists() or installed.read_bytes() != project:
        print(f"Installing howhard ({kind}) in {environment}. This happens once.", flush=True)
        if not any(commands.glob("pip*")):
            venv.create(environment, with_pip=True, symlinks=os.name != "nt")
        pip = [str(commands / "python"), "-m", "pip", "install", "--quiet"]
        subprocess.run([*pip, *INSTALLS[kind]], cwd=ROOT, check=True)
        installed.write_bytes(project)
    return commands


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=JOBS)
    parser.add_argument("options", nargs=argparse.REMAINDER, help="passed on to the job's command")
    arguments = parser.parse_args()
    if sys.version_info < (3, 11):  # noqa: UP036 - This file is how a user finds that out.
        sys.exit("howhard needs Python 3.11 or newer.")
    kind, steps = JOBS[arguments.job]
    try:
        commands = install(kind)
        environment = os.environ | {"PATH": f"{commands}{os.pathsep}{os.environ.get('PATH', '')}"}
        for program, *options in steps:
            subprocess.run([commands / program, *options, *arguments.options], cwd=ROOT, env=environment, check=True)
    except subprocess.CalledProcessError as error:
        sys.exit(error.returncode)


if __name__ == "__main__":
    main()
