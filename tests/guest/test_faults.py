"""Real faults: a killed replayer, a bad disk, changed files, a shutdown and a power cut."""

import base64
import functools
import itertools
import re
import tempfile
from pathlib import Path
from typing import NamedTuple

import pytest

from probes import (WAIT_FOR_REPLAY, blocks, blocks_read, is_tracing, log_lines, rerun_replayer,
                    resident_pages, shown_list, status, with_options)
from vm.cycle import LIST
from vm.ext4 import Image
from vm.guest import Guest
from vm.host import build_dir, copy_disk, run
from vm.launcher import DiskFaults

BAIT = "/srv/bait"
KEEP_LIST = "systemd.mask=bootwarm-refresh.service"
# While any read is outstanding, the kernel serves an idle-class unit once in ten seconds.
FOR_A_STALL = f"{KEEP_LIST} systemd.mask=e2scrub_reap.service"
# No guest lives to see this timeout, so only the worker can release the switch.
HOLD_FOR_EVER = "rd.bootwarm.wait=all rd.bootwarm.timeout=86400"
FSCK_IS_FORCED = "doing nothing: a file system check is forced"
DROP_CACHES = "sync; echo 3 >/proc/sys/vm/drop_caches"
SHOW_SHUTDOWN = "dmesg --console-level debug; systemctl log-target kmsg"

SIGNAL_THE_BAITS_READER = """
while sleep 0.5; do
    [ -e /sysroot{bait} ] || continue
    for fd in /proc/[0-9]*/fd/*; do
        [ "$fd" -ef /sysroot{bait} ] || continue
        read -r pid name _ <"${{fd%/fd/*}}/stat"
        kill -s {signal} "$pid" && echo "<2>guest: signalled $name" >/dev/kmsg
        exit
    done
done </dev/null >/dev/null 2>&1 &
"""
SIGNALLED = r"guest: signalled \(bootwarm-replay\)"


class Baited(NamedTuple):
    """A guest whose list holds one large file, which no boot needs. Boot only clones of it."""
    guest: Guest
    ranges: tuple  # where the file lies, in the file's order

    @property
    def first_block(self):
        return ((self.ranges[0][0], 4096),)

    @property
    def blocks(self):
        return blocks(self.ranges)


def disk_ranges(guest, path):
    """The data alone. A process that waits for a stalled block of the extent tree cannot die."""
    leaves = run("debugfs", "-R", f"dump_extents -l {path}", guest.disk).stdout.decode()
    return tuple((int(first) * 4096, int(count) * 4096)
                 for first, count in re.findall(r"(\d+) - +\d+ +(\d+) *$", leaves, re.MULTILINE))


@functools.cache
def baited():
    guest = Guest()
    # Slowed down, it comes at up to 7 MiB/s, and must outlast the start of a shutdown.
    guest.put(BAIT, b"x" * 256 * 2**20)
    with tempfile.TemporaryDirectory() as work:
        run(build_dir() / "bootwarm", "build", "-", "--image", guest.disk, "-o", f"{work}/list",
            input=BAIT.encode())
        guest.put(LIST, Path(work, "list"))
    return Baited(guest, disk_ranges(guest, BAIT))


def arrivals(boot, kind):
    return [request.arrival for request in boot.requests if request.kind == kind]


def superblock(guest):
    lines = run("dumpe2fs", "-h", guest.disk).stdout.decode().splitlines()
    return {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}


def signal_worker(signal):
    """For initramfs_files: sends the signal once the worker has opened the bait."""
    hook = SIGNAL_THE_BAITS_READER.format(bait=BAIT, signal=signal)
    return {"/var/lib/dracut/hooks/cmdline/10-signal.sh": hook}


def assert_boot_outlived_worker(boot):
    boot.wait_ready()
    assert re.search(SIGNALLED, boot.console)
    assert boot.run("pgrep -x bootwarm-replay").stdout == ""
    assert log_lines(boot) == []
    assert len(baited().blocks & blocks_read(boot.reads)) < len(baited().blocks) / 2
    assert boot.check("systemctl is-system-running --wait") == "running\n"


def assert_clean_shutdown(boot):
    """For a boot that ran SHOW_SHUTDOWN, before anything replays its disk's journal."""
    assert "Sending SIGKILL to remaining processes" in boot.console
    complaint = "Waiting for|Sending SIGKILL|Killing|timed out|excluded from killing|Failed"
    assert [line for line in boot.console.splitlines()
            if "bootwarm" in line and re.search(complaint, line)] == []
    fields = superblock(boot.guest)
    assert "needs_recovery" not in fields["Filesystem features"]
    assert fields["Filesystem state"] == "clean"


