"""verify and refresh, on images that debugfs updates and on source trees."""
import concurrent.futures
import json
import os
import random
import shutil
import time

import pytest

from ext_images import Image, read_at

KIB, MIB = 2**10, 2**20
OLD_KERNEL, MODULE = "/usr/lib/modules/6.1.0-9-amd64", "kernel/fs/ext4.ko"
FILES = {
    "/usr/bin/program": 4 * MIB, "/usr/bin/other": 20 * KIB, "/usr/bin/spare": 20 * KIB,
    "/usr/lib/libz.so.1.2.13": 90 * KIB, "/usr/lib/libshared-252.so": 30 * KIB,
    "/usr/lib/python3.11/os.cpython-311.pyc": 9 * KIB, f"{OLD_KERNEL}/{MODULE}": 50 * KIB,
    "/srv/data/1": 9 * KIB, "/srv/data/2": 9 * KIB, "/var/lib/state": 9 * KIB,
}
LINKS = {"/lib": "usr/lib", "/usr/lib/libz.so.1": "libz.so.1.2.13"}
PROFILE = f"""/usr/bin/program\t0+4096,{2 * MIB}+8192@7\tat=5
/usr/bin/other\t0+20480
/usr/lib/libz.so.1\tlookup
/usr/lib/libz.so.1.2.13\t0+8192\tat=3
/usr/lib/libshared-252.so\t0+4096
/lib/python3.11/os.cpython-311.pyc
{OLD_KERNEL}/{MODULE}\t0+53248
/srv/data/1\t0+4096
/var/lib/state\t0+4096\twritten
"""


def noise(name, size):
    return random.Random(name).randbytes(size)


@pytest.fixture(scope="module")
def pristine(tmp_path_factory):
    work = tmp_path_factory.mktemp("pristine")
    for path, size in FILES.items():
        (work / f"tree{path}").parent.mkdir(parents=True, exist_ok=True)
        (work / f"tree{path}").write_bytes(noise(path, size))
    for path, target in LINKS.items():
        (work / f"tree{path}").symlink_to(target)
    Image.make(work / "image", work / "tree")
    return work


class System:
    def __init__(self, bootwarm, work, option, source):
        self.work, self.list = work, work / "list"
        self.bootwarm, self.source = bootwarm, source
        self.run = lambda *args, **kwargs: bootwarm(*args, option, source, **kwargs)
        self.run("build", "-", "-o", self.list, input=PROFILE)

    def stale(self):
        """{path: cause}, which must agree with the exit status."""
        done = self.run("verify", "--json", self.list, status=(0, 3))
        stale = {entry["path"]: entry["cause"] for entry in json.loads(done.stdout)["stale"]}
        assert done.returncode == (3 if stale else 0)
        return stale

    def refresh(self):
        assert json.loads(self.run("refresh", "--json", self.list).stdout)["rewritten"]
        assert self.stale() == {}

    def extents(self, path=None):
        extents = json.loads(self.bootwarm("show", "--json", self.list).stdout)["extents"]
        return [extent for extent in extents if path in (None, extent.get("path"))]

    def spans(self, path):
        return sorted((extent["offset"], extent["length"]) for extent in self.extents(path))

    def profile(self):
        lines = self.bootwarm("export", self.list).stdout.splitlines()
        return dict(line.partition("\t")[::2] for line in lines[1:])

    def holds(self, path, content):
        """Whether the listed addresses hold the file's bytes."""
        return self.extents(path) and all(
            read_at(self.source, extent["physical"], extent["length"]).startswith(
                content[extent["offset"]:extent["offset"] + extent["length"]])
            for extent in self.extents(path))

    def change(self, *requests):
        Image(self.source).change(*requests)

    def write(self, path, size):
        """Adds a file to the image, and returns its contents."""
        (self.work / "new").write_bytes(noise(f"new {path}", size))
        folder, _, name = path.rpartition("/")
        self.change(f"cd {folder}", f"write {self.work / 'new'} {name}", f"sif {name} mtime 99",
                    f"sif {folder} mtime 99")
        return (self.work / "new").read_bytes()

    def replace(self, path, size):
        """As dpkg does: the new file exists before the old one goes."""
        content = self.write(f"{path}.new", size)
        self.change(f"rm {path}", f"ln {path}.new {path}", f"unlink {path}.new")
        return content


@pytest.fixture
def system(bootwarm, pristine, tmp_path):
    return System(bootwarm, tmp_path, "--image", shutil.copy(pristine / "image", tmp_path))


@pytest.fixture
def tree(bootwarm, pristine, tmp_path):
    return System(bootwarm, tmp_path, "--root",
                  shutil.copytree(pristine / "tree", tmp_path / "tree", symlinks=True))


