"""Opens paths and object-store URLs through pyarrow, and keeps their credentials out of all text."""

import os
import re
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pyarrow as pa
from pyarrow import fs

from .model import FleetError

STORE_ERRORS = (OSError, ValueError, ImportError, pa.ArrowException)
"""What pyarrow raises if a URL is malformed or a store refuses a request."""

_SCHEME = r"[A-Za-z][A-Za-z0-9+.-]*://"
# The second alternative finds a password with a bare slash. An `@` after `bucket/` is part of a key, and so is one
# after the `host:port/` of HDFS.
_LOGIN = re.compile(rf"({_SCHEME})([^/]*|(?<!fs://)[^/:]*:[^@]*)@")
_PUBLIC_OPTION = re.compile(r"(region|scheme|endpoint_override)=[^@]*")


def is_url(location: str) -> bool:
    return re.match(_SCHEME, location) is not None


def absolute(location: str) -> str:
    """Returns a location that means the same to a worker, whose working folder is another."""
    if location.startswith("file://"):
        return unquote(location.removeprefix("file://").removeprefix("localhost"))
    if is_url(location):
        return location
    try:
        return str(Path(location).absolute()).encode(errors="surrogateescape").decode()
    except (UnicodeError, FileNotFoundError):
        raise FleetError(f"the full path of {location} is gone or is not UTF-8; work from another folder") from None


def redact(location: str) -> str:
    """Replaces a URL's login, and each option that is not known to be public, by `***`."""
    if not is_url(location):
        return location
    if login := _LOGIN.match(location):
        location = f"{login[1]}***@{location[login.end() :]}"
    base, mark, query = location.partition("?")
    options = [option if _PUBLIC_OPTION.fullmatch(option) else "***" for option in query.split("&") if option]
    return base + mark + "&".join(options)


def explain(error: BaseException, location: str) -> str:
    """Returns the text of an error about `location`, without the credentials that it may quote."""
    text = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
    if not is_url(location):
        return text
    login = _LOGIN.match(location)
    secrets = login[2].split(":", 1) if login else []
    options = location.partition("?")[2].split("&")
    secrets += [option.split("=", 1)[-1] for option in options if not _PUBLIC_OPTION.fullmatch(option)]
    text = text.replace(location, redact(location))
    for secret in sorted({*secrets, *map(unquote, secrets)} - {""}, key=len, reverse=True):
        text = re.sub(rf"(?<![A-Za-z0-9]){re.escape(secret)}(?![A-Za-z0-9])", "***", text)
    return text


def locate(location: str) -> tuple[fs.FileSystem, str]:
    """Returns the file system of an absolute path or a URL, and the path within it."""
    if not is_url(location):
        return fs.LocalFileSystem(), location
    login = _LOGIN.match(location)
    if login and re.search("[/?#]", login[2]):
        raise ValueError("the login in the URL has a bare /, ? or #; write these as %2F, %3F and %23")
    url = urlsplit(location, allow_fragments=False)
    if url.scheme in ("http", "https"):
        raise ValueError("a web address is no object store; download the file, or use a URL such as s3://bucket/key")
    store, root = _connect(f"{url.scheme}://{url.netloc}/" + (f"?{url.query}" if url.query else ""))
    return store, (root.rstrip("/") + unquote(url.path)).rstrip("/")


@lru_cache(maxsize=64)
def _connect(root_url: str) -> tuple[fs.FileSystem, str]:
    """Makes one client for each bucket, since making one can take a request."""
    # Without this, the AWS library asks the link-local metadata address for a region and a role, also outside of EC2.
    os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")
    return fs.FileSystem.from_uri(root_url)
