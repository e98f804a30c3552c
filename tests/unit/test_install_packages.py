"""tests/install-packages against the real apt-get, in a private root that has no packages."""
import fcntl
import os
import shutil
import subprocess

import pytest

from vm.host import SOURCE

LOCKS = ["var/lib/apt/lists/lock", "var/cache/apt/archives/lock", "var/lib/dpkg/lock-frontend",
         "var/lib/dpkg/lock"]


@pytest.fixture
def root(tmp_path):
    for folder in ("bin", "etc/apt/apt.conf.d", "etc/apt/preferences.d", "etc/apt/sources.list.d",
                   "var/lib/apt/lists/partial", "var/cache/apt/archives/partial", "var/lib/dpkg"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "var/lib/dpkg/status").touch()
    (tmp_path / "apt.conf").write_text(
        f'Dir "{tmp_path}"; Dir::State::status "{tmp_path}/var/lib/dpkg/status";\n')
    return tmp_path


def install(root, **stand_ins):
    """Gives the finished process, and the stand-ins' calls."""
    programs = {
        "dpkg-query": "exit 1",
        "sudo": 'exec "$@"',
        "sleep": "",
        "apt-get": 'case "$*" in *update) set -- update ;; *) set -- install ;; esac\n'
                   f'APT_CONFIG=apt.conf exec {shutil.which("apt-get")} "$@"',
        **stand_ins,
    }
    for name, body in programs.items():
        (root / "bin" / name).write_text(f'#!/bin/sh\necho {name} "$@" >>calls\n{body}\n')
        (root / "bin" / name).chmod(0o755)
    result = subprocess.run([SOURCE / "tests/install-packages", "deb"], cwd=root, text=True,
                            env={**os.environ, "PATH": f"{root}/bin:{os.environ['PATH']}"},
                            capture_output=True, timeout=60)
    return result, (root / "calls").read_text().splitlines()


@pytest.mark.parametrize("lock", LOCKS)
def test_it_waits_for_each_of_the_locks(lock, root):
    with open(root / lock, "w") as held:
        fcntl.lockf(held, fcntl.LOCK_EX)
        # Without its file the lock is free, which it is after the second wait.
        result, calls = install(root, sleep=f"test ! -e slept || rm {lock}; touch slept")
    assert result.returncode == 0 and "E:" not in result.stderr
    assert result.stdout.count("Another apt holds the lock") == 1 and calls.count("sleep 5") == 2
    assert calls[-1].endswith("install build-essential debhelper")


def failing_with(message):
    return {"apt-get": f"echo '{message}' >&2; exit 100"}


def test_it_gives_up_after_ten_minutes(root):
    message = "E: Could not get lock /lock - open (11: Resource temporarily unavailable)"
    result, calls = install(root, **failing_with(message))
    assert result.returncode == 100 and calls.count("sleep 5") == 120
    assert result.stderr.count(message) == 1 and "try again" in result.stderr


@pytest.mark.parametrize("message", [
    "E: Unable to locate package debhelper",
    "E: Could not open lock file /lock - open (13: Permission denied)",
    "E: Could not get lock /lock - open (37: No locks available)",
])
def test_any_other_error_ends_it_at_once(message, root):
    result, calls = install(root, **failing_with(message))
    assert (result.returncode, result.stderr) == (100, message + "\n")
    assert [call for call in calls if call.startswith(("apt-get", "sleep"))] == \
        ["apt-get --quiet update"]