def test_with_nothing_stale_the_list_is_not_rewritten(system, tree):
    tree.run("build", "-", "-o", tree.work / "unbound", input=PROFILE)
    system.run("build", "-", "-o", system.list, input=PROFILE)
    system.write("/usr/bin/unrelated", KIB)
    for run, path in ((system.run, system.list), (tree.run, tree.work / "unbound")):
        before = path.stat()
        assert "Nothing" in run("verify", path).stdout
        assert "left as it is" in run("refresh", path).stdout
        assert (path.stat().st_ino, path.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)


def test_replaced_file_is_mapped_again_and_the_rest_is_kept(system):
    kept, before = system.extents("/usr/bin/program"), system.list.read_bytes()
    content = system.replace("/usr/bin/other", 30 * KIB)
    assert system.stale() == {"/usr/bin/other": "replaced"}
    assert "/usr/bin/other\treplaced\n" in system.run("verify", system.list, status=3).stdout
    assert system.list.read_bytes() == before and not system.holds("/usr/bin/other", content)

    system.refresh()
    assert system.holds("/usr/bin/other", content)
    assert system.spans("/usr/bin/other") == [(0, 32 * KIB)]
    assert system.spans("/usr/bin/program") == sorted((e["offset"], e["length"]) for e in kept)
    inode_block = Image(system.source).inode_block("/usr/bin/other") * 4096
    assert any(0 <= inode_block - e["physical"] < e["length"] for e in system.extents())


def test_large_file_is_guessed_around_its_old_ranges_and_towards_its_growth(system):
    system.replace("/usr/bin/program", 4 * MIB + 64 * KIB)
    system.refresh()
    assert system.spans("/usr/bin/program") == [(0, 100 * KIB), (2 * MIB - 32 * KIB, 136 * KIB)]
    assert "@7\tchanged\tat=5" in system.profile()["/usr/bin/program"]


@pytest.mark.parametrize("change, cause, spans", [
    ("sif {} mtime 99", "rewritten", [(0, 20 * KIB)]),
    ("sif {} size 5000", "cut-short", [(0, 8 * KIB)]),
    ("sif {} generation 8", "inode-reused", [(0, 20 * KIB)]),
    ("rm {}", "gone", []),
    ("rm {}\ncd /usr/bin\nmknod other p", "kind", []),
    ("rm {0}\nmkdir {0}", "kind", []),
])
def test_each_change_is_named_and_refreshed(system, change, cause, spans):
    system.change("sif /usr/bin/other generation 7")
    system.run("build", "-", "-o", system.list, input=PROFILE)
    system.change(change.format("/usr/bin/other"))
    assert system.stale() == {"/usr/bin/other": cause}
    system.refresh()
    assert system.spans("/usr/bin/other") == spans
    assert ("/usr/bin/other" in system.profile()) == (cause != "gone")


def test_file_that_only_moved_keeps_its_exact_ranges(system):
    image = Image(system.source)
    old, new = image.block_at("/srv/data/1", 0), image.block_at("/srv/data/2", 0)
    system.change(f"sif /srv/data/1 block[5] {new}", f"sif /srv/data/2 block[5] {old}")
    assert system.stale() == {"/srv/data/1": "moved"}
    system.refresh()
    assert [(e["physical"], e["length"]) for e in system.extents("/srv/data/1")] == [
        (new * 4096, 4096)]


def test_folder_whose_block_moved_is_mapped_again(system):
    old, new = Image(system.source).block_at("/srv/data", 0), 8000
    system.change("feature -metadata_csum", f"sif /srv/data block[5] {new}")
    with open(system.source, "r+b") as image:
        image.seek(new * 4096)
        image.write(read_at(system.source, old * 4096, 4096))
    assert system.stale() == {"/srv/data": "metadata"}
    system.refresh()
    assert new * 4096 in [extent["physical"] for extent in system.extents()]


def test_file_that_boots_write_is_stale_only_when_it_is_gone(system):
    system.replace("/var/lib/state", 50 * KIB)
    assert system.stale() == {}
    system.change("rm /var/lib/state")
    assert system.stale() == {"/var/lib/state": "gone"}


@pytest.mark.parametrize("old_stays", [False, True])
def test_entry_follows_a_library_behind_its_link(system, old_stays):
    content = system.write("/usr/lib/libz.so.1.3", 95 * KIB)
    system.write("/usr/lib/libz.so.2.0", KIB)
    system.change("rm /usr/lib/libz.so.1", "symlink /usr/lib/libz.so.1 libz.so.1.3",
                  "" if old_stays else "rm /usr/lib/libz.so.1.2.13")
    assert "; now /usr/lib/libz.so.1.3\n" in system.run("verify", system.list, status=3).stdout
    system.refresh()
    assert system.holds("/usr/lib/libz.so.1.3", content)
    assert system.profile()["/usr/lib/libz.so.1.3"].endswith("at=3")
    assert not {"/usr/lib/libz.so.1.2.13", "/usr/lib/libz.so.2.0"} & set(system.profile())


