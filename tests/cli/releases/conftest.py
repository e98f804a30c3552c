import pytest

from source_trees import Tree


@pytest.fixture
def tree(bootwarm, tmp_path):
    return Tree(bootwarm, tmp_path)
