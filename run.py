"""Set up a private environment beside this file, then run the demo or the checks in it."""

import argparse
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
# Each job's extra, and the commands that it runs.
JOBS = {
    "demo": ("demo", [["howhard", "demo"]]),
    "test": ("dev", [["pytest"]]),
    "lint": ("dev", [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"]]),
}


def install(extra: str) -> Path:
    """The folder of commands. Packages are installed again only when pyproject.toml changes."""
    environment = ROOT / ".venv"
    commands = environment / ("Scripts" if os.name == "nt" else "bin")
    project, installed = (ROOT / "pyproject.toml").read_bytes(), environment / f"installed-{extra}"
    if not installed.exists() or installed.read_bytes() != project:
        print(f"Installing howhard[{extra}] in {environment}. This happens once.", flush=True)
        if not any(commands.glob("pip*")):
            venv.create(environment, with_pip=True, symlinks=os.name != "nt")
        pip = [str(commands / "python"), "-m", "pip", "install", "--quiet"]
        subprocess.run([*pip, "--editable", f".[{extra}]"], cwd=ROOT, check=True)
        installed.write_bytes(project)
    return commands


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=JOBS)
    parser.add_argument("options", nargs=argparse.REMAINDER, help="passed on to the job's command")
    arguments = parser.parse_args()
    if sys.version_info < (3, 11):  # noqa: UP036 - This file is how a user finds that out.
        sys.exit("howhard needs Python 3.11 or newer.")
    extra, steps = JOBS[arguments.job]
    try:
        commands = install(extra)
        environment = os.environ | {"PATH": f"{commands}{os.pathsep}{os.environ.get('PATH', '')}"}
        for program, *options in steps:
            subprocess.run([commands / program, *options, *arguments.options], cwd=ROOT, env=environment, check=True)
    except subprocess.CalledProcessError as error:
        sys.exit(error.returncode)


if __name__ == "__main__":
    main()
