"""HTML is built only through `tag`, which escapes whatever is not already markup."""

import base64
from collections.abc import Iterable
from importlib import resources

from markupsafe import Markup, escape

from howhard.document.privacy import shareable

Content = str | Iterable["Content"] | None

_VOID = {"img", "link", "meta"}


def tag(name: str, /, *content: Content, **attributes: object) -> Markup:
    """`tag("p.note", text, aria_label=...)`. An attribute that is None is left out."""
    element, *classes = name.split(".")
    named = {"class": " ".join(filter(None, classes)) or None, **attributes}
    written = "".join(f' {key.replace("_", "-")}="{escape(v)}"' for key, v in named.items() if v is not None)
    return Markup(f"<{element}{written}>" + ("" if element in _VOID else f"{joined(content)}</{element}>"))


def joined(content: Content) -> Markup:
    if isinstance(content, str):
        return content if isinstance(content, Markup) else escape(shareable(content))
    return Markup().join(map(joined, content or ()))


def legend(entries: Iterable[tuple[str, str]]) -> Markup | None:
    """Each entry is a swatch's classes and its meaning."""
    items = [tag("li", tag(f"i.{look}"), tag("bdi", meaning)) for look, meaning in entries]
    return tag("ul.legend", items) if items else None


def asset(package: str, name: str) -> Markup:
    return Markup(resources.files(package).joinpath("assets", name).read_text(encoding="utf-8"))


def data_uri(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
