import pytest
from reviewing import Reviewing


@pytest.fixture
def site(tmp_path):
    site = Reviewing(tmp_path / "a project")
    site.contract()
    site.scenarios("a")
    return site
