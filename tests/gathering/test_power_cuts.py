"""Power cuts and write errors all through a live gathering. tests/guest runs a sample."""

import random
import re

import pytest

from vm import BACKPORTS, STOCK
from vm.ext4 import Image
from vm.ext_contents import blocks_of
from vm.gathering_faults import N_FAILURES, N_POWER_CUTS
from vm.launcher import DiskFaults


def kernel_for(point):
    """The kernels move blocks by different code, and take turns. Each has a worker of its own."""
    return BACKPORTS if point // 2 % 2 else STOCK


def points(n_points):
    return [pytest.param(kernel_for(point), point, marks=pytest.mark.xdist_group(kernel_for(point)))
            for point in range(n_points)]


@pytest.mark.parametrize("kernel, point", points(N_POWER_CUTS))
def test_a_power_cut_loses_nothing(gathering_on, kernel, point):
    gathering = gathering_on(kernel)
    gathering.cut_power(point)
    assert gathering.damage_after_boot() == ""


@pytest.mark.parametrize("kernel, point", points(N_FAILURES))
def test_a_write_error_loses_nothing(gathering_on, kernel, point):
    gathering = gathering_on(kernel)
    gathering.fail_writes(point)
    assert gathering.damage_after_write_error() == ""


@pytest.mark.parametrize("kernel", [STOCK, BACKPORTS])
@pytest.mark.parametrize("nth, cause", [(0, "do not keep"), (1, "moved back")])
def test_a_write_that_is_silently_lost_is_found(gathering_on, kernel, nth, cause):
    """The new blocks are written twice: into the donor, and by the kernel after the swap."""
    gathering = gathering_on(kernel)
    block = min(gathering.moved_blocks()) * 4096
    faults = DiskFaults(garble=((block, 4096),), garble_writes=((nth, 1),))
    assert cause in gathering.disturb(faults).console
    assert gathering.damage_after_boot() == ""


def test_a_file_that_cannot_be_saved_is_reported_without_its_private_name(gathering_on):
    gathering, path = gathering_on(STOCK), "/usr/bin/capable"
    places = [(blocks_of(disk, [path])[0] * 4096, 4096)
              for disk in (gathering.before, gathering.after)]
    console = gathering.disturb(DiskFaults(garble=places, garble_writes=((1, 2),))).console
    inode = re.search(r"Inode: (\d+)", gathering.contents[path][1])[1]
    assert f"-inum {inode}'" in console and path not in console


def test_the_checks_find_what_a_disk_that_ignores_flushes_loses(gathering_on):
    gathering, dice = gathering_on(STOCK), random.Random(1)
    start, length = gathering.new_place()
    gathering.write_scratch((offset, data) for offset, data in gathering.boot.writes
                            if not start <= offset < start + length or dice.random() < 0.5)
    Image(gathering.scratch).replay_journal()
    assert "has changed" in gathering.damage(gathering.scratch)