def relist(tree, profile, files, links=()):
    """Adds files and (link, target) pairs to /usr/lib, rebuilds the list, returns the folder."""
    lib = tree.source / "usr/lib"
    for name in files:
        (lib / name).write_bytes(b"x" * 5000)
    for name, target in links:
        (lib / name).symlink_to(target)
    tree.run("build", "-", "-o", tree.list, input="".join(f"/usr/lib/{line}\n" for line in profile))
    return lib


@pytest.mark.parametrize("old, new, others", [
    ("libgtk-3.so.0.2406.32", "libgtk-3.so.0.2407.1", ["libgtk-4.so.1.800.3", "libgtk-2.so.0.1"]),
    ("iwlwifi-7260-17.ucode", "iwlwifi-7260-22.ucode",
     ["iwlwifi-7260-9.ucode", "iwlwifi-7260-18.ucode", "iwlwifi-9260-46.ucode"]),
    ("libq.so.1.10", "libq.so.1.9", ["libq.so.10.1"]),
])
def test_successor_is_the_most_alike_and_then_the_newest(tree, old, new, others):
    lib = relist(tree, [old], [old, *others])
    (lib / old).rename(lib / new)
    tree.refresh()
    assert list(tree.profile()) == [f"/usr/lib/{new}"]


@pytest.mark.parametrize("old, link, new", [("libssl.so.1.1.1k", "libssl.so.1.1", "libssl.so.1.1n"),
                                            ("libc-2.31.so", "libc.so.6", "libc.so.6")])
def test_link_leads_to_a_successor_of_another_shape(tree, old, link, new):
    lib = relist(tree, [old, f"{link}\tlookup"], [old], [(link, old)])
    (lib / link).unlink()
    (lib / old).rename(lib / new)
    if new != link:
        (lib / link).symlink_to(new)
    tree.refresh()
    assert tree.spans(f"/usr/lib/{new}") == [(0, 8 * KIB)]


@pytest.mark.parametrize("other_link", [[], ["libfoo.so.1\tlookup"]])
def test_changed_link_leaves_another_version_its_entry(tree, other_link):
    lib = relist(tree, ["libfoo.so.1.2", "libfoo.so.2\tlookup", *other_link],
                 ["libfoo.so.1.2", "libfoo.so.2.0", "libfoo.so.2.10"],
                 [("libfoo.so.1", "libfoo.so.1.2"), ("libfoo.so.2", "libfoo.so.2.0")])
    (lib / "libfoo.so.2").unlink()
    (lib / "libfoo.so.2").symlink_to("libfoo.so.2.10")
    tree.refresh()
    assert tree.spans("/usr/lib/libfoo.so.1.2") and not tree.spans("/usr/lib/libfoo.so.2.10")


def test_guess_does_not_grow_with_each_update(system):
    spans = []
    for number in (1, 2, 3):
        system.replace("/usr/bin/program", 4 * MIB + number * 64 * KIB)
        system.refresh()
        spans.append(system.spans("/usr/bin/program"))
    assert spans[0] == spans[1] == spans[2]


def test_modules_are_found_when_their_folder_came_earlier(system):
    new = "/usr/lib/modules/6.1.0-10-amd64"
    system.change(f"mkdir {new}", "sif /usr/lib/modules mtime 99")
    system.replace("/usr/bin/other", KIB)
    system.refresh()
    system.change(f"mkdir {new}/kernel", f"mkdir {new}/kernel/fs",
                  f"sif {new} mtime @{int(time.time()) + 5}")
    system.write(f"{new}/{MODULE}", 20 * KIB)
    assert system.stale() == {new: "new-kernel"}


def test_paths_that_cannot_be_read_are_counted_and_kept(tree):
    # Root ignores file modes unless it drops these capabilities.
    wrapper = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)
    (tree.source / "srv/data").chmod(0)
    done = tree.run("verify", "--json", tree.list, wrapper=wrapper)
    (tree.source / "srv/data").chmod(0o755)
    assert json.loads(done.stdout)["unchecked_entries"] == 1 and "not checked" in done.stderr


