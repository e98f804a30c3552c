"""A profile or list against a system that lacks some of its files, or has others in their place."""
import os
import shutil

import pytest

from ext_images import Image
from source_trees import Tree

SECRET = "/home/user/private-letter.pdf"
MODULES = "/usr/lib/modules"


@pytest.fixture
def tree(bootwarm, tmp_path):
    return Tree(bootwarm, tmp_path)


def many(pattern, count=9):
    return [pattern.format(letter) for letter in "abcdefghijklmnopqrstuvwxyz"[:count]]


@pytest.mark.parametrize("built_for, refreshed_on", [("tree", "tree"), ("tree", "image"),
                                                     ("image", "image")])
def test_a_system_that_lacks_most_files_is_refused(bootwarm, tree, built_for, refreshed_on):
    paths = tree.add("/etc/fstab", *many("/opt/{}"))
    if built_for == "image":
        tree.pack()
    tree.build(paths)
    before = tree.list.read_bytes()
    shutil.rmtree(tree.at("/opt"))
    if refreshed_on == "image":
        tree.pack()
    assert "(9 of 10)" in tree.refresh(status=1).stderr
    assert tree.list.read_bytes() == before
    assert "build it again" in bootwarm("verify", tree.list, *tree.source, status=3).stdout


def test_the_hook_keeps_the_list_too(bootwarm, tree):
    tree.add("/etc/dracut.conf.d/50-bootwarm.conf", size=0)
    for unit, target in (("record", "sysinit"), ("finished", "multi-user"),
                         ("refresh", "multi-user")):
        tree.add(f"/etc/systemd/system/{target}.target.wants/bootwarm-{unit}.service")
    tree.list = tree.at("/var/lib/bootwarm/boot.list")
    tree.list.parent.mkdir(parents=True)
    tree.build(tree.add("/bin/sh", *many("/opt/{}")))
    before = tree.list.read_bytes()
    shutil.rmtree(tree.at("/opt"))
    assert "bootwarm reset" in bootwarm("refresh", "--hook", *tree.source).stderr
    assert tree.list.read_bytes() == before


@pytest.mark.parametrize("pattern, old, new", [
    ("/usr/lib/VERSION/{}.py", "python3.11", "python3.13"),
    (MODULES + "/VERSION/{}.ko", "6.1.0-9", "6.12.1"),
])
def test_a_large_update_is_followed(tree, pattern, old, new):
    tree.build(tree.add("/etc/fstab", *many(pattern.replace("VERSION", old))))
    folder = tree.at(pattern.partition("/VERSION")[0])
    (folder / old).rename(folder / new)
    tree.refresh()
    assert tree.paths() == {"/etc/fstab", *many(pattern.replace("VERSION", new))}


def test_files_that_a_link_now_leads_to_count_as_found(tree):
    tree.add(*many("/store/old/{}"))
    tree.link("/current", "store/old")
    tree.build(many("/current/{}"))
    tree.at("/store/old").rename(tree.at("/store/other"))
    tree.link("/current", "store/other")
    tree.refresh()
    assert tree.stale() == {} and tree.paths() == set(many("/current/{}"))


def test_old_kernels_and_written_files_may_be_most_of_a_list(tree):
    kept = tree.add("/etc/fstab", f"{MODULES}/6.2/a.ko")
    logs = [f"{path}\twritten" for path in tree.add(*many("/var/{}"))]
    tree.build(kept + logs + tree.add(*many(MODULES + "/6.1/{}.ko")))
    for folder in ("/var", f"{MODULES}/6.1"):
        shutil.rmtree(tree.at(folder))
    tree.refresh()
    assert tree.paths() == set(kept)


@pytest.mark.parametrize("kind", ["tree", "image", "embedded"])
def test_a_shipped_list_holds_no_skipped_name(tree, kind):
    tree.add("/etc/fstab")
    tree.at("/home").mkdir()
    if kind != "tree":
        tree.pack()
    result = tree.build(["/etc/fstab", SECRET], *["--embed"] * (kind == "embedded"))
    shipped = tree.list.read_bytes()
    assert f"skipped {SECRET}" in result.stderr and b"private-letter" not in shipped
    assert kind == "tree" or b"private-letter" not in tree.source[1].read_bytes()
    assert tree.stale() == {}
    tree.build(tree.paths())
    assert tree.list.read_bytes() == shipped


def test_embedding_again_leaves_no_name_in_the_blocks_that_it_frees(tree):
    tree.add("/etc/fstab")
    tree.add("/usr/lib/bootwarm/boot.list")
    tree.at("/usr/lib/bootwarm/boot.list").write_text(f"{SECRET}\n" * 2000)
    tree.pack()
    tree.build(["/etc/fstab"], "--embed")
    assert tree.source[1].read_bytes().count(b"private-letter") == 0


@pytest.mark.parametrize("mode", [0o644, 0o640])
def test_refresh_takes_absent_names_out_of_a_list_that_others_can_read(tree, mode):
    tree.at("/home").mkdir()
    tree.build([*tree.add("/etc/fstab"), "/home\tlookup"])
    tree.add_to_profile(SECRET)
    tree.list.chmod(mode)
    assert tree.stale() == {SECRET: "gone"}
    tree.refresh()
    assert b"private-letter" not in tree.list.read_bytes() and tree.stale() == {}


def test_a_private_list_keeps_the_names_under_an_empty_mount_point(tree):
    tree.at("/home").mkdir()
    tree.build([*tree.add("/etc/fstab"), "/home\tlookup"])
    tree.add_to_profile(SECRET)
    tree.list.chmod(0o600)
    assert tree.stale() == {}
    tree.add("/etc/fstab", size=1)
    tree.refresh()
    tree.add(SECRET)
    assert tree.stale()[SECRET] == "unmapped"


