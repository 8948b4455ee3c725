import pytest
from capping import Capped


@pytest.fixture
def site(tmp_path):
    site = Capped(tmp_path / "project")
    site.write({"contracts/default.toml": 'version = 1\nisolation = "copy"\n'})
    site.echo()
    return site
