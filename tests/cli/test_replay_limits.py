"""A replay with few descriptors reads every file, or fails and says why."""
import json

import pytest

N_FILES = 200


@pytest.fixture(scope="module")
def replay_with(bootwarm, tmp_path_factory):
    tree = tmp_path_factory.mktemp("tree")
    listed = tmp_path_factory.mktemp("list") / "list"
    (tree / "etc").mkdir()
    (tree / "etc/bootwarm.conf").write_text("disk = hdd\n")
    for number in range(N_FILES):
        (tree / str(number)).write_text("data")
    bootwarm("build", "-", "--root", tree, "-o", listed,
             input="".join(f"/{number}\n" for number in range(N_FILES)))
    return lambda n_fds, **kwargs: bootwarm("replay", "--json", "--root", tree, listed,
                                            wrapper=("prlimit", f"--nofile={n_fds}"), **kwargs)


@pytest.mark.parametrize("n_fds", [16, 64])
def test_every_file_is_read(replay_with, n_fds):
    result = json.loads(replay_with(n_fds).stdout)
    assert (result["files"], result["skipped_files"]) == (N_FILES, 0)


@pytest.mark.parametrize("n_fds", [7, 9, 11])
def test_too_few_descriptors_are_named_as_the_cause(replay_with, n_fds):
    result = replay_with(n_fds, status=1)
    assert "Too many open files; raise the limit" in result.stderr and result.stdout == ""
