"""`diff`, on profiles, on lists and on one of each."""
import json
import shutil

import pytest

PAGE = 4096
OLD = {"/etc/same": 2, "/etc/removed": 3, "/usr/bin/grows": 2, "/usr/bin/shrinks": 9,
       "/usr/lib/libz.so.1.2.13": 4}
NEW = {"/etc/same": 2, "/usr/bin/grows": 4, "/usr/bin/shrinks": 1, "/usr/lib/libz.so.1.3": 5,
       "/usr/bin/added": 1, "/opt/large": 256}


def lines_of(pages):
    return [f"{path}\t0+{PAGE * count}\tsize={PAGE * count}\tat=5" for path, count in pages.items()]


@pytest.fixture
def side(tree, tmp_path):
    """side(name, kind, {path: pages}) writes a profile, or its list for a tree or an image."""
    def write(name, kind, pages, lines=None):
        lines = lines or lines_of(pages)
        if kind == "profile":
            (tmp_path / name).write_text("".join(f"{line}\n" for line in lines))
            return tmp_path / name
        shutil.rmtree(tree.root)
        for path, count in pages.items():
            tree.add(path, size=PAGE * count)
        tree.source = ("--root", tree.root)
        if kind == "image":
            tree.pack()
        tree.build(lines)
        return tree.list.rename(tmp_path / name)

    return write


@pytest.fixture
def diff(bootwarm):
    return lambda *args, **kwargs: json.loads(bootwarm("diff", "--json", *args, **kwargs).stdout)


