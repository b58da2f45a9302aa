import pytest

from support.results import every_kind


@pytest.fixture(scope="session")
def folders(tmp_path_factory):
    return every_kind(tmp_path_factory.mktemp("kinds"))
