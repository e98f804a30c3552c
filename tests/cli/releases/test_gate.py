"""The fit that `build` reports, and the gate on it."""
import os

import pytest


def used(path, n_pages):
    return f"{path}\t0+{4096 * n_pages}\tused\tsize={4096 * n_pages}\tat=5"


@pytest.fixture(autouse=True)
def files(tree):
    tree.add("/a", "/b", "/opt/c")


@pytest.mark.parametrize("lines, fit", [
    (["/a", "/b"], 1),
    (["/a", "/b", "/opt/c", "/gone"], 0.75),
    ([used("/a", 1), used("/gone", 3)], 0.25),
    (["/a\tsize=100", "/gone\tsize=900"], 0.1),
    ([used("/a", 1), used("/b", 3), "/gone"], 4 / 6),
    (["/a", "/gone\tlookup"], 1),
    (["/", "/opt", "/opt/c", "/gone", "/gone/file"], 0.5),
    ([used("/a", 1), "/var/log/journal\t0+8000000\twritten\tat=5"], 1),
    (["/*\tglob", "/gone"], 0.5),
    (["/a", "/gone*\tglob"], 0.5),
    ([*["/a*\tglob"] * 3, "/gone*\tglob"], 0.5),
    (["/a", "/gone*\tglob written", "/lost*\tglob lookup"], 1),
])
def test_the_fit_is_by_bytes_or_else_by_files(tree, lines, fit):
    assert tree.report(lines, "--min-fit=0")["fit"] == fit


