"""The replayers for riscv64 and 32-bit x86, in boots of Debian's kernels.

They must pass the same tests as the arm replayers, which are imported here.
"""

import functools

import pytest

from slow.test_arm import (  # noqa: F401
    LISTED, REPLAY_ALL, WRITTEN, report, test_init_starts_and_uses_the_pages_with_no_read,
    test_the_disk_serves_the_listed_blocks_and_the_list_alone,
    test_the_list_reaches_past_4_gib_in_a_file_and_on_the_disk,
    test_the_pages_are_in_their_files_caches_at_the_switch,
    test_the_replay_reads_each_listed_page_once_and_no_other,
    test_the_report_agrees_with_the_list, with_a_late_page)
from vm import arm, cross, musl
from vm.arm_disk import Root
from vm.host import build_dir
from vm.launcher import Hardware

NAMES = ("riscv64", "i386")


def replayer(name, libc):
    if libc == "klibc":
        return arm.replayer(name)
    if libc == "glibc":
        program = cross.build_folder(name) / "bootwarm-replay"
        cross.make(name, program)
        return program
    folder = build_dir() / f"musl-{name}"
    compiler = musl.compiler(max(musl.SUITES), name, f"{cross.TARGETS[name][1]}-gcc")
    cross.make_in(folder, f"CC={compiler}", "WERROR=-Werror", folder / "bootwarm-replay")
    return folder / "bootwarm-replay"


@pytest.fixture(scope="module")
def root_for(tmp_path_factory):
    return functools.cache(lambda name: Root(tmp_path_factory.mktemp(name), name))


# On 32 bits each C library has its own sizes for offsets and times.
@pytest.fixture(scope="module",
                params=["riscv64-klibc", "i386-klibc", "i386-glibc", "i386-musl"])
def replayed(request, root_for):
    name, libc = request.param.split("-")
    root = root_for(name)
    return root, arm.boot_without_dracut(name, with_a_late_page(root), REPLAY_ALL,
                                         replayer(name, libc))


@pytest.mark.parametrize("name", NAMES)
def test_a_recording_traces_the_files_that_init_reads(root_for, name):
    root = root_for(name)
    boot = arm.boot_without_dracut(name, Hardware(root.disk), "rd.bootwarm.record",
                                   arm.replayer(name))
    traced = {int(inode, 16) for inode in boot.lines("traced")}
    assert report(boot)["action"] == "record"
    assert {path for path in WRITTEN if root.inode(path) in traced} == set(LISTED)


@pytest.mark.parametrize("name", NAMES)
def test_the_klibc_replayer_is_small(name):
    assert arm.replayer(name).stat().st_size < 96 * 1024