def test_refresh_keeps_paths_that_it_cannot_read(tree):
    wrapper = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)
    paths = tree.add("/etc/fstab", *many("/closed/{}"))
    tree.build(paths)
    tree.add("/etc/fstab", size=1)
    tree.at("/closed").chmod(0)
    tree.refresh(wrapper=wrapper)
    tree.at("/closed").chmod(0o755)
    assert tree.paths() == set(paths)


def test_build_follows_the_renames_whose_old_names_it_drops(tree):
    now = tree.add("/etc/fstab", "/usr/lib/libz.so.1.3", f"{MODULES}/6.2/ext4.ko.xz")
    result = tree.build(["/etc/fstab", "/usr/lib/libz.so.1.2.13\t0+4096", f"{MODULES}/6.1/ext4.ko"])
    assert "listed /usr/lib/libz.so.1.3 in the place of /usr/lib/libz.so.1.2.13" in result.stderr
    assert tree.paths() == set(now) and tree.stale() == {}


def test_verify_sees_a_rename_that_refresh_would_follow_from_a_skipped_path(tree):
    tree.build(tree.add("/usr/lib/os-release"))
    tree.add_to_profile("/usr/lib/libz.so.1.2")
    tree.list.chmod(0o600)
    assert tree.stale() == {}
    tree.add("/usr/lib/libz.so.1.3")
    assert tree.stale() == {"/usr/lib/libz.so.1.2": "gone"}
    tree.refresh()
    assert "/usr/lib/libz.so.1.3" in tree.paths()


@pytest.mark.parametrize("kind", ["tree", "image"])
def test_a_link_to_another_version_of_the_same_length_is_followed(tree, kind):
    tree.add("/usr/lib/libz.so.1.2", "/usr/lib/libz.so.1.3")
    tree.link("/usr/lib/libz.so.1", "libz.so.1.2")
    if kind == "image":
        tree.pack()
    tree.build(["/usr/lib/libz.so.1\tlookup", "/usr/lib/libz.so.1.2"])
    if kind == "image":
        image = Image(tree.source[1])
        image.change(f"sif /usr/lib/libz.so.1 block[2] {int.from_bytes(b'1.3', 'little')}")
    else:
        tree.link("/usr/lib/libz.so.1", "libz.so.1.3")
    assert tree.stale()["/usr/lib/libz.so.1.2"] == "superseded"
    tree.refresh()
    assert tree.paths() == {"/usr/lib/libz.so.1", "/usr/lib/libz.so.1.3"} and tree.stale() == {}


@pytest.mark.parametrize("knows_targets", [True, False])
@pytest.mark.parametrize("lines", [
    ["/x", "/b"],
    ["/x", "/a\tlookup", "/b\tlookup"],
    ["/x\t0+4096", "/y\t4096+4096"],
    ["/x\tat=1", "/y\tat=900"],
])
def test_verify_sees_whatever_changes_the_list(tree, lines, knows_targets):
    tree.add("/a", "/b", size=8192)
    tree.link("/x", "a")
    tree.link("/y", "b")
    tree.build(lines)
    if not knows_targets:
        tree.forget_link_targets()
    assert tree.stale() == {}
    tree.link("/x", "b")
    tree.link("/y", "a")
    assert set(tree.stale().values()) == {"elsewhere"}
    tree.refresh()
    refreshed = tree.list.read_bytes()
    tree.build(lines)
    assert tree.list.read_bytes() == refreshed


@pytest.mark.parametrize("lines, cause", [
    (["/opt"], "a folder does not stand for the files in it"),
    (["/opt", "/opt/empty"], "are all empty"),
    (["/opt/full\tlookup"], "only looked up"),
    (["/opt/full\t1048576+4096"], "no data blocks in the profile's ranges"),
])
def test_a_list_with_no_data_is_explained(tree, lines, cause):
    tree.add("/opt/full")
    tree.add("/opt/empty", size=0)
    refusal = tree.build(lines, status=1).stderr
    assert cause in refusal and "absolute" not in refusal


def test_in_an_image_folders_give_a_warning_and_empty_files_their_metadata(tree):
    tree.add("/opt/empty", size=0)
    tree.pack()
    assert "holds only metadata: only folders" in tree.build(["/", "/opt"]).stderr
    result = tree.build(["/opt/empty"])
    assert result.stderr == "" and "1 only looked up" in result.stdout


def test_only_folders_that_stand_alone_get_a_warning(tree):
    tree.add("/etc/fstab", "/opt/one/file", "/opt/one-more", "/srv/two/file")
    assert tree.build(["/", "/etc", "/etc/fstab", "/opt", "/srv/two\tat=5"]).stderr == ""
    warning = tree.build(["/etc/fstab", "/opt/one", "/opt/one-more", "/srv/two"]).stderr
    assert warning.count("\n") == 1 and "/opt/one and 1 more are folders" in warning


def test_verify_judges_a_vendors_list_by_its_own_mode(bootwarm, tree):
    tree.build(tree.add("/usr/lib/os-release"))
    tree.add_to_profile(SECRET)
    tree.at("/usr/lib/bootwarm").mkdir()
    tree.list.chmod(0o644)
    tree.list.rename(tree.at("/usr/lib/bootwarm/boot.list"))
    assert "build it again" in bootwarm("verify", *tree.source, status=3).stdout
    assert "left as it is" in bootwarm("refresh", *tree.source).stdout