def stall_then_shut_down(guest, **settings):
    """The bait stalls until the boot is ready, and then comes too slowly to beat the shutdown."""
    bait = baited()
    with guest.boot(faults=DiskFaults(stall=bait.first_block, slow=bait.ranges),
                    options=f"rd.bootwarm.wait=all rd.bootwarm.timeout=5 {FOR_A_STALL}",
                    **settings) as boot:
        boot.wait_ready().check(SHOW_SHUTDOWN)
        bait_blocks = bait.blocks
        read_so_far = bait_blocks & blocks_read(boot.reads)
        boot.end_stall()
        boot.wait_until(lambda: len(bait_blocks & blocks_read(boot.reads) - read_so_far) > 512,
                        "the replay to go on")
        boot.replayers_class = boot.check("ionice -p $(pgrep -x bootwarm-replay)")
    return boot


def assert_boot_passed_stall(boot):
    (stalled,) = arrivals(boot, "stall")
    served = min(read.arrival for read in boot.reads
                 if blocks(baited().first_block) <= blocks_read([read]))
    assert stalled < boot.marks["switch"] < boot.marks["ready"] < served


def assert_shutdown_stopped_replay(boot):
    assert_clean_shutdown(boot)
    assert "bootwarm: prefetch stopped" in boot.console.partition("guest: ready")[2]
    assert baited().blocks - blocks_read(boot.reads)
    assert boot.guest.get(LIST) == baited().guest.get(LIST)


class TestStalledDisk:
    @pytest.fixture(scope="class")
    def boot(self):
        with baited().guest.clone() as guest:
            yield stall_then_shut_down(guest, model="instant", says_it_rotates=True)

    def test_boot_goes_on_while_the_worker_waits(self, boot):
        assert_boot_passed_stall(boot)

    def test_reads_beside_the_boot_are_not_in_the_idle_class(self, boot):
        assert boot.replayers_class.startswith(("none", "best-effort"))

    def test_shutdown_stops_a_replay_that_outlasted_the_switch(self, boot):
        assert_shutdown_stopped_replay(boot)


def test_shutdown_during_a_recording_saves_a_sound_list():
    with baited().guest.clone() as guest:
        with guest.boot(model="instant", observe=False,
                        options="rd.bootwarm.record rd.bootwarm.settle=600") as boot:
            boot.wait_ready().check(f"systemctl is-system-running --wait; {SHOW_SHUTDOWN}")
            assert is_tracing(boot)
            assert boot.check("bootwarm export | grep -c '^/'") == "1\n"
        assert_clean_shutdown(boot)
        paths = {extent.get("path") for extent in shown_list(guest)["extents"]}
        assert {"/usr/lib/systemd/systemd", "/usr/sbin/nginx"} <= paths


CHANGED_FILES = ("fifo", "device", "folder", "link", "moved/file")
MAKE_AND_LIST_FILES = f"""
mkdir -p /srv/changed/moved /srv/elsewhere; cd /srv/changed
for name in first {' '.join(CHANGED_FILES)} last ../elsewhere/target ../elsewhere/file; do
    head -c 64K /dev/urandom >$name
done
sync
printf '/srv/changed/%s\\n' first {' '.join(CHANGED_FILES)} last | bootwarm build - -o /srv/list
"""
# The kernel makes a virtual console when its device is first opened.
CONSOLE_EXISTS = "test -e /sys/class/vc/vcs42"
CHANGE_FILES = f"""
cd /srv/changed; rm -r {' '.join(CHANGED_FILES)} moved
mkfifo fifo; mknod device c 4 42; mkdir folder
ln -s ../elsewhere/target link; ln -s ../elsewhere moved
"""


