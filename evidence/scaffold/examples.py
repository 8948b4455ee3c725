"""The shipped suites and their contract."""

from pathlib import Path

from evidence.packet.listing import CACHE_FOLDERS

_HERE = Path(__file__).parent


def files() -> dict[str, bytes]:
    """A wheel has them under `shipped`. An editable install reads the repository's own."""
    home = _HERE / "shipped" if (_HERE / "shipped").is_dir() else _HERE.parent.parent
    paths = [home / "contracts/default.toml", *sorted(home.glob("scenarios/*/**/*"))]
    return {
        str(path.relative_to(home)): path.read_bytes()
        for path in paths
        # pip compiles the fixtures as it installs them.
        if path.is_file() and CACHE_FOLDERS.isdisjoint(path.relative_to(home).parts)
    }
