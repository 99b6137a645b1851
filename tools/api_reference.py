"""Write docs/api.md from the docstrings of the public names."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import griffe

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs/api.md"

_OPENING = """\
# Python reference

Every public name. Anything else may change. Each example runs in a folder that holds `photos/`, a few JPEGs, after
`import howhard`. `python -m tools.api_reference` writes this page from the docstrings.

A `progress` argument is called with a stage's name, the number done, and the total if it is known. A bad input or
set-up raises [`HowhardError`](#howharderror).
"""
_LONGEST_LINE = 110


def reference() -> str:
    package = griffe.load("howhard", search_paths=[ROOT / "src"], docstring_parser="google")
    names = dict(sorted(_public(package, ""), key=lambda pair: pair[0].lower()))
    lines = [_OPENING]
    for kind, is_wanted in (("Functions", True), ("Classes", False)):
        links = (f"[`{name}`](#{_anchor(name)})" for name, item in names.items() if item.is_function == is_wanted)
        lines.append(f"**{kind}:** {', '.join(links)}\n")
    for name, item in names.items():
        lines += _entry(name, item, "##")
    return "\n".join(lines)


def _public(module: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    stub = module.filepath.with_suffix(".pyi").read_text(encoding="utf-8")
    for name in (line.split()[-1] for line in stub.splitlines() if line.startswith("from .")):
        item = module[name].final_target if module[name].is_alias else module[name]
        yield from _public(item, f"{name}.") if item.is_module else [(prefix + name, item)]


def _anchor(name: str) -> str:
    return name.lower().replace(".", "")


def _entry(name: str, item: Any, level: str) -> Iterator[str]:
    yield f"{level} {name}\n"
    if item.is_function or any(section.kind.value == "parameters" for section in _sections(item)):
        yield f"```python\n{_signature(name, item)}\n```\n"
    for section in _sections(item):
        yield from _section(section)
    if item.is_class:
        members = {key: member for key, member in item.all_members.items() if not key.startswith("_")}
        if rows := [
            _attribute_row(key, m) for key, m in members.items() if m.is_attribute and (m.annotation or m.docstring)
        ]:
            yield "\n".join(["| Attribute | Type | Meaning |\n|---|---|---|", *rows, ""])
        for key, member in members.items():
            if member.is_function and member.docstring and not member.inherited:
                yield from _entry(f"{name}.{key}", member, "###")


def _sections(item: Any) -> list[Any]:
    return item.docstring.parse(warnings=False) if item.docstring else []


def _signature(name: str, item: Any) -> str:
    parts: list[str] = []
    for parameter in (each for each in item.parameters if each.name not in ("self", "cls")):
        kind = parameter.kind.value
        if kind == "keyword-only" and not any(part.startswith("*") for part in parts):
            parts.append("*")
        stars = {"variadic positional": "*", "variadic keyword": "**"}.get(kind, "")
        parts.append(stars + parameter.name + ("" if stars or parameter.default is None else f"={parameter.default}"))
    lines = [f"{name}("]
    for part in parts:
        if len(lines[-1]) + len(part) > _LONGEST_LINE:
            lines.append("    ")
        lines[-1] += f"{part}, "
    returns = f" -> {item.returns}" if item.is_function and item.returns else ""
    return "\n".join(line.rstrip() for line in lines).removesuffix(",") + f"){returns}"


def _section(section: Any) -> Iterator[str]:
    match section.kind.value:
        case "text":
            yield f"{section.value}\n"
        case "parameters" | "attributes":
            rows = (f"| `{each.name}` | {_cell(each.description)} |" for each in section.value)
            yield "\n".join(["| Name | Meaning |\n|---|---|", *rows, ""])
        case "returns" | "yields" | "raises":
            yield f"**{section.kind.value.title()}:** {' '.join(_cell(each.description) for each in section.value)}\n"
        case "admonition":
            yield f"```pycon\n{section.value.description}\n```\n"
        case other:
            raise ValueError(f"The reference cannot show a docstring's {other} section.")


def _attribute_row(name: str, attribute: Any) -> str:
    kind = f"`{_cell(str(attribute.annotation))}`" if attribute.annotation else ""
    return f"| `{name}` | {kind} | {_cell(attribute.docstring.value) if attribute.docstring else ''} |"


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
