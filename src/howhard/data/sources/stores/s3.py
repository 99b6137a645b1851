"""What S3 needs beyond fsspec's common ground."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import fsspec
import fsspec.asyn

from howhard.core.errors import require_extra
from howhard.data.sources.refs import check_file_size

CREDENTIALS_HINT = (
    "Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE. For a public bucket, set "
    "FSSPEC_S3_ANON=true; for an EC2 instance's role, AWS_EC2_METADATA_DISABLED=false."
)
_KEYS_PER_PAGE = 1000
# Some S3-compatible servers send the whole object's checksum with a part of it, which can never match.
_CLIENT_SETTINGS = {"response_checksum_validation": "when_required", "max_pool_connections": 128}


def is_s3(url: str) -> bool:
    return url.startswith(("s3://", "s3a://"))


def s3_options() -> dict[str, Any]:
    """Arguments for s3fs. The user's own fsspec settings still apply."""
    require_extra("s3", "Reading from S3", "s3fs")
    from aiobotocore.session import AioSession

    configured = fsspec.config.conf.get("s3", {})
    session = AioSession(profile=configured.get("profile"))
    # Lacking keys, the SDK would ask the cloud's metadata address, which is a host that nobody named.
    if os.environ.get("AWS_EC2_METADATA_DISABLED", "").lower() != "false":
        session.get_component("credential_provider").remove("iam-role")
    return {
        "session": session,
        "config_kwargs": _CLIENT_SETTINGS | configured.get("config_kwargs", {}),
        "max_concurrency": 1,  # Otherwise each download first asks for the size.
    }


def list_objects(filesystem: Any, url: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Names below a prefix, and their details, a page at a time. s3fs would gather them all first."""
    bucket, _, prefix = url.partition("://")[2].partition("/")
    request = {"Bucket": bucket, "Prefix": prefix, "MaxKeys": _KEYS_PER_PAGE, **filesystem.req_kw}
    while True:
        page = filesystem.call_s3("list_objects_v2", **request)
        for entry in page.get("Contents", []):
            if not entry["Key"].endswith("/"):
                yield entry["Key"].removeprefix(prefix), entry | {"size": entry["Size"]}
        if not page.get("IsTruncated"):
            return
        request["ContinuationToken"] = page["NextContinuationToken"]


def get_object(filesystem: Any, url: str) -> tuple[bytes, dict[str, Any]]:
    """An object's content and details in one request. s3fs gives each in a request of its own."""
    bucket, key, _ = filesystem.split_path(url)
    answer = filesystem.call_s3("get_object", Bucket=bucket, Key=key, **filesystem.req_kw)
    try:
        check_file_size(size := answer["ContentLength"])
        with suppress(Exception):
            return fsspec.asyn.sync(filesystem.loop, answer["Body"].read), {"size": size, "ETag": answer.get("ETag")}
    finally:
        filesystem.loop.call_soon_threadsafe(answer["Body"].close)
    # The answer broke off, and s3fs knows how to try again.
    return bytes(filesystem.cat_file(url)), {}


def error_code(error: BaseException) -> str | None:
    """S3's own name for a failure that s3fs has reworded."""
    response = getattr(error.__cause__, "response", None)
    return response.get("Error", {}).get("Code") if isinstance(response, dict) else None
