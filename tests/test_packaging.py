import ast
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
EXTRAS = PROJECT["optional-dependencies"]


def requirements(*lists):
    return {canonicalize_name((each := Requirement(line)).name): each for lines in lists for line in lines}


def imported_libraries():
    modules = set()
    for path in (ROOT / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                modules |= {node.module} if isinstance(node, ast.ImportFrom) else {alias.name for alias in node.names}
    providers = packages_distributions()
    outside = {name.partition(".")[0] for name in modules} - sys.stdlib_module_names - {"howhard", "compression"}
    return {canonicalize_name(providers.get(name, [name])[0]) for name in outside}


def test_the_core_declares_only_what_is_imported_and_nothing_imported_is_undeclared():
    imported, for_users = imported_libraries(), [lines for name, lines in EXTRAS.items() if name != "dev"]
    assert set(requirements(PROJECT["dependencies"])) - imported == set()
    assert imported - set(requirements(PROJECT["dependencies"], *for_users)) == set()


def test_the_lock_file_pins_every_development_dependency_within_its_bounds():
    lines = (ROOT / "requirements-dev.txt").read_text(encoding="utf-8").splitlines()
    locked = requirements(line for line in lines if not line.startswith("#"))
    wanted = requirements(PROJECT["dependencies"], *(lines for name, lines in EXTRAS.items() if name != "ray"))
    for name in wanted.keys() - {"howhard"}:
        assert next(iter(locked[name].specifier)).version in wanted[name].specifier
