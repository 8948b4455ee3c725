"""Which key signs a ledger entry."""

import os
from pathlib import Path

from evidence.authority.keys import Key, PublicKey, Role, agent_key, public_half, signing_key
from evidence.authority.ledger import Ledger
from evidence.authority.policy import Signer
from evidence.model.errors import InvalidInput
from evidence.packet.git import git_value


def reviewer_of(ledger: Ledger, key: str | os.PathLike[str] | None) -> tuple[Key, Signer]:
    """`key`, else the environment's, else git's where it is listed, else the user's own.

    One that would not count is refused.
    """
    if key is None and not Role.REVIEW.from_environment and ledger.signers.checked:
        signing = _from_git(ledger) or signing_key(Role.REVIEW)
    else:
        signing = signing_key(Role.REVIEW, None if key is None else Path(key))
    reviewer = ledger.identify(signing.public, Role.REVIEW)
    ledger.signers.require(reviewer, Role.REVIEW, "The review key")
    return signing, reviewer


def _from_git(ledger: Ledger) -> Key | None:
    root = ledger.store.root.parent
    if not root.is_dir() or git_value(root, "config", "gpg.format") != "ssh":
        return None
    setting = git_value(root, "config", "user.signingkey") or ""
    literal = setting.startswith(("key::", "ssh-"))
    top = git_value(root, "rev-parse", "--show-toplevel") or root
    path = Path(top, os.path.expanduser(setting))
    try:
        public = PublicKey.parse(setting.removeprefix("key::")) if literal else public_half(path)
    except (ValueError, OSError, InvalidInput):
        return None
    if not ledger.identify(public, Role.REVIEW).listed:
        return None
    if literal:
        return agent_key(Role.REVIEW, public, "git's user.signingkey")
    return signing_key(Role.REVIEW, path)