def growths(items):
    return [(item["path"], item["growth_bytes"] // PAGE) for item in items]


@pytest.mark.parametrize("old_kind, new_kind", [
    ("profile", "profile"), ("tree", "tree"), ("image", "image"), ("profile", "image"),
    ("tree", "profile")])
def test_changes_come_largest_first_and_are_summed(diff, side, old_kind, new_kind):
    report = diff(side("old", old_kind, OLD), side("new", new_kind, NEW))
    assert growths(report["added"]) == [("/opt/large", 256), ("/usr/bin/added", 1)]
    assert growths(report["removed"]) == [("/etc/removed", -3)]
    assert growths(report["changed"]) == [("/usr/bin/shrinks", -8), ("/usr/bin/grows", 2),
                                          ("/usr/lib/libz.so.1.3", 1)]
    assert [item["old_path"] for item in report["changed"]] == [
        None, None, "/usr/lib/libz.so.1.2.13"]
    assert growths(report["folders"]) == [("/opt", 256), ("/usr/bin", -5), ("/etc", -3),
                                          ("/usr/lib", 1)]
    assert report["growth_bytes"] == PAGE * (sum(NEW.values()) - sum(OLD.values()))
    # A mebibyte takes 10.5 ms at the model's 100 MB/s.
    assert report["added"][0]["growth_ms"] > 10 and report["removed"][0]["growth_ms"] < 0
    assert (report["metadata_growth_bytes"] is None) == ("profile" in (old_kind, new_kind))


def test_the_cost_is_that_of_simulate(bootwarm, diff, side):
    lists = {"old": side("old", "image", OLD), "new": side("new", "image", NEW)}
    report = diff(*lists.values(), "--disk", "emmc")
    for name, path in lists.items():
        simulated = json.loads(bootwarm("simulate", "--json", "--disk", "emmc", path).stdout)
        assert report[name]["disk_ms"] == simulated["replayed"]["disk_ms"]


@pytest.mark.parametrize("limit, status", [("996K", 0), ("1019903", 3), ("0.9 MiB", 3), ("1m", 0),
                                           ("0", 3)])
def test_the_gate_passes_and_fails(bootwarm, side, limit, status):
    result = bootwarm("diff", side("old", "profile", OLD), side("new", "profile", NEW),
                      "--max-growth", limit, status=status)
    assert "/usr/lib/libz.so.1.3 (was /usr/lib/libz.so.1.2.13)\n" in result.stdout
    assert [line.split()[4] for line in result.stdout.splitlines()[1:5]] == [
        "added", "changed", "removed", "changed"]
    assert "Data:       +996.0 KiB" in result.stdout and "simulated" in result.stdout
    assert ("--max-growth allows" in result.stderr) == (status == 3)


def test_shrinking_passes_any_gate(diff, side):
    report = diff(side("old", "profile", NEW), side("new", "profile", OLD), "--max-growth=0")
    assert report["growth_bytes"] < 0


def test_renames_are_paired_one_to_one(diff, side):
    pyc = "/usr/lib/python3.{0}/pkg{1}/iso8859_{2}.cpython-3{0}.pyc".format
    renames = {
        "/usr/lib/libc-2.31.so": "/usr/lib/libc.so.6",
        "/usr/lib/libssl.so.1.1.1k": "/usr/lib/libssl.so.1.1n",
        "/usr/lib/libgtk-3.so.0.1": "/usr/lib/libgtk-3.so.0.2",
        "/usr/lib/libgtk-4.so.1.1": "/usr/lib/libgtk-4.so.1.2",
        "/usr/lib/modules/6.1/nls_cp437.ko": "/usr/lib/modules/6.12+deb13/nls_cp437.ko.xz",
        **{pyc(11, folder, part): pyc(12, folder, part) for folder in (1, 2) for part in (1, 2)}}
    removed = {"/usr/lib/libgtk-2.so.0.1", "/usr/lib/libxcb-a.so.1", "/srv/1",
               "/usr/lib/modules/6.1/nls_cp850.ko"}
    added = {"/usr/lib/libxcb-b.so.1", "/srv/2", "/usr/lib/modules/6.12+deb13/nls_cp852.ko.xz"}
    report = diff(side("old", "profile", dict.fromkeys([*renames, *removed], 1)),
                  side("new", "profile", dict.fromkeys([*renames.values(), *added], 1)))
    assert {item["old_path"]: item["path"] for item in report["changed"]} == renames
    assert {item["path"] for item in report["removed"]} == removed
    assert {item["path"] for item in report["added"]} == added


def test_a_second_kernel_is_no_growth(diff, side):
    old = {"/usr/lib/modules/6.1/a.ko": 5}
    report = diff(side("old", "tree", old), side("new", "tree", {**old,
                                                                 "/usr/lib/modules/6.2/a.ko": 5}))
    assert (report["growth_bytes"], len(report["changed"]), report["added"]) == (0, 1, [])


def test_a_typed_profile_does_not_differ_from_its_list(diff, side, tree):
    tree.add("/usr/lib/a", "/usr/lib/b", "/usr/lib/c")
    tree.add("/usr/lib/empty", size=0)
    tree.at("/opt").mkdir()
    tree.link("/lib", "usr/lib")
    lines = ["/opt", "/usr/lib", "/usr/lib/a", "/lib/b", "/usr/lib/c\t100+99999", "/usr/lib/empty"]
    tree.build(lines)
    profile = side("profile", "profile", {}, lines)
    for operands in ((profile, tree.list), (tree.list, profile)):
        report = diff(*operands, "--max-growth=0")
        assert report["added"] == report["removed"] == report["changed"] == []


def test_a_range_past_the_old_files_end_is_a_growth(diff, side):
    old = side("old", "tree", {"/app": 1}, ["/app"])
    report = diff(old, "-", "--max-growth=1M", input=f"/app\t0+{PAGE * 2000}\n", status=3)
    assert growths(report["changed"]) == [("/app", 1999)]


def test_a_generous_old_range_hides_no_growth(diff, side):
    old = side("old", "profile", {}, [f"/app\t0+{PAGE * 2000}"])
    new = side("new", "tree", {"/app": 1, "/added": 500}, ["/app", "/added"])
    assert diff(old, new, "--max-growth=1M", status=3)["growth_bytes"] == 500 * PAGE


def test_a_whole_file_that_has_outgrown_its_old_size_does_not_pass(bootwarm, side):
    result = bootwarm("diff", side("old", "profile", {"/app": 1}), "-", "--max-growth=1M",
                      input=f"/app\n/app\t0+{PAGE * 2000}\n", status=1)
    assert "size of 1 whole file is unknown" in result.stderr


def test_a_size_from_the_other_side_is_pointed_out(bootwarm, diff, side):
    operands = side("old", "profile", {}, ["/app"]), side("new", "tree", {"/app": 9}, ["/app"])
    report = diff(*operands)
    assert [report[name]["assumed_sizes"] for name in ("old", "new")] == [1, 0]
    assert "taken to be unchanged" in bootwarm("diff", *operands).stdout


def test_an_unknown_size_never_passes_the_gate(bootwarm, diff, side):
    old = side("old", "profile", {}, ["/a"])
    report = diff(old, "-", input="/a\n/b\n")
    assert [(item["path"], item["growth_bytes"]) for item in report["added"]] == [("/b", None)]
    result = bootwarm("diff", old, "-", "--max-growth=1G", input="/a\n/b\n", status=1)
    assert "size of 1 whole file is unknown" in result.stderr


def test_the_gate_gives_no_verdict_that_an_unknown_size_could_turn(bootwarm, tmp_path):
    def status_of(old, new):
        (tmp_path / "old").write_text(old)
        return bootwarm("diff", tmp_path / "old", "-", "--max-growth=8K", input=new,
                        status=(0, 1, 3)).returncode

    assert status_of("/libz.so.1\n", "/libz.so.2\n") == 1
    assert status_of("/libz.so.1\n", "/libz.so.2\tsize=4096\n") == 1
    assert status_of("/gone\n", "/new\tsize=99999\n") == 1
    assert status_of("/gone\n", "/new\tsize=4096\n") == 0
    assert status_of("/a\n", "/a\n/b\n/new\tsize=99999\n") == 3


def test_odd_names_stay_text(bootwarm, diff, side):
    operands = side("old", "profile", OLD), side("new", "profile", {"/\\x1b\\xff/\\n": 1})
    assert "\x1b" not in bootwarm("diff", *operands).stdout
    assert diff(*operands)["added"][0]["path_escaped"]


@pytest.mark.parametrize("text, fault", [
    ("", "it is empty"), ("relative\n", "line 1: "), ("/a/*\tglob\n", "build a list from it"),
    (f"/a\t0+{2**62}\n", "too large"), (None, "cut short")])
def test_bad_input_is_refused(bootwarm, side, tmp_path, text, fault):
    old = side("old", "tree", OLD)
    (tmp_path / "new").write_bytes(old.read_bytes()[:-9] if text is None else text.encode())
    result = bootwarm("diff", old, tmp_path / "new", status=1)
    assert fault in result.stderr and "new" in result.stderr and result.stdout == ""
