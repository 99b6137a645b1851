"""The words that participants see, and a lab's own in their place."""

import re
import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path

from howhard.core.errors import UsageError, require_choice
from howhard.core.files import StrPath
from howhard.core.text import read_text

MAX_TEXT_CHARS = 100_000
TEMPLATE = Path(__file__).with_name("texts.toml").read_text("utf-8")
ENGLISH: dict[str, str] = {name: text for name, text in tomllib.loads(TEMPLATE).items() if name != "classes"}
MAIN_TEXTS = ("title", "question", "consent", "instructions")
"""These have their own settings."""

_BLANK = re.compile(r"\{\w+\}")


def read_texts(path: StrPath) -> tuple[dict[str, str], dict[str, str]]:
    """The texts, and the names of the classes."""
    try:
        texts = tomllib.loads(read_text(path))
        if not isinstance(classes := texts.pop("classes", {}), dict):
            raise UsageError("classes must be a [classes] section.")
        require_texts(texts, classes)
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not TOML: {error}. `howhard study texts` prints a file to start from.") from error
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from error
    return texts, classes


def require_texts(texts: Mapping[str, str], classes: Mapping[str, str]) -> None:
    for name, text in (*texts.items(), *classes.items()):
        if not isinstance(text, str) or not 0 < len(text.strip()) <= MAX_TEXT_CHARS:
            raise UsageError(f"The {name} text must be a string of 1 to {MAX_TEXT_CHARS:,} characters.")
    for name, text in texts.items():
        if name not in ENGLISH:
            guesses = "".join(f" Did you mean {guess}?" for guess in get_close_matches(name, ENGLISH, 1))
            raise UsageError(f"No text is called {name}.{guesses} `howhard study texts` lists them.")
        blanks = _BLANK.findall(ENGLISH[name])
        if name not in MAIN_TEXTS and (strays := [blank for blank in _BLANK.findall(text) if blank not in blanks]):
            raise UsageError(f"The {name} text cannot fill in {strays[0]}. In English it is: {ENGLISH[name]}")
    require_choice("direction", texts.get("direction", "ltr"), ("ltr", "rtl"))
    if "{target}" not in texts.get("question", ENGLISH["question"]):
        raise UsageError("The question must hold {target}, which stands for the class.")
