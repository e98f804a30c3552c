"""Boots are slow, so the tests share them."""

import functools

import pytest

from vm.cycle import run_cycle
from vm.guest import Guest


@pytest.fixture(scope="session")
def cycle_on():
    """For a kernel: the guest, left with its list, and its cold, recording and prefetched boots."""
    @functools.cache
    def run(kernel):
        guest = Guest()
        return guest, run_cycle(guest, kernel=kernel)

    return run


@pytest.fixture(scope="session")
def cycle(cycle_on):
    return cycle_on("6.1")[1]


@pytest.fixture(scope="session")
def recorded(cycle_on):
    """A guest with a list. Boot only clones of it."""
    return cycle_on("6.1")[0]
