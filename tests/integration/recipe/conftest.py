import pytest

from tests.recipes import Project


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)
