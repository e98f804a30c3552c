"""Runs the sanitized command line, so that a memory error fails the test that caused it."""
import os
import subprocess
import sys
from pathlib import Path

import pytest

SANITIZED = Path(os.environ.get("BOOTWARM_BUILD", "build")).resolve() / "bootwarm-sanitized"
REAPER = Path(__file__).with_name("reaper.py")


@pytest.fixture(scope="session")
def bootwarm(tmp_path_factory):
    """bootwarm(*args, status=0, **subprocess_kwargs) gives the finished process.

    For the verb `run`, it also waits for the detached process, which must end well.
    """
    def run(*args, status=0, env=None, wrapper=(), program=SANITIZED, **kwargs):
        defaults = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 120}
        if "input" not in kwargs:
            defaults["stdin"] = subprocess.DEVNULL
        # The sanitizers exit with 1 by default, which would pass for a refusal.
        options, logs = "exitcode=99", None
        if "run" in args:
            # The detached process has no standard error.
            logs = tmp_path_factory.mktemp("logs")
            options += f":log_path={logs}/sanitizer"
            wrapper = [sys.executable, "-I", "-S", REAPER, logs / "orphans", *wrapper]
        result = subprocess.run(
            [*wrapper, program, *args], encoding="utf-8",
            env={**(os.environ if env is None else env),
                 "ASAN_OPTIONS": options, "UBSAN_OPTIONS": options},
            **{**defaults, **kwargs})
        logged = "".join(log.read_text(errors="replace") for log in logs.iterdir()) if logs else ""
        assert not logged, f"{args} left a failure behind:\n{logged}"
        statuses = status if isinstance(status, tuple) else (status,)
        assert result.returncode in statuses, f"{args} ended with:\n{result.stderr}"
        return result

    return run
