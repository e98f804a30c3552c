"""One undisturbed gathering for each kernel and worker."""

import functools

import pytest

from vm.gathering_faults import Gathering


@pytest.fixture(scope="session")
def gathering_on(tmp_path_factory):
    return functools.cache(lambda kernel: Gathering(tmp_path_factory.mktemp(kernel), kernel))
