"""Real faults that each need a boot or two of their own."""

import os

import pytest

from probes import blocks, blocks_read, is_tracing, log_lines, replayer_bytes
from test_faults import (FSCK_IS_FORCED, HOLD_FOR_EVER, KEEP_LIST, SHOW_SHUTDOWN, SIGNALLED,
                         arrivals, assert_boot_outlived_worker, assert_boot_passed_stall,
                         assert_clean_shutdown, assert_shutdown_stopped_replay, baited,
                         disk_ranges, signal_worker, stall_then_shut_down, superblock)
from vm.cycle import LIST
from vm.launcher import DiskFaults
from vm.recipes import BACKPORTS

# With the services that write stopped, no write before the mark can be the resumed system's.
HIBERNATE = """
mkswap /dev/vda; swapon /dev/vda
echo shutdown >/sys/power/disk
systemctl kill --signal=STOP systemd-journald.service 'postgresql@*'
systemd-run sh -ec '
    sync
    echo disk >/sys/power/state
    /usr/local/lib/guest/mark ready
    echo "<2>guest: resumed" >/dev/kmsg
    systemctl kill --signal=CONT systemd-journald.service "postgresql@*"
    systemctl poweroff --no-block'
"""

ENDLESS_UNIT = """[Unit]
Before=multi-user.target

[Service]
Type=oneshot
ExecStart=sleep infinity
"""


@pytest.fixture
def guest():
    with baited().guest.clone() as guest:
        yield guest


def test_crashed_worker_releases_an_initramfs_without_systemd(guest):
    faults = DiskFaults(stall=baited().first_block)
    with guest.boot(initramfs="plain", model="instant", options=f"{HOLD_FOR_EVER} {KEEP_LIST}",
                    faults=faults, initramfs_files=signal_worker("SEGV")) as boot:
        # Only SIGKILL interrupts the wait for a page.
        boot.wait_console(SIGNALLED)
        boot.end_stall()
        assert_boot_outlived_worker(boot)


def test_stall_and_shutdown_on_a_rotating_disk_without_systemd_in_the_initramfs(guest):
    boot = stall_then_shut_down(guest, kernel=BACKPORTS, initramfs="plain", model="hdd")
    assert_boot_passed_stall(boot)
    assert_shutdown_stopped_replay(boot)


def test_shutdown_before_the_boot_has_finished_keeps_the_old_list(guest):
    guest.put("/etc/systemd/system/endless.service", ENDLESS_UNIT)
    options = "rd.bootwarm.record systemd.wants=endless.service"
    with guest.boot(model="instant", options=options, observe=False) as boot:
        boot.check("until pgrep -fx 'sleep infinity'; do sleep 0.5; done")
        boot.check(f"systemctl is-active bootwarm-record.service; {SHOW_SHUTDOWN}")
        assert is_tracing(boot)
    assert_clean_shutdown(boot)
    assert guest.get(LIST) == baited().guest.get(LIST)


def test_forced_check_runs_and_nothing_is_prefetched(guest):
    n_mounts = int(superblock(guest)["Mount count"])
    with guest.boot(model="instant", options="fsck.mode=force") as boot:
        assert log_lines(boot.wait_ready()) == [FSCK_IS_FORCED]
        assert not is_tracing(boot)
    assert replayer_bytes(boot, before=None) == 0
    # A check starts the count again.
    assert int(superblock(guest)["Mount count"]) == 1 < n_mounts


@pytest.mark.parametrize("initramfs", ["systemd", "plain"])
def test_root_is_left_alone_until_a_hibernated_system_has_resumed(guest, initramfs):
    swap = guest.folder / "swap"
    swap.touch()
    os.truncate(swap, 2**30)
    replayed = baited().blocks | blocks(disk_ranges(guest, LIST))
    settings = dict(initramfs=f"{initramfs}+resume", model="instant", extra_disks=[swap],
                    options=f"resume=/dev/vda rd.bootwarm.budget=4M {KEEP_LIST}", observe=False)

    with guest.boot(**settings) as first:
        first.wait_ready().check("bootwarm done --wait")
        first.start(HIBERNATE)
        first.wait_power_off()
    assert replayed & blocks_read(first.reads)
    # So even a read-only mount would write.
    assert "needs_recovery" in superblock(guest)["Filesystem features"]

    with guest.boot(**settings) as resuming:
        resuming.wait_console("guest: resumed")
        resuming.wait_power_off()
    assert list(resuming.marks) == ["ready"]
    assert not replayed & blocks_read(resuming.reads_between(None, "ready"))
    assert min(arrivals(resuming, "write")) > resuming.marks["ready"]
    assert "needs_recovery" not in superblock(guest)["Filesystem features"]
    assert superblock(guest)["Filesystem state"] == "clean"
