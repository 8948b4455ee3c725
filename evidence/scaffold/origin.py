"""Where CI can get this copy of evidence. Never by name: on a registry, that is someone else's."""

import json
import re
from importlib import metadata
from pathlib import Path
from urllib.parse import unquote, urlsplit

from evidence.model.errors import InvalidInput
from evidence.packet.git import git_value

_URL = re.compile(r"(?:git\+)?(?:https|ssh|file)://[\w.~:/?#@%&=+-]+", re.ASCII)


def checked(url: str) -> str:
    if not _URL.fullmatch(url):
        raise InvalidInput(
            "--install-from must be a URL: evidence is on no package registry.",
            "Give git+https://HOST/PATH@COMMIT, or the URL of a wheel.",
        )
    if re.match(r"(?:git\+)?https://[^/]*@", url):
        raise InvalidInput(
            "--install-from holds a user or a token, which the workflow would publish.",
            "Leave that part out.",
        )
    return url


def installed_from() -> str | None:
    try:
        return pinned(metadata.distribution("evidence-packets").read_text("direct_url.json"))
    except metadata.PackageNotFoundError:
        return None


def pinned(direct_url: str | None) -> str | None:
    """From what the installer recorded (PEP 610). None unless another machine can fetch it."""
    record = json.loads(direct_url or "{}")
    url, commit = record.get("url", ""), record.get("vcs_info", {}).get("commit_id")
    if url.startswith("file:") and "archive_info" not in record:
        url, commit = _published(Path(unquote(urlsplit(url).path)), commit or "HEAD")
    url = re.sub(r"(?<=^https://)[^/]*@", "", url)
    digest = record.get("archive_info", {}).get("hashes", {}).get("sha256")
    # A query may be a token.
    if not url.startswith("https://") or "?" in url or not (commit or digest):
        return None
    url = f"git+{url}@{commit}" if commit else f"{url}#sha256={digest}"
    if "subdirectory" in record:
        url += f"{'&' if '#' in url else '#'}subdirectory={record['subdirectory']}"
    return url if _URL.fullmatch(url) else None


def _published(clone: Path, revision: str) -> tuple[str, str | None]:
    """A local clone's origin, and its commit if the origin has that."""
    if not (clone / ".git").exists():
        return "", None
    commit = git_value(clone, "rev-parse", "--verify", "--end-of-options", revision)
    pushed = commit and git_value(clone, "branch", "-r", "--contains", commit, "--list", "origin/*")
    return git_value(clone, "config", "remote.origin.url") or "", commit if pushed else None
