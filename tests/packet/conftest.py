"""Fixtures for the packet tests."""

import pytest
from packet_parts import keygen, write

from evidence.history.keys import Role, signing_key


@pytest.fixture(scope="session")
def key(tmp_path_factory):
    return signing_key(Role.RUN, keygen(tmp_path_factory.mktemp("key") / "key"))


@pytest.fixture
def folder(tmp_path, key):
    return write(tmp_path / "out", key)