class TestFailingDisk:
    """Its boot then serves to run the initramfs program again."""

    @pytest.fixture(scope="class")
    def boot(self):
        with baited().guest.clone() as guest:
            with guest.boot(model="instant", faults=DiskFaults(fail=baited().ranges),
                            options=f"{HOLD_FOR_EVER} rd.bootwarm.watch=0 {KEEP_LIST}") as boot:
                yield boot.wait_ready()

    def test_replay_gives_up_and_the_boot_goes_on(self, boot):
        assert log_lines(boot) == ["prefetch stopped: the disk reports read errors"]
        errors = [request for request in boot.requests if request.kind == "error"]
        assert errors[0].arrival < boot.marks["switch"]
        assert len(blocks_read(errors)) < len(baited().blocks) / 8
        assert boot.check("systemctl is-system-running --wait") == "running\n"

    def test_files_that_became_something_else_are_skipped(self, boot):
        boot.check(f"{MAKE_AND_LIST_FILES}{CHANGE_FILES}{DROP_CACHES}")
        assert resident_pages(boot, "/srv/changed/last") == 0
        rerun_replayer(boot, with_options(f"{HOLD_FOR_EVER} rd.bootwarm.list=/srv/list"))
        boot.check(WAIT_FOR_REPLAY)

        for name in ("first", "last"):
            assert resident_pages(boot, f"/srv/changed/{name}") == 16
        for name in ("target", "file"):
            assert resident_pages(boot, f"/srv/elsewhere/{name}") == 0
        assert status(boot)["boot"]["skipped_files"] == len(CHANGED_FILES)
        assert boot.run(CONSOLE_EXISTS).status != 0
        boot.check(f": </srv/changed/device; {CONSOLE_EXISTS}")

    @pytest.mark.parametrize("set_up", [
        with_options("fsck.mode=force"), with_options("forcefsck"),
        with_options("") + "touch /forcefsck",
    ], ids=["fsck.mode", "word", "file"])
    def test_forced_check_keeps_it_out(self, boot, set_up):
        n_errors = len(arrivals(boot, "error"))
        lines = rerun_replayer(boot, set_up)
        boot.check(f"rm -f /forcefsck; {WAIT_FOR_REPLAY}")
        assert lines == [FSCK_IS_FORCED]
        assert len(arrivals(boot, "error")) == n_errors
        assert not is_tracing(boot)


def build_list(boot, folder):
    """Replaces the list. Returns its bytes, and the writes before and during the command."""
    boot.check(f"find {folder} -type f >/run/profile; sync")
    n_before = len(boot.writes)
    boot.check(f"bootwarm build /run/profile -o {LIST}")
    writes = boot.writes
    return base64.b64decode(boot.check(f"base64 {LIST}")), writes[:n_before], writes[n_before:]


def in_halves(writes):
    """Power can fail in the middle of a write too."""
    for offset, data in writes:
        middle = len(data) // 1024 * 512
        yield offset, data[:middle]
        yield offset + middle, data[middle:]


def apply_writes(disk, writes):
    with open(disk, "r+b") as image:
        for offset, data in writes:
            image.seek(offset)
            image.write(data)


def list_after_recovery(disk):
    recovered = Image(disk.with_suffix(".recovered"))
    copy_disk(disk, recovered.path)
    recovered.replay_journal()
    return recovered.get(LIST)


class TestKilledWorker:
    """Its boot then serves to replace a list."""

    @pytest.fixture(scope="class")
    def disk_before_boot(self, tmp_path_factory):
        """Without the data of files, which makes it quick to copy."""
        disk = tmp_path_factory.mktemp("cuts") / "disk"
        run("e2image", "-r", baited().guest.disk, disk)
        return disk

    @pytest.fixture(scope="class")
    def boot(self):
        with baited().guest.clone() as guest:
            with guest.boot(model="instant", faults=DiskFaults(stall=baited().first_block),
                            options=f"{HOLD_FOR_EVER} {FOR_A_STALL}", keep_writes=True,
                            initramfs_files=signal_worker("KILL")) as boot:
                boot.wait_ready().end_stall()
                yield boot

    def test_switch_goes_ahead(self, boot):
        assert_boot_outlived_worker(boot)

    def test_power_cut_leaves_the_old_list_or_the_new(self, boot, disk_before_boot):
        # By default ext4 covers up for a program that renames a file without syncing it.
        boot.check("bootwarm done --wait; mount -o remount,noauto_da_alloc /")
        old, _, _ = build_list(boot, "/usr/sbin")
        new, earlier_writes, writes = build_list(boot, "/usr/bin")
        assert old != new

        disk = disk_before_boot
        apply_writes(disk, earlier_writes)
        outcomes, written = [], b""
        for offset, data in in_halves(writes):
            apply_writes(disk, [(offset, data)])
            written += data
            outcome = {old: "old", new: "new"}.get(list_after_recovery(disk), "mixed")
            if new[:512] in written:
                outcomes.append(outcome)
            else:
                assert outcome == "old"
        assert [outcome for outcome, _ in itertools.groupby(outcomes)] == ["old", "new"]
        assert outcomes.count("old") >= 3
