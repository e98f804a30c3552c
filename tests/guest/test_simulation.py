"""simulate against the disk's log. Both use one model, so this checks the pattern of requests."""

import json

import pytest

from probes import SYSTEMS, blocks_read, replayer_reads
from vm.cycle import LIST
from vm.host import build_dir, run
from vm.measures import busy_seconds, total_bytes


@pytest.fixture(params=SYSTEMS)
def simulated_and_booted(request, cycle_on, tmp_path):
    guest, cycle = cycle_on(request.param)
    (tmp_path / "list").write_bytes(guest.get(LIST))
    output = run(build_dir() / "bootwarm", "simulate", "--json", tmp_path / "list",
                 "--read-ahead", cycle.recording.read_ahead_kib).stdout
    return json.loads(output), cycle


def settling_reads(recording):
    """What the disk served between the ready mark and the end of the recording."""
    end = recording.marks["ready"] + recording.ended_seconds - recording.figures().boot_seconds
    return [read for read in recording.reads_between("ready", None) if read.arrival <= end]


def awaited_reads(boot):
    """Without khugepaged's, which come by the clock, and so before the mark only on a slow host."""
    unawaited = blocks_read(read for read in boot.observed(None, None) if read.comm == "khugepaged")
    return [read for read in boot.reads_between(None, "ready")
            if not blocks_read([read]) <= unawaited]


def assert_within_a_fifth(played, disk_seconds, n_bytes):
    print(f"simulated {played['disk_ms'] / 1000:.2f} s of disk time, "
          f"and measured {disk_seconds:.2f} s")
    assert played["disk_ms"] / 1000 == pytest.approx(disk_seconds, rel=0.2)
    assert played["bytes"] == pytest.approx(n_bytes, rel=0.2)


def test_cold_boot_is_simulated(simulated_and_booted):
    simulated, (cold, recording, _) = simulated_and_booted
    assert simulated["has_reads"] and simulated["has_addresses"] and simulated["has_times"]
    # The list also has the reads of the settling time, in which khugepaged reads megabytes.
    settling = settling_reads(recording)
    assert_within_a_fifth(simulated["cold"], cold.figures().disk_seconds + busy_seconds(settling),
                          recording.figures().bytes_read + total_bytes(settling))


def test_prefetched_boot_is_simulated(simulated_and_booted):
    simulated, cycle = simulated_and_booted
    reads = awaited_reads(cycle.prefetched)
    assert_within_a_fifth(simulated["replayed"], busy_seconds(reads), total_bytes(reads))


def test_cold_seeks_and_the_replayers_reads_are_simulated(simulated_and_booted):
    simulated, cycle = simulated_and_booted
    assert simulated["cold"]["seeks"] == pytest.approx(cycle.cold.figures().seeks, rel=0.2)

    replayed, boot = simulated["replayed"], simulated["replayed"]["boot"]
    queued = replayer_reads(cycle.prefetched)
    offsets = {read.offset for read in queued}
    reads = [read for read in cycle.prefetched.reads_between("mounted", "ready")
             if read.offset in offsets]
    assert replayed["bytes"] - boot["bytes"] == pytest.approx(total_bytes(reads), rel=0.05)
    # The guest merges neighbours that wait in its queue, and how many depends on the host's speed.
    n_simulated, counts = replayed["reads"] - boot["reads"], (len(queued), len(reads))
    print(f"reads: simulated {n_simulated}; queued and served {counts}")
    assert 0.75 * min(counts) <= n_simulated <= 1.25 * max(counts)
