"""A live gathering on the small guest, and a seeded sample of the faults in tests/gathering."""

import random

import pytest

from vm.ext_contents import blocks_of
from vm.gathering_faults import N_FAILURES, N_POWER_CUTS, Gathering

DICE = random.Random(1)


@pytest.fixture(scope="module")
def gathering(tmp_path_factory):
    return Gathering(tmp_path_factory.mktemp("gathering"))


def test_the_listed_system_files_end_up_in_one_run_and_whole(gathering):
    assert gathering.boot.status["gathering"] == "finished"
    blocks = gathering.moved_blocks()
    assert len(blocks) > 1000
    assert (max(blocks) - min(blocks)) * 4096 < int(gathering.boot.status["gathered_bytes"])
    assert gathering.damage(gathering.after) == ""
    n_data_blocks = 8192 // 4 + 1
    assert len(blocks_of(gathering.after, ["/usr/lib/large"])) - n_data_blocks > 1


def test_other_files_stay_where_they_are(gathering):
    paths = ["/etc/written", "/home/user/notes", "/usr/bin/users", "/usr/bin/immutable",
             "/usr/share/0/0-unused"]
    assert blocks_of(gathering.after, paths) == blocks_of(gathering.before, paths)
    for path in ("/usr/bin/setuid", "/usr/bin/capable", "/usr/bin/dash", "/usr/lib/sparse"):
        old_blocks = set(blocks_of(gathering.before, [path]))
        assert not old_blocks & set(blocks_of(gathering.after, [path]))


def test_progress_is_shown_and_the_mount_is_left_as_it_was(gathering):
    assert "bootwarm: gathering: 50%" in gathering.boot.console
    assert "/dev/sda / ext4 ro,lazytime,relatime 0 0" in gathering.boot.console
    options = gathering.boot.console.splitlines()
    assert "ro" in options and "data_err=abort" not in options


@pytest.mark.parametrize("point", sorted(DICE.sample(range(N_POWER_CUTS), 3)))
def test_a_power_cut_loses_nothing(gathering, point):
    gathering.cut_power(point)
    assert gathering.damage_after_boot() == ""


def test_a_write_error_loses_nothing(gathering):
    gathering.fail_writes(DICE.randrange(N_FAILURES))
    assert gathering.damage_after_write_error() == ""
