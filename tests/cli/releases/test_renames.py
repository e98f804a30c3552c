"""`build` with an old profile keeps what `refresh` keeps of the old list."""
import os
import shutil

import pytest

LIB, MODULES = "/usr/lib/x86_64-linux-gnu", "/usr/lib/modules"


def python(version):
    tag = f"cpython-{version.replace('.', '')}"
    return [f"/usr/bin/python{version}", f"/usr/bin/python3 -> python{version}",
            *(f"/usr/lib/python{version}/{name}" for name in (
                "os.py", f"encodings/__pycache__/iso8859_1.{tag}.pyc",
                f"encodings/__pycache__/iso8859_2.{tag}.pyc",
                f"lib-dynload/_ssl.{tag}-x86_64-linux-gnu.so"))]


def library(name, link):
    return [f"{LIB}/{name}", f"{LIB}/{link} -> {name}"]


OLD_MODULES = [f"{MODULES}/6.1.0-9/{name}" for name in ("modules.dep.bin", "kernel/ext4.ko")]
NEW_MODULES = [f"{MODULES}/6.12.1/{name}" for name in ("modules.dep.bin", "kernel/ext4.ko.xz")]
# The names of one release, and of the next.
UPDATES = {
    "library": (library("libz.so.1.2.13", "libz.so.1"), library("libz.so.1.3", "libz.so.1")),
    "soname": (library("libffi.so.7.1.0", "libffi.so.7"),
               library("libffi.so.8.1.2", "libffi.so.8")),
    "shape": (library("libssl.so.1.1.1k", "libssl.so.1.1"),
              library("libssl.so.1.1n", "libssl.so.1.1")),
    "link becomes file": (library("libc-2.31.so", "libc.so.6"), [f"{LIB}/libc.so.6"]),
    "old library stays": (library("libq.so.1.2", "libq.so.1"),
                          [f"{LIB}/libq.so.1.2", *library("libq.so.1.3", "libq.so.1")]),
    "python": (python("3.11"), python("3.12")),
    "kernel": (OLD_MODULES, NEW_MODULES),
    "old kernel stays": (OLD_MODULES, OLD_MODULES + NEW_MODULES),
}


def install(tree, names):
    shutil.rmtree(tree.root)
    for path, _, target in (name.partition(" -> ") for name in ["/etc/fstab", *names]):
        if target:
            tree.link(path, target)
        else:
            tree.add(path)
    tree.link("/lib", "usr/lib")


def recorded(names):
    folders = {os.path.dirname(name.partition(" -> ")[0]) for name in names}
    return ["/etc/fstab\t0+4096\tsize=5000\tat=1", *(f"{name}\tlookup\tat=2" for name in folders),
            *(f"{name.partition(' -> ')[0]}\tlookup\tat=3" if " -> " in name
              else f"{name}\t0+4096\tused\tsize=5000\tat=4" for name in names)]


def typed(names):
    """Through the link /lib, and with each link as a file to read."""
    return ["/etc/fstab", *(name.partition(" -> ")[0].replace("/usr/lib/", "/lib/")
                            for name in names)]


@pytest.mark.parametrize("kind", ["tree", "image"])
@pytest.mark.parametrize("write_profile", [recorded, typed])
@pytest.mark.parametrize("updates", [
    ["library", "soname", "shape", "link becomes file", "python", "kernel"],
    ["old library stays", "old kernel stays"],
])
def test_build_keeps_what_refresh_keeps(tree, updates, write_profile, kind):
    old, new = ([name for update in updates for name in UPDATES[update][side]] for side in (0, 1))
    profile = write_profile(old)
    install(tree, old)
    tree.build(profile)
    install(tree, new)
    if kind == "image":
        tree.pack()
    tree.refresh()
    refreshed = tree.read_paths(), tree.paths()

    report = tree.report(profile, "--min-fit", "100", *["--embed"] * (kind == "image"))
    assert report["skipped"] == [] and report["followed"] and tree.stale() == {}
    assert tree.read_paths() >= refreshed[0]
    wanted = {"/etc/fstab", *(name for name in new if " -> " not in name)}
    if write_profile is recorded:
        assert tree.paths() == refreshed[1]
        wanted -= {f"{LIB}/libq.so.1.2"}
    assert tree.read_paths() == wanted


def test_each_followed_path_is_given_with_its_successor(tree):
    install(tree, UPDATES["soname"][1] + NEW_MODULES)
    followed = tree.report(recorded(UPDATES["soname"][0] + OLD_MODULES[1:]))["followed"]
    assert [(item["path"], item["successor"]) for item in followed] == [
        (f"{MODULES}/6.1.0-9/kernel", f"{MODULES}/6.12.1/kernel"), (OLD_MODULES[1], NEW_MODULES[1]),
        (f"{LIB}/libffi.so.7", f"{LIB}/libffi.so.8"),
        (f"{LIB}/libffi.so.7.1.0", f"{LIB}/libffi.so.8.1.2")]


@pytest.mark.parametrize("line", ["/usr/lib/python3.12/app.py", "/usr/lib/app.py"])
def test_one_file_in_the_new_folder_does_not_cost_the_rest(tree, line):
    install(tree, [*python("3.12"), "/usr/lib/python3.12/app.py",
                   "/usr/lib/app.py -> python3.12/app.py"])
    assert tree.report([*recorded(python("3.11")), line])["fit"] == 1


def test_a_file_that_the_profile_names_succeeds_no_other(tree):
    paths = [f"/usr/lib/{name}" for name in ("libq1.so", "d1/x", "libq2.so", "d2/x")]
    tree.add(*paths[2:])
    report = tree.report(paths)
    assert (report["fit"], report["followed"]) == (0.5, [])


@pytest.mark.parametrize("gone, stays", [("libxcb-dri2.so.0", "libxcb-shm.so.0"),
                                         ("libq1.so.1", "libq2.so.1")])
@pytest.mark.parametrize("is_link", [False, True])
def test_a_library_that_stays_succeeds_no_other(tree, gone, stays, is_link):
    install(tree, library(f"{stays}.0", stays) if is_link else [f"{LIB}/{stays}"])
    assert tree.report([f"{LIB}/{gone}", f"{LIB}/{stays}"])["fit"] == 0.5


def test_a_successors_ranges_move_with_its_growth(bootwarm, tree):
    tree.add("/usr/lib/libq.so.2", size=2**22 + 65536)
    tree.build([f"/usr/lib/libq.so.1\t0+4096\tsize={2**22}"])
    assert f"\t0+{100 * 1024}\t" in bootwarm("export", tree.list).stdout


@pytest.mark.parametrize("folder", ["/usr/lib64", "/usr/local/lib", "/opt/app"])
@pytest.mark.parametrize("leftover", [[], ["python3.11/__pycache__/stray"]], ids=["clean", "left"])
def test_python_is_followed_anywhere_and_past_its_old_folder(folder, leftover, tree):
    old = [f"{folder}/python3.11/os.py", f"{folder}/python3.11/__pycache__/os.cpython-311.pyc"]
    new = [path.replace("3.11", "3.12").replace("311", "312") for path in old]
    tree.add(*new, *(f"{folder}/{path}" for path in leftover))
    followed = tree.report(old)["followed"]
    assert {item["path"]: item["successor"] for item in followed} == dict(zip(old, new))


def test_a_removed_file_is_not_sought_in_an_older_folder(tree):
    tree.add("/opt/tool-2.0/kept", "/opt/tool-1.0/removed")
    assert tree.report(["/opt/tool-2.0/kept", "/opt/tool-2.0/removed"])["followed"] == []
