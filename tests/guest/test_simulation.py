"""simulate against the disk's log. Both use one model, so this checks the pattern of requests."""

import json

import pytest

from probes import replayer_reads
from vm.cycle import LIST
from vm.host import build_dir, run
from vm.measures import total_bytes


@pytest.fixture(params=["debian-13", "backports", "debian-12"])
def simulated_and_booted(request, cycle_on, tmp_path):
    guest, cycle = cycle_on(request.param)
    (tmp_path / "list").write_bytes(guest.get(LIST))
    output = run(build_dir() / "bootwarm", "simulate", "--json", tmp_path / "list",
                 "--read-ahead", cycle.recording.read_ahead_kib).stdout
    return json.loads(output), cycle


@pytest.mark.parametrize("scenario, boot", [("cold", "cold"), ("replayed", "prefetched")])
def test_whole_boot_is_simulated_within_a_fifth(simulated_and_booted, scenario, boot):
    simulated, cycle = simulated_and_booted
    assert simulated["has_reads"] and simulated["has_addresses"] and simulated["has_times"]
    played, measured = simulated[scenario], getattr(cycle, boot).figures()
    print(f"{scenario}: simulated {played['disk_ms'] / 1000:.2f} s of disk time, "
          f"and measured {measured.disk_seconds:.2f} s")
    assert played["disk_ms"] / 1000 == pytest.approx(measured.disk_seconds, rel=0.2)
    if scenario == "cold":
        # The list also has the reads of the settling time, in which khugepaged reads megabytes.
        measured = measured._replace(bytes_read=total_bytes(
            read for read in cycle.recording.observed(None, None)
            if read.time <= cycle.recording.ended_seconds))
    assert played["bytes"] == pytest.approx(measured.bytes_read, rel=0.2)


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
