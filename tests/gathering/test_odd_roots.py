"""What the initramfs does with a request to gather on other roots, kernels and settings."""

import pytest

from vm import small
from vm.ext4 import Image
from vm.ext_contents import blocks_of, contents, e2fsck_complaints
from vm.gathering_faults import FOLDERS
from vm.host import run

REQUEST = f"{small.STATE}/gather-next-boot"


@pytest.fixture
def disk(tmp_path):
    return tmp_path / "disk"


@pytest.mark.parametrize("features, options, cause", [
    (("-O", "^has_journal"), "", "no journal"),
    (("-O", "fast_commit"), "", "fast_commit"),
    ((), "guest_options=data=writeback", "data=ordered"),
    ((), "guest_options=nobarrier", "nobarrier"),
    ((), "ima_policy=tcb", "IMA"),
    ((), "rd.bootwarm.deadline=0", "no time"),
])
def test_a_refusal_writes_nothing_and_the_boot_is_prefetched(disk, features, options, cause):
    small.write_disk(disk, features)
    boot = small.boot(disk, options=options)
    assert boot.status["gathering"] == "refused" and cause in boot.status["gathering_reason"]
    assert boot.status["action"] == "replay"
    assert not [request for request in boot.requests if request.kind == "write"]


def test_a_file_system_with_errors_is_refused(disk):
    small.write_disk(disk)
    run("debugfs", "-w", "-R", "ssv state 3", disk)
    assert "errors" in small.boot(disk).status["gathering_reason"]


@pytest.mark.parametrize("options", ["rd.bootwarm=0", "single"])
def test_a_boot_that_is_left_alone_keeps_the_request(disk, options):
    small.write_disk(disk)
    assert "gathering" not in small.boot(disk, options=options).status
    assert Image(disk).exists(REQUEST)


def test_it_stops_at_the_deadline_and_is_not_repeated(disk):
    small.write_disk(disk)
    before = contents(disk, FOLDERS)
    boot = small.boot(disk, options="rd.bootwarm.deadline=8", model="hdd", stretch=20)
    assert boot.status["gathering"] == "stopped"
    assert "gathering" not in small.boot(disk).status
    assert e2fsck_complaints(disk) == "" and contents(disk, FOLDERS) == before


def test_a_full_disk_moves_nothing(disk):
    small.write_disk(disk)
    run("debugfs", "-w", "-f", "-", disk,
        input=b"write /dev/null filler\nfallocate filler 0 46000\n")
    before = blocks_of(disk, ["/usr/bin/dash"])
    status = small.boot(disk).status
    assert status["gathering"] == "stopped" and "No space" in status["gathering_reason"]
    assert blocks_of(disk, ["/usr/bin/dash"]) == before
