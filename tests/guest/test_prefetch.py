"""The main job, judged by the disk's log and by a block trace that is not bootwarm's."""

import pytest

from probes import SYSTEMS, listed_blocks, shown_list
from vm.host import run
from vm.measures import share_prefetched
from vm.rootfs import root_tree


# Megabytes of read-ahead spare the backport's cold boot a third of its seeks.
@pytest.mark.parametrize("system, most_time, most_seeks", [
    ("debian-13", 0.35, 0.35),
    pytest.param("backports", 0.40, 0.50, marks=pytest.mark.other_kernel),
    pytest.param("debian-12", 0.35, 0.35, marks=pytest.mark.other_kernel),
])
def test_prefetched_boot_spares_the_disk(cycle_on, system, most_time, most_seeks):
    _, (cold, _, prefetched) = cycle_on(system)
    share = share_prefetched(cold, prefetched)
    print(f"\n{system}: {share:.1%} prefetched\n{cold.figures()}\n{prefetched.figures()}")
    # khugepaged runs by the clock, so only a boot on a slow host has its reads.
    assert (prefetched.bytes_read_by_others(awaited_only=True)
            <= 0.05 * cold.bytes_read_by_others(awaited_only=True))
    assert prefetched.figures().disk_seconds <= most_time * cold.figures().disk_seconds
    assert prefetched.figures().seeks <= most_seeks * cold.figures().seeks
    assert prefetched.figures().bytes_read <= 0.9 * cold.figures().bytes_read


@pytest.mark.parametrize("system", SYSTEMS)
def test_idle_servers_recording_ends_by_itself(cycle_on, system):
    boot = cycle_on(system)[1].recording
    print(f"\n{system}: ended {boot.settling_seconds:.1f} s after the target")
    assert boot.settling_seconds >= 20
    # The test's own check of the services reads files after the target, for long on a busy host.
    assert boot.ended_seconds - boot.figures().boot_seconds <= 25


@pytest.mark.parametrize("system", SYSTEMS)
def test_blocks_of_a_folder_that_was_only_listed_are_recorded(cycle_on, system):
    guest, _ = cycle_on(system)
    block = run("debugfs", "-R", "bmap /etc/rc2.d 0", guest.disk).stdout
    assert int(block) in listed_blocks(shown_list(guest)["extents"])


@pytest.mark.parametrize("system", SYSTEMS)
def test_probes_of_the_roots_device_find_their_blocks_cached(cycle_on, system):
    def probing_reads(boot):
        return [read for read in boot.observed("mounted") if read.comm == "systemd-gpt-aut"]

    _, (cold, _, prefetched) = cycle_on(system)
    assert len(probing_reads(cold)) > 30 and probing_reads(prefetched) == []


@pytest.mark.parametrize("system", SYSTEMS)
def test_the_initramfs_probes_the_disk_with_fewer_seeks(cycle_on, system):
    _, (cold, _, prefetched) = cycle_on(system)
    before, after = (sum(read.seek for read in boot.reads_between(None, "mounted"))
                     for boot in (cold, prefetched))
    print(f"\n{system}: {before} seeks before the mount, and {after} with bootwarm")
    assert after < 0.7 * before


def test_recorded_addresses_hold_the_files_bytes(recorded):
    root = root_tree(recorded.recipe)
    n_checked = 0
    with open(recorded.disk, "rb") as disk:
        for extent in shown_list(recorded)["extents"]:
            if not extent.get("path", "").startswith(("/usr/lib/", "/usr/bin/")):
                continue
            # bootwarm's own files are not in the tree that the disk was filled from.
            if "bootwarm" in extent["path"]:
                continue
            with open(root / extent["path"][1:], "rb") as file:
                file.seek(extent["offset"])
                expected = file.read(extent["length"])
            disk.seek(extent["physical"])
            assert expected and disk.read(len(expected)) == expected, extent
            n_checked += 1
    assert n_checked > 300
