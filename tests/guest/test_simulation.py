"""simulate against the disk's log. Both use one model, so this checks the pattern of requests."""

import json

import pytest

from probes import replayer_reads
from vm.cycle import LIST
from vm.host import build_dir, run
from vm.measures import busy_seconds, total_bytes

HALF_A_TURN_SECONDS = 30 / 5400


@pytest.fixture(params=["6.1", "6.12"])
def simulated_and_booted(request, cycle_on, tmp_path):
    guest, cycle = cycle_on(request.param)
    (tmp_path / "list").write_bytes(guest.get(LIST))
    output = run(build_dir() / "bootwarm", "simulate", "--json", tmp_path / "list").stdout
    return json.loads(output), cycle


def count_late_seeks(reads):
    """Those that came when the disk had nothing left to do."""
    n_late = busy_until = 0
    for read in sorted(reads, key=lambda read: read.start):
        n_late += read.seek and read.arrival > busy_until
        busy_until = read.end
    return n_late


def test_cold_boot_is_simulated_within_a_fifth(simulated_and_booted):
    simulated, cycle = simulated_and_booted
    assert simulated["has_reads"] and simulated["has_addresses"] and simulated["has_times"]
    cold = simulated["cold"]
    assert cold["disk_ms"] / 1000 == pytest.approx(cycle.cold.figures().disk_seconds, rel=0.2)

    # No list knows what is read before the root is mounted.
    reads = cycle.cold.reads_between("mounted", "ready")
    assert cold["seeks"] == pytest.approx(sum(read.seek for read in reads), rel=0.2)
    assert cold["bytes"] == pytest.approx(total_bytes(reads), rel=0.2)


def test_replay_is_simulated_within_a_fifth(simulated_and_booted):
    simulated, cycle = simulated_and_booted
    replayed = simulated["replayed"]
    offsets = {read.offset for read in replayer_reads(cycle.prefetched)}
    reads = [read for read in cycle.prefetched.reads_between("mounted", "ready")
             if read.offset in offsets]
    assert replayed["bytes"] == pytest.approx(total_bytes(reads), rel=0.05)
    assert replayed["reads"] == pytest.approx(len(reads), rel=0.25)

    # On a busy host the emulated replayer lets the queue run dry. The disk then has no read to
    # choose, and waits half a turn on average, which is the host's doing and not the pattern's.
    measured = busy_seconds(reads)
    lost = count_late_seeks(reads) * HALF_A_TURN_SECONDS
    assert 0.8 * (measured - lost) <= replayed["disk_ms"] / 1000 <= 1.2 * measured
