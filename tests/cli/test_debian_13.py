"""The sources against Debian 13's compiler and libraries, whatever this machine runs."""

import pytest

from vm.build_root import building_in


@pytest.fixture(scope="module")
def debian_13():
    with building_in("trixie") as sources_and_runner:
        yield sources_and_runner[1]


def test_everything_builds_with_no_warning(debian_13):
    assert debian_13("make", "--silent", "WERROR=-Werror").stderr == b""
    predicted = debian_13("build/bootwarm", "predict", "/usr/bin/make").stdout
    assert b"/usr/lib/x86_64-linux-gnu/libc.so.6\t" in predicted


@pytest.mark.parametrize("libc, most_kib", [("klibc", 96), ("musl", 192), ("glibc", 1024)])
def test_the_replayer_is_static_with_each_c_library(debian_13, libc, most_kib):
    replayer = "build/bootwarm-replay"
    built = debian_13("make", "--silent", "WERROR=-Werror", f"REPLAYER_LIBC={libc}", replayer)
    assert built.stderr == b""
    contents = debian_13("cat", replayer).stdout
    assert most_kib / 3 < len(contents) / 1024 <= most_kib
    assert b"INTERP" not in debian_13("readelf", "--program-headers", replayer).stdout
    assert debian_13(replayer, "--version").stdout.startswith(b"bootwarm-replay ")

    debian_13("make", replayer)
    assert debian_13("cat", replayer).stdout == contents