def test_one_new_file_does_not_hide_the_loss_of_many(tree):
    tree.add("/usr/lib/app/part-9.bin")
    lines = [used(f"/usr/lib/app/part-{number}.bin", n_pages)
             for number, n_pages in enumerate([2, 4, 3, 1])]
    report = tree.report(lines, "--min-fit=0")
    assert report["fit"] == 0.4
    assert [item["path"] for item in report["followed"]] == ["/usr/lib/app/part-1.bin"]
    assert [item["bytes"] // 4096 for item in report["skipped"]] == [2, 3, 1]
    assert report["skipped_paths"] == 3
    tree.build(lines, status=3)


@pytest.mark.parametrize("old, new", [("libz.so.1.2", "libz.so.1.3"),
                                      ("python3.11/os.py", "python3.12/os.py")])
def test_two_spellings_of_a_renamed_file_are_both_found(tree, old, new):
    tree.add(f"/usr/lib/{new}")
    tree.link("/lib", "usr/lib")
    report = tree.report([used(f"/usr/lib/{old}", 1), f"/lib/{old}"])
    assert (report["fit"], report["skipped"]) == (1, [])


def test_a_typed_line_takes_no_successor_from_a_recorded_one(tree):
    tree.add("/usr/lib/libz.so.1.3")
    report = tree.report([used("/usr/lib/libz.so.1.2", 1), "/usr/lib/libz.so.1.1\tsize=999999"])
    assert [item["path"] for item in report["skipped"]] == ["/usr/lib/libz.so.1.1"]


def test_a_file_that_has_lost_its_data_is_not_found(tree):
    tree.add("/empty", "/libz.so.1.3", "/typed", size=0)
    report = tree.report([used("/a", 1), used("/empty", 2), used("/libz.so.1.2", 3),
                          used("/opt", 4), "/typed\tlookup\tsize=9"], "--min-fit=0")
    assert report["fit"] == 0.1
    assert {item["path"]: item["reason"] for item in report["skipped"]} == {
        "/empty": "Now empty", "/libz.so.1.2": "Now empty", "/opt": "No longer a regular file"}


@pytest.mark.parametrize("present, fit", [(["6.3/a.ko", "6.3/b.ko"], 1), (["6.3/a.ko"], 0.75),
                                          (["6.1/a.ko", "6.1/b.ko"], 1), ([], 1 / 3)])
def test_the_modules_of_one_kernel_count(tree, present, fit):
    tree.add(*(f"/usr/lib/modules/{path}" for path in present))
    modules = [used(f"/usr/lib/modules/{release}/{name}.ko", 1)
               for release in ("6.1", "6.2") for name in "ab"]
    assert tree.report([used("/a", 2), *modules], "--min-fit=0")["fit"] == pytest.approx(
        fit, abs=0.001)


@pytest.mark.parametrize("present, status", [("x", 3), ("abx", 0)])
def test_a_typed_module_does_not_stand_for_a_recorded_kernel(tree, present, status):
    modules = tree.add(*(f"/usr/lib/modules/6.3/{name}.ko" for name in present))
    tree.build([used("/a", 1), *(used(f"/usr/lib/modules/6.1/{name}.ko", 1) for name in "ab"),
                "/usr/lib/modules/6.3/x.ko"], status=status)
    assert status or tree.read_paths() == {"/a", *modules}


def test_one_new_folder_does_not_hide_the_loss_of_many(tree):
    tree.add("/usr/lib/python3.12/plug-2.0/x.so")
    lines = [used(f"/usr/lib/python3.11/plug-1.{number}/x.so", 1) for number in range(4)]
    assert tree.report(lines, "--min-fit=0")["fit"] == 0.25


def test_excluded_patterns_do_not_count(tree):
    tree.add("/etc/bootwarm.conf")
    tree.at("/etc/bootwarm.conf").write_text("exclude = /opt\n")
    assert tree.report(["/a", "/gone", "/opt/*\tglob", "/opt/x*\tglob", "/opt/y*\tglob",
                        "/opt/z*\tglob"])["fit"] == 0.5


def test_patterns_outside_an_image_of_usr_do_not_count(tree):
    tree.pack()
    assert tree.report(["/usr/a", "/etc/*\tglob", "/usr/gone*\tglob"], "--usr")["fit"] == 0.5


def test_excluded_paths_do_not_count(tree):
    tree.add("/etc/bootwarm.conf")
    tree.at("/etc/bootwarm.conf").write_text("exclude = /opt\n")
    report = tree.report([used("/a", 1), used("/opt/c", 9), used("/opt/gone", 9)])
    assert (report["fit"], report["skipped"], report["excluded_paths"]) == (1, [], 2)


def test_paths_outside_an_image_of_usr_do_not_count(tree):
    tree.pack()
    report = tree.report([used("/usr/a", 1), used("/usr/gone", 1), used("/etc/x", 9)], "--usr")
    assert (report["fit"], report["skipped_paths"]) == (0.5, 2)


def test_every_skipped_path_is_in_the_json(tree):
    gone = [f"/gone/{number:02}" for number in range(25)]
    report = tree.report(["/a", *gone, used("/odd\\xff", 1)], "--min-fit=0")
    assert [item["path"] for item in report["skipped"][:-1]] == gone
    assert report["skipped_paths"] == 26 and report["skipped"][-1] == {
        "path": "/odd\\xff", "path_escaped": True, "reason": "No such file or directory",
        "bytes": 4096}


@pytest.mark.parametrize("lines, options, status", [
    (["/a", "/gone"], ["--min-fit", "50"], 0),
    (["/a", "/gone"], ["--min-fit", "50.1%"], 3),
    (["/gone"], ["--min-fit", "1"], 3),
    (["/a", "/gone", "/lost\tat=5", "/predicted\t0+4096\tsize=4096"], [], 0),
    ([used("/a", 1), used("/gone", 1)], [], 0),
    ([used("/a", 49), used("/gone", 51)], [], 3),
    ([used("/a", 49), used("/gone", 51)], ["--min-fit", "0"], 0),
    # With times but no sizes, the whole profile counts as recorded.
    (["/a\t0+4096@5", "/gone\t0+8192@6"], [], 3),
    (["/a", "/gone\t0+4096@6"], [], 0),
    # By default, typed lines neither hide a recording's loss nor fail it.
    ([used("/gone", 1), "/a", "/b", "/opt/c"], [], 3),
    ([used("/a", 1), "/gone", "/lost", "/absent"], [], 0),
])
def test_the_gate_passes_and_fails(tree, lines, options, status):
    result = tree.build(lines, *options, status=status)
    assert tree.list.exists() == (status == 0)
    assert ("nothing is written" in result.stderr) == (status == 3)


def test_a_fraction_in_the_place_of_a_percentage_gets_a_warning(tree):
    assert "means 0.9%" in tree.build(["/a"], "--min-fit", "0.9").stderr


def test_a_failed_gate_changes_nothing_and_says_why(tree, tmp_path):
    tree.pack()
    tree.build(["/b"])
    before = {path: path.read_bytes() for path in (tree.list, tree.source[1])}
    names = sorted(os.listdir(tmp_path))
    report = tree.report([used("/a", 1), used("/gone", 3)], "--embed", "--gather", status=3)
    assert (report["written"], report["fit"], report["recorded_fit"]) == (False, 0.25, 0.25)
    assert [item["path"] for item in report["skipped"]] == ["/gone"]
    assert {path: path.read_bytes() for path in before} == before
    assert sorted(os.listdir(tmp_path)) == names


def test_a_failed_gate_sends_no_list_down_a_pipe(bootwarm, tree):
    result = bootwarm("build", "-", *tree.source, "-o", "-", "--min-fit=66.7", status=3,
                      input="/a\n/b\n/gone\n")
    assert result.stdout == "" and "only 66.6% of the profile" in result.stderr
