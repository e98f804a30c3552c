"""A cold, a recording and a prefetched boot on each writable stack."""

import contextlib
import json

import pytest

from probes import WAIT_FOR_REPLAY, replayer_reads, rerun_replayer, status
from rows import add_row, assert_lists_the_used_data_alone, data_extents, report
from vm.appliance import FIRST_PARTITION, MIB
from vm.cycle import finish_refresh
from vm.measures import PROBER_COMM, REPLAYER_COMM, total_bytes
from vm.stacks import STACKS, cold_boot, record_boot, stack_guest


@contextlib.contextmanager
def prefetched_boot(stack, row, least_share=0.9):
    """Gives the cold boot and the running prefetched one, and judges them afterwards."""
    with stack_guest(stack) as guest:
        cold = cold_boot(guest)
        record_boot(guest)
        with guest.boot() as warm:
            warm.wait_ready().check(WAIT_FOR_REPLAY)
            share, disk_time = add_row(row, cold, warm)
            assert report(warm)["disk"] == "hdd"
            assert_lists_the_used_data_alone(extent["path"] for extent in data_extents(warm))
            yield cold, warm
    assert share >= least_share
    assert disk_time < 1


def assert_disk_kind_comes_from_beneath(boot):
    finish_refresh(boot).check("echo 0 >/sys/block/sda/queue/rotational")
    rerun_replayer(boot)
    boot.check(WAIT_FOR_REPLAY)
    assert report(boot)["disk"] == "flash"


@pytest.mark.parametrize("stack", ["xfs", "f2fs"])
def test_file_system_with_a_metadata_cache_of_its_own(stack):
    with prefetched_boot(stack, stack) as (_, warm):
        assert all(extent["physical"] for extent in data_extents(warm)
                   if extent["path"].startswith("/usr/lib/x86_64-linux-gnu/libc.so"))


def test_btrfs_with_subvolumes_and_compression():
    with prefetched_boot("btrfs", "btrfs, subvolumes and zstd") as (cold, warm):
        def probing_reads(boot):
            return [read for read in boot.observed() if "udev" in read.comm or "gpt" in read.comm]

        assert len(probing_reads(warm)) < 0.25 * len(probing_reads(cold))
        # Reading the journal's scattered pieces in the file's order makes it about 0.8.
        assert warm.figures().seeks < 0.75 * cold.figures().seeks
        assert not any(extent["physical"] for extent in data_extents(warm))
        # Files that are never read have the numbers of files that are, in other subvolumes.
        numbers = [set(warm.check(f"find {folder} -name '{name}-*' -printf '%i\\n'").split())
                   for folder, name in (("/home", "spare"), ("/var/lib/application", "used"))]
        assert numbers[0] & numbers[1]
        resident = warm.check("fincore --noheadings --output PAGES /home/application/*/spare-*")
        assert set(resident.split()) == {"0"}
        assert_disk_kind_comes_from_beneath(warm)


def test_ext4_on_lvm_on_luks():
    with prefetched_boot("encrypted", "ext4 on LVM on LUKS") as (_, warm):
        assert json.loads(warm.check("bootwarm show --json"))["totals"]["metadata_bytes"] > MIB
        assert_disk_kind_comes_from_beneath(warm)
        assert set(warm.check("cat /sys/block/dm-*/queue/rotational").split()) == {"1"}


def test_separate_usr_var_and_home():
    # udev probes five partitions, and mounting each ext4 reads its orphan file of 2 MiB.
    with prefetched_boot("separate", "separate /usr, /var and /home", 0.8) as (cold, warm):
        assert report(warm)["list"] == "/.bootwarm/boot.list"
        assert status(finish_refresh(warm))["measured"]["missed_bytes"] > 0

    def on_partition(reads, index):
        start, size = sum(FIRST_PARTITION), STACKS["separate"].sizes_mib[0]
        return [read for read in reads
                if (read.offset // MIB - start) // size == index
                and "udev" not in read.comm and read.comm not in ("mount", PROBER_COMM)]

    # The initramfs mounts /usr, and the real root mounts /var and /home.
    assert on_partition(replayer_reads(warm, "mounted", "switch"), 1)
    others = [read for read in warm.observed("mounted") if read.comm != REPLAYER_COMM]
    for index in range(4):
        assert on_partition(replayer_reads(warm), index)
        assert (total_bytes(on_partition(others, index))
                < 0.5 * total_bytes(on_partition(cold.observed("mounted"), index)))
