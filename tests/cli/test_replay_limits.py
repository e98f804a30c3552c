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


def test_a_build_skips_no_path_for_want_of_descriptors(bootwarm, tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a/file").write_text("data")
    results = [bootwarm("build", "-", "--root", tmp_path, "-o", tmp_path / "list",
                        input="/a/file\n", wrapper=("prlimit", f"--nofile={n_fds}"), status=(0, 1))
               for n_fds in range(5, 12)]
    assert not any("skipped" in result.stderr for result in results)
    assert "Too many open files" in results[0].stderr and results[-1].returncode == 0
