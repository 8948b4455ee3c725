"""What a command in a workspace is given: an allowlist of variables, and a way to find tools."""

import os
import shutil
import site
import sys
from collections.abc import Mapping
from pathlib import Path

from attrs import field, frozen

from evidence.workspace.output import Secrets

_INHERITED = (
    "LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "TZ", "USER", "LOGNAME", "LD_LIBRARY_PATH",
    "SSL_CERT_FILE", "SSL_CERT_DIR", "VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "PYENV_VERSION",
    "NODE_PATH", "JAVA_HOME", "GOROOT", "GOPATH", "RUSTUP_TOOLCHAIN", "SDKROOT", "DEVELOPER_DIR",
    "CC", "CXX", "CGO_ENABLED", "GOTOOLCHAIN",
)  # fmt: skip

# These tools look under the home folder, which a workspace replaces.
_MANAGERS = {
    "PYENV_ROOT": ".pyenv",
    "RBENV_ROOT": ".rbenv",
    "NVM_DIR": ".nvm",
    "VOLTA_HOME": ".volta",
    "COREPACK_HOME": ".cache/node/corepack",
    "ASDF_DATA_DIR": ".asdf",
    "MISE_DATA_DIR": ".local/share/mise",
    "RUSTUP_HOME": ".rustup",
    "CARGO_HOME": ".cargo",
    "GOMODCACHE": "go/pkg/mod",
}


@frozen(kw_only=True)
class Access:
    """What a suite grants its commands."""

    env: Mapping[str, str] = field(factory=dict)
    pass_env: tuple[str, ...] = ()
    network: bool = False
    read: tuple[str, ...] = ()

    @property
    def passed(self) -> dict[str, str]:
        return {name: os.environ[name] for name in self.pass_env if name in os.environ}

    @property
    def secrets(self) -> Secrets:
        return Secrets(self.passed)


def inherited() -> dict[str, str]:
    env = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    path = [*os.environ.get("PATH", os.defpath).split(os.pathsep), os.path.dirname(sys.executable)]
    # A relative entry would let the candidate supply a proof's tool.
    env["PATH"] = os.pathsep.join(dict.fromkeys(os.path.abspath(entry) for entry in path if entry))
    if os.path.isdir(site.getusersitepackages()):
        env["PYTHONUSERBASE"] = site.getuserbase()
    return env | manager_folders() | {"TERM": "dumb", "NO_COLOR": "1"}


def manager_folders() -> dict[str, str]:
    home = Path.home()
    folders = {name: os.environ.get(name, str(home / usual)) for name, usual in _MANAGERS.items()}
    return {name: folder for name, folder in folders.items() if os.path.isdir(folder)}


def find_tool(name: str, source: Path, search: str) -> str | None:
    """A tool named with a folder is taken from the source, any other from the search path."""
    return shutil.which(os.path.join(source, name) if "/" in name else name, path=search)
