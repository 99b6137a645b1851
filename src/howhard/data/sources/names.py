"""Names as a table spells them: in UTF-8, and with no secret of a URL."""

import hashlib
import re
from urllib.parse import unquote

from howhard.core.file_names import is_image_name, table_name

MEMBER_MARK = "::"
"""Stands between a container and a member's name in an id."""

# One letter before the colon is a Windows drive. A password may hold a slash that nobody escaped.
_ORIGIN = re.compile(r"[A-Za-z][\w+.-]{1,30}://(?:[^/?#@:\[]*:(?!\d*(?:[/?#]|$))[^@]*@)?[^/?#]*")
# In these, what stands before the @ is a container's name.
_AT_IS_NO_LOGIN = re.compile(r"(?i)(abfss?|az|wasbs?|oci)://[^:]*$")

# Parameters that grant access, and so never tell one image from another.
_CREDENTIAL = re.compile(
    r"x-(amz|goog|oss|bce|cos|tos)-.*|(.*[_-])?sig|auth|authorization|pwd|pass|hmac|jwt|expires?|policy|key-pair-id"
    r"|.*(signature|passw(or)?d|secret|credential|api.?key|access.?(key|id|token)).*"
)
_AZURE_SIGNED = re.compile(r"s(p|t|e|v|r|s|i|ip|pr|rt|dd|es|k[a-z]+|[ac]u?o?id|uoid)")
_MAY_BE_CREDENTIAL = re.compile(r".*(token|key|code|session|ticket|hash|auth|user|login).*|[kst]|sid|")
_NAMES_A_FILE = re.compile(r"(image|img|photo|file|uu)?[_-]?(id|name|path)?")
_PLAIN_SETTING, _PLAIN_NAME = re.compile(r"[\w.,:-]{0,11}"), re.compile(r"[\w.,/ -]*")


def origin_of(name: str) -> str | None:
    """A URL's scheme and its host or bucket, with any login. None for a path."""
    return found[0] if "://" in name and (found := _ORIGIN.match(name)) else None


def is_web_address(name: str) -> bool:
    return name[:8].lower().startswith(("http://", "https://"))


def without_query(name: str) -> str:
    return re.split("[?#]", without_login(name), maxsplit=1)[0] if is_web_address(name) else name


def without_login(name: str) -> str:
    """The name less all that may grant access: a login, a signature, a token. It stays distinct from other names."""
    if "://" not in name:
        return name
    name = _ORIGIN.sub(_bare_origin, name)
    if not (start := re.search(r"(?i)https?://[^?#]*[?#]", name)):
        # In a bucket, a question mark may be part of a name.
        address, mark, query = name.partition("?")
        is_signed = any(_CREDENTIAL.fullmatch(key) for key in re.findall(r"(?:^|&)([\w-]+)=", query.lower()))
        return address if mark and is_signed else name
    address, rest = name[: start.end() - 1], name[start.end() - 1 :]
    if re.search(r"\.\w+::", start[0]):
        return name  # The ? or # is in a member's name.
    rest, mark, member = (rest, "", "") if is_image_name(address) else rest.partition(MEMBER_MARK)
    query = _public_query(rest.partition("#")[0][1:])
    return address + (f"?{query}" if query else "") + mark + member


def _bare_origin(origin: re.Match[str]) -> str:
    return origin[0] if _AT_IS_NO_LOGIN.match(origin[0]) else re.sub(r"(?s)(?<=://).*@", "", origin[0])


def _public_query(query: str) -> str:
    """A value that may be a secret, or may just as well say which image is meant, becomes a digest."""
    parts = [part.partition("=") if "=" in part else ("", "", part) for part in query.split("&") if part]
    is_azure = any(name == "sig" for name, _, _ in parts)
    public = []
    for name, equals, value in parts:
        key, text = unquote(name).lower(), unquote(value)
        if _CREDENTIAL.fullmatch(key) or (is_azure and _AZURE_SIGNED.fullmatch(key)):
            continue
        if (key and _NAMES_A_FILE.fullmatch(key)) or is_image_name(text):
            is_plain = bool(_PLAIN_NAME.fullmatch(text))
        else:
            is_plain = bool(_PLAIN_SETTING.fullmatch(text)) and not _MAY_BE_CREDENTIAL.fullmatch(key)
        if not is_plain and not re.fullmatch("~[0-9a-f]{12}", value):
            value = "~" + hashlib.sha256(value.encode(errors="replace")).hexdigest()[:12]
        public.append(name + equals + value)
    return "&".join(public)


def as_id(name: str) -> str:
    return table_name(without_login(name))
