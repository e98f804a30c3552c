"""Ends the run with one plain line of counts, in which a skipped test is not a pass."""


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter:
        passed = len(reporter.stats.get("passed", []))
        failed = sum(len(reporter.stats.get(kind, [])) for kind in ("failed", "error", "skipped"))
        reporter.write_line(f"{passed} passed, {failed} failed")
