"""The boots that tests share, since boots are slow, and the line of counts that ends a run."""

import functools

import pytest

from vm.cycle import Cycle, measure, record
from vm.guest import Guest


@functools.cache
def recorded_on(kernel):
    guest = Guest()
    return guest, record(guest, kernel=kernel)


@pytest.fixture(scope="session")
def recorded():
    """A guest as its recording left it. Boot only clones of it."""
    return recorded_on("6.1")[0]


@pytest.fixture(scope="session")
def cycle_on():
    """For a kernel: the recorded guest, and its cold, recording and prefetched boots."""
    @functools.cache
    def run(kernel):
        guest, recording = recorded_on(kernel)
        with guest.clone() as cold, guest.clone() as warm:
            return guest, Cycle(measure(cold, kernel=kernel, options="rd.bootwarm=0"), recording,
                                measure(warm, kernel=kernel))

    return run


@pytest.fixture(scope="session")
def cycle(cycle_on):
    return cycle_on("6.1")[1]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file stays on one worker. So do all that use a cycle, or each worker would boot its own."""
    cycling = {item.path for item in items if "cycle_on" in item.fixturenames}
    for item in items:
        item.add_marker(pytest.mark.xdist_group("cycle" if item.path in cycling
                                                else item.path.stem))


def pytest_unconfigure(config):
    """A skipped test is not a pass."""
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter:
        passed = len(reporter.stats.get("passed", []))
        failed = sum(len(reporter.stats.get(kind, [])) for kind in ("failed", "error", "skipped"))
        reporter.write_line(f"{passed} passed, {failed} failed")
