"""The boots that tests share, since boots are slow, and the line of counts that ends a run."""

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


def pytest_unconfigure(config):
    """A skipped test is not a pass."""
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter:
        passed = len(reporter.stats.get("passed", []))
        failed = sum(len(reporter.stats.get(kind, [])) for kind in ("failed", "error", "skipped"))
        reporter.write_line(f"{passed} passed, {failed} failed")
