"""Replays off the usual path: other settings, flash, lockdown, an initramfs without systemd."""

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


def test_flash_is_read_in_order_of_need_with_no_gap_filled(recorded, cycle):
    extents = shown_list(recorded)["extents"]
    with recorded.clone() as guest:
        boot = measure(guest, model="emmc", options="rd.bootwarm.wait=all")
    assert boot.figures().bytes_read <= 0.72 * cycle.cold.figures().bytes_read

    needed_ms = {extent["physical"]: extent["first_use_ms"] for extent in extents
                 if extent["kind"] == "data"}
    times = [needed_ms[read.offset] for read in replayer_reads(boot) if read.offset in needed_ms]
    # A read takes in its neighbours, and goes by the earliest of them.
    assert sum(a <= b for a, b in zip(times, times[1:])) > 0.7 * len(times) > 100


def test_locked_down_kernel_is_named_and_the_list_still_replays(recorded):
    options = "lockdown=confidentiality rd.bootwarm.record rd.bootwarm.wait=all"
    with recorded.clone() as guest:
        with guest.boot(model="instant", options=options, observe=False) as boot:
            assert "locked down" in log_lines(boot.wait_ready())[0]
            refusal = boot.run("bootwarm record")
            assert refusal.status == 1 and "locked down" in refusal.stderr
    assert not lasting_blocks(recorded) - blocks_read(boot.reads_between(None, "switch"))
