"""`evidence signers`: who may sign."""

from collections.abc import Iterable

from evidence.api.arguments import many, one_of
from evidence.history.keys import Role
from evidence.history.project import Project, StrPath
from evidence.history.signer_edits import add_signer, list_signers, retire_signer
from evidence.history.store import Store
from evidence.model.results import SignerList

_ROLES = {role.word: role for role in Role}


class signers:
    """The subcommands, as `evidence.signers.list`, `.add` and `.retire`."""

    @staticmethod
    def list(*, project: StrPath | None = None) -> SignerList:
        """Each listed key, its roles and whether it is in service."""
        return list_signers(Store(Project.find(project).store))

    @staticmethod
    def add(
        name: str,
        *,
        role: str,
        public_key: StrPath | None = None,
        aliases: Iterable[str] = (),
        project: StrPath | None = None,
    ) -> SignerList:
        """List a key for `run` or `review`: a .pub file or its line, by default your own.

        `aliases` are the same person's other names: the logins and emails that they commit under.
        """
        one_of(_ROLES, role=str(role))
        store = Store(Project.find(project).store)
        with store.writing():
            return add_signer(store, name, _ROLES[role], public_key, many(aliases))

    @staticmethod
    def retire(
        name: str,
        *,
        role: str | None = None,
        notes: str = "",
        key: StrPath | None = None,
        project: StrPath | None = None,
    ) -> SignerList:
        """End a name's keys, or one fingerprint, for good. The review key `key` signs this."""
        one_of(_ROLES, role=role)
        store = Store(Project.find(project).store)
        with store.writing():
            return retire_signer(store, name, _ROLES.get(role or ""), key, notes)
