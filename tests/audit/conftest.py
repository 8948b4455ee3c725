import pytest
from auditing import Audited


@pytest.fixture(scope="session")
def promoted_once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("audited")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(folder))
        patch.setenv("XDG_DATA_HOME", str(folder / "data"))
        site = Audited.new(folder)
        site.advance()
    return site


@pytest.fixture
def site(promoted_once, tmp_path):
    return promoted_once.copy(tmp_path / "a copy")