def test_entries_follow_versions_that_no_link_points_to(tree):
    lib = tree.source / "usr/lib"
    (lib / "libshared-252.so").rename(lib / "libshared-254.so")
    (lib / "python3.11/os.cpython-311.pyc").rename(lib / "python3.11/os.cpython-312.pyc")
    (lib / "python3.11").rename(lib / "python3.12")
    (tree.source / "srv/data/1").unlink()
    tree.refresh()
    assert tree.spans("/usr/lib/libshared-254.so")
    assert tree.spans("/usr/lib/python3.12/os.cpython-312.pyc")
    assert not [path for path in tree.profile() if "252" in path or "311" in path or "srv" in path]


@pytest.mark.parametrize("old_stays", [False, True])
def test_entries_follow_a_new_kernel_whatever_its_compression(system, old_stays):
    new = "/usr/lib/modules/6.12.1+deb12-amd64"
    system.change(f"mkdir {new}", f"mkdir {new}/kernel", f"mkdir {new}/kernel/fs",
                  "sif /usr/lib/modules mtime 99",
                  "" if old_stays else f"rm {OLD_KERNEL}/{MODULE}")
    content = system.write(f"{new}/{MODULE}.xz", 20 * KIB)
    assert system.stale()[new] == "new-kernel"
    system.refresh()
    assert system.holds(f"{new}/{MODULE}.xz", content)
    assert bool(system.spans(f"{OLD_KERNEL}/{MODULE}")) == old_stays


def test_list_is_bound_to_an_image_and_moved_to_another(bootwarm, pristine, tree, tmp_path):
    for cause in ("unbound", "filesystem"):
        tree.source = Image.make(tmp_path / cause, pristine / "tree").path
        tree.run = lambda *args, **kwargs: bootwarm(*args, "--image", tree.source, **kwargs)
        assert tree.stale()["/"] == cause
        tree.refresh()
        assert tree.holds("/usr/bin/program", noise("/usr/bin/program", 4 * MIB))
        assert tree.spans("/usr/bin/program") == [(0, 4096), (2 * MIB, 8192)]


def test_the_wrong_system_loses_nothing(bootwarm, pristine, system, tmp_path):
    before = system.list.read_bytes()
    (tmp_path / "empty").mkdir()
    shutil.copytree(pristine / "tree/srv", tmp_path / "other/srv")
    for option, source, cause in (
            ("--image", Image.make(tmp_path / "some", tmp_path / "other").path, "most of"),
            ("--image", Image.make(tmp_path / "bare", tmp_path / "empty").path, "none of"),
            ("--root", pristine / "tree", "mount point")):
        assert cause in bootwarm("refresh", system.list, option, source, status=1).stderr
    assert system.list.read_bytes() == before


def test_refresh_keeps_link_and_mode_and_clears_up_after_a_power_cut(system):
    system.replace("/usr/bin/other", KIB)
    system.list.chmod(0o640)
    (system.work / "link").symlink_to("list")
    for name in ("list.new-a1B2c3", "list.new-mine"):
        (system.work / name).touch()
    system.run("refresh", system.work / "link")
    assert system.stale() == {} and system.list.stat().st_mode & 0o777 == 0o640
    assert [path.name for path in system.work.glob("list.*")] == ["list.new-mine"]


def test_of_many_refreshes_at_once_one_rewrites(system):
    system.replace("/usr/bin/program", 4 * MIB + 4096)
    alone = shutil.copy(system.list, system.work / "alone")
    system.run("refresh", alone)
    with concurrent.futures.ThreadPoolExecutor(6) as pool:
        runs = list(pool.map(lambda _: system.run("refresh", "--json", system.list), range(6)))
    assert sum(json.loads(run.stdout)["rewritten"] for run in runs) == 1
    assert system.list.read_bytes() == alone.read_bytes()


def test_vendors_list_is_refreshed_into_the_own_list(tree):
    vendor = tree.source / "usr/lib/bootwarm/boot.list"
    vendor.parent.mkdir()
    shutil.copy(tree.list, vendor)
    (tree.source / "usr/bin/other").unlink()
    assert "/var/lib/bootwarm/boot.list" in tree.run("refresh").stdout
    assert vendor.read_bytes() == tree.list.read_bytes()
    assert (tree.source / "var/lib/bootwarm/boot.list").stat().st_mode & 0o777 == 0o600
    tree.run("verify")


def test_odd_names_stay_text(tree):
    odd = tree.source / "srv/\x1b[31m\nred"
    odd.write_text("x")
    tree.run("build", "-", "-o", tree.list, input=PROFILE + "/srv/\\x1b[31m\\nred\n")
    odd.unlink()
    assert tree.run("verify", tree.list, status=3).stdout.startswith("/srv/\\x1b[31m\\nred\tgone\n")
    assert tree.stale() == {"/srv/\x1b[31m\nred": "gone"}
