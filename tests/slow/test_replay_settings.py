"""Replays with other settings than the defaults, or from an initramfs without systemd."""

from probes import (WAIT_FOR_REPLAY, blocks_read, lasting_blocks, listed_blocks, log_lines,
                    replayer_bytes, replayer_reads, shown_list, status)
from vm.cycle import LIST, WAIT_FOR_RECORDER, measure
from vm.guest import Guest
from vm.host import run
from vm.measures import share_prefetched


def test_initramfs_without_systemd_records_and_prefetches(cycle):
    with Guest() as guest:
        with guest.boot(initramfs="plain", model="instant", options="rd.bootwarm.settle=3") as boot:
            boot.wait_ready().check(WAIT_FOR_RECORDER)
            assert status(boot)["recording"]["end"] == "settled"
        prefetched = measure(guest, initramfs="plain")
    assert replayer_bytes(prefetched, "mounted", "switch") > 0
    assert share_prefetched(cycle.cold, prefetched) >= 0.95


def test_device_mode_reads_every_block_in_order_before_the_switch(recorded):
    extents = shown_list(recorded)["extents"]
    with recorded.clone() as guest:
        boot = measure(guest, options="rd.bootwarm.mode=device rd.bootwarm.wait=all")
    assert listed_blocks(extents) <= blocks_read(boot.reads_between(None, "switch"))

    # The sweeps begin after the reads that find and load the list.
    list_blocks = run("debugfs", "-R", f"blocks {LIST}", recorded.disk).stdout.split()
    offsets = [read.offset for read in replayer_reads(boot)]
    loaded = max(index for index, offset in enumerate(offsets)
                 if b"%d" % (offset // 4096) in list_blocks)
    sweeps = offsets[loaded + 1:]
    assert len(sweeps) > 100
    # The head goes back only from one batch to the next.
    assert sum(a > b for a, b in zip(sweeps, sweeps[1:])) <= extents[-1]["batch"]


def test_deadline_releases_the_switch_and_replay_outlives_it(recorded):
    options = "rd.bootwarm.wait=all rd.bootwarm.timeout=1"
    with recorded.clone() as guest, guest.boot(stretch=3, options=options) as boot:
        boot.wait_ready().check(WAIT_FOR_REPLAY)
        (line,) = log_lines(boot)
    assert line.startswith("prefetched ")
    assert replayer_bytes(boot, "switch") > 0
    assert not lasting_blocks(recorded) - blocks_read(boot.reads)
