"""Runs the sanitized command line, so that a memory error fails the test that caused it."""
import os
import subprocess
from pathlib import Path

import pytest

# The sanitizers exit with 1 by default, which would pass for a refusal.
SANITIZER_OPTIONS = {"ASAN_OPTIONS": "exitcode=99", "UBSAN_OPTIONS": "exitcode=99"}


@pytest.fixture(scope="session")
def bootwarm():
    """bootwarm(*args, status=0, **subprocess_kwargs) gives the finished process."""
    program = Path(os.environ.get("BOOTWARM_BUILD", "build")).resolve() / "bootwarm-sanitized"

    def run(*args, status=0, env=None, wrapper=(), **kwargs):
        defaults = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 120}
        if "input" not in kwargs:
            defaults["stdin"] = subprocess.DEVNULL
        result = subprocess.run(
            [*wrapper, program, *args], encoding="utf-8",
            env={**(os.environ if env is None else env), **SANITIZER_OPTIONS},
            **{**defaults, **kwargs})
        statuses = status if isinstance(status, tuple) else (status,)
        assert result.returncode in statuses, f"{args} ended with:\n{result.stderr}"
        return result

    return run
