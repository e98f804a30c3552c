"""Runs the C unit tests, and each fuzzer for a fixed number of seeded inputs."""

import subprocess

import pytest

from vm.host import SOURCE, build_dir


def names(pattern):
    return sorted(path.stem for path in (SOURCE / "tests").glob(pattern))


def run(*command):
    done = subprocess.run(command, cwd=SOURCE, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.mark.parametrize("name", names("unit/test_*.c"))
def test_unit(name):
    assert "[  PASSED  ]" in run(build_dir() / "unit" / name)


@pytest.mark.parametrize("name", names("fuzz/fuzz_*.c"))
def test_fuzzer(name, tmp_path):
    output = run(build_dir() / "fuzz" / name, "-seed=1", "-runs=20000",
                 f"-artifact_prefix={tmp_path}/", tmp_path, "tests/fixtures")
    assert "Done 20000 runs" in output


def test_replayer_is_small_static_and_free_of_glibc():
    replayer = build_dir() / "bootwarm-replay"
    assert replayer.stat().st_size <= 64 * 1024
    assert b"glibc" not in replayer.read_bytes().lower()
    headers = run("readelf", "--program-headers", "--section-headers", "--wide", replayer)
    assert "LOAD" in headers
    assert not any(word in headers for word in ("INTERP", "DYNAMIC", ".symtab", "__libc_"))
