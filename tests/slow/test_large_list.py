"""A list of 1 GiB, most of it needed last and lying first on the disk."""

import pytest

from probes import (INSTANCE, WAIT_FOR_REPLAY, blocks_read, lasting_blocks, listed_blocks,
                    log_lines, replayer_bytes, replayer_reads, rerun_replayer, shown_list,
                    with_options)
from vm.cycle import LIST
from vm.host import build_dir, run

MIB = 2**20


@pytest.fixture(scope="module")
def large(recorded, tmp_path_factory):
    """The guest, and the blocks of the late file."""
    work = tmp_path_factory.mktemp("large")
    with recorded.clone() as guest:
        guest.put("/late", b"x" * 1024 * MIB)
        (work / "list").write_bytes(guest.get(LIST))
        profile = run(build_dir() / "bootwarm", "export", work / "list").stdout
        run(build_dir() / "bootwarm", "build", "-", "--image", guest.disk, "-o", work / "list",
            input=profile + b"/late\tat=600000\n")
        guest.put(LIST, work / "list")
        extents = shown_list(guest)["extents"]
        late = listed_blocks(extent for extent in extents if extent.get("path") == "/late")
        init = listed_blocks(extent for extent in extents
                             if extent.get("path") == "/usr/lib/systemd/systemd")
        assert len(late) == 1024 * 256 and min(late) < min(init)
        yield guest, late


def test_files_needed_first_do_not_wait_for_those_that_lie_first(large, cycle):
    guest, late = large
    with guest.clone() as twin, twin.boot() as boot:
        boot.wait_ready()
    reads, early = replayer_reads(boot), lasting_blocks(guest)
    # Scraps of the late file may lie among the early ones, and be taken along.
    last_early = max(index for index, read in enumerate(reads) if read.offset // 4096 in early)
    assert len(late & blocks_read(reads[:last_early])) < 0.01 * len(late)
    assert late & blocks_read(replayer_reads(boot, "switch"))
    # All that the boot can have waited for is a small part of what it waits for when cold.
    assert boot.bytes_read_by_others() < 0.1 * cycle.cold.bytes_read_by_others()
    assert boot.figures().seeks < 0.6 * cycle.cold.figures().seeks


def test_small_memory_and_many_cpus(large):
    guest, late = large
    with guest.clone() as twin, twin.boot(memory_mb=256, cpus=16, timeout=900) as boot:
        boot.wait_ready().check(WAIT_FOR_REPLAY)
        assert "oom_kill 0\n" in boot.check("cat /proc/vmstat")
        (line,) = log_lines(boot)
        assert "memory" in line
        assert replayer_bytes(boot) < 128 * MIB
        # The budget is about the size of the boot's own files, so it ends in or just after them.
        early, read = lasting_blocks(guest), blocks_read(boot.reads)
        assert len(early - read) < 0.1 * len(early)
        assert not early - read or len(late & read) < 0.01 * len(late)

        # The boot is still being watched, and its recorder holds the trace instance.
        boot.check("systemctl stop bootwarm-record.service bootwarm-refresh.service")
        (line,) = rerun_replayer(boot, with_options("rd.bootwarm.record"))
        assert line.endswith("recording this boot")
        assert int(boot.check(f"cat {INSTANCE}/buffer_total_size_kb")) <= 8 * 1024
