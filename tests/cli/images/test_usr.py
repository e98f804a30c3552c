"""Images whose /usr is a file system of its own, and the verbs that take an image's own list."""
import json
import random
import shutil

import pytest

from ext_images import Image, disk_of, read_at, tool
from signatures import CLOSED, verity_tree

TYPES = {"root": "4f68bce3-e8cd-4db1-96e7-fbcaf984b709",
         "usr": "8484680c-9521-48c6-9c11-b0720656f69e",
         "plain": "0fc63daf-8483-4772-8e79-3d69d8477de4"}
LIBRARIES = [f"/usr/lib/lib{name}.so" for name in "abcdefgh"]
FILES = ["/etc/settings", "/usr/bin/program", "/usr/lib/os-release", *LIBRARIES]
PROFILE = "".join(f"{path}\twhole\tat={at}\n" for at, path in enumerate(
    ["/etc/settings", "/bin/program", "/usr/lib/to-etc", *LIBRARIES[::-2]]))
USED = {"/etc/settings", "/usr/bin/program", *LIBRARIES[::-2]}
PART_BYTES = 8 << 20


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    work, dice = tmp_path_factory.mktemp("parts"), random.Random(1)
    for path in (work / "tree" / path[1:] for path in FILES):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(dice.randbytes(300_000))
    (work / "tree/bin").symlink_to("usr/bin")
    (work / "tree/usr/lib/to-etc").symlink_to("../../etc/settings")
    shutil.copytree(work / "tree", work / "top", symlinks=True,
                    ignore=lambda folder, names: names if folder.endswith("/usr") else [])
    for name, tree in {"whole": "tree", "root": "top", "root2": "top", "usr": "tree/usr",
                       "usr2": "tree/usr"}.items():
        Image.make(work / name, work / tree, f"-t ext4 -b 4096 -O ^has_journal -L {name}", "8M")
    tool("mkfs.erofs", work / "erofs", work / "tree/usr")
    (work / "LUKS").write_bytes(CLOSED["LUKS"])
    (work / "blank").write_bytes(bytes(1 << 20))
    (work / "hashes").write_bytes(verity_tree(PART_BYTES))
    return work


@pytest.fixture
def disk(parts, tmp_path):
    """disk("root", "erofs:usr"): each partition's contents, and its type if that differs."""
    def make(*partitions):
        contents = [text.partition(":")[0] for text in partitions]
        types = [TYPES.get(text.split(":")[-1].rstrip("2"), TYPES["plain"]) for text in partitions]
        return disk_of(tmp_path / "disk", "gpt",
                       [(parts / name, f"type={kind}") for name, kind in zip(contents, types)])
    return make


@pytest.fixture
def build(bootwarm, tmp_path):
    def run(image, *options, status=0):
        before = image.read_bytes()
        result = bootwarm("build", "-", "-o", tmp_path / "list", "--image", image, "--json",
                          *options, input=PROFILE, status=status)
        assert not status or image.read_bytes() == before
        return result.stderr if status else json.loads(result.stdout)
    return run


@pytest.fixture
def show(bootwarm):
    return lambda *what: json.loads(bootwarm("show", "--json", *what).stdout)


def data_of(shown):
    return [extent for extent in shown["extents"] if extent["kind"] == "data"]


def partition(disk, index, tmp_path):
    (tmp_path / "part").write_bytes(read_at(disk, (1 << 20) + index * PART_BYTES, PART_BYTES))
    return Image(tmp_path / "part")


@pytest.mark.parametrize("options", [[], ["--embed"], ["--embed", "--gather"]], ids=" ".join)
def test_each_address_holds_its_files_bytes_in_its_own_partition(options, disk, build, show, parts,
                                                                 tmp_path):
    image = disk("usr", "root")
    built = build(image, *options)
    assert (built["partition"], built["usr_partition"], built["skipped_paths"]) == (2, 1, 0)
    shown = show(tmp_path / "list")
    assert [fs["mount_point"] for fs in shown["filesystems"]] == ["/", "/usr"]
    assert {extent["path"] for extent in data_of(shown)} == USED
    for extent in data_of(shown):
        start = (1 << 20) + (0 if extent["path"].startswith("/usr") else PART_BYTES)
        own = read_at(parts / "tree" / extent["path"][1:], extent["offset"], extent["length"])
        assert read_at(image, start + extent["physical"], len(own)) == own
    for index in (0, 1):
        assert "?" not in tool("e2fsck", "-fn", partition(image, index, tmp_path).path)
    assert "--gather" not in options or built["gathering"]["files"] >= 5


def test_the_list_goes_where_the_boot_looks(disk, build, parts, bootwarm, tmp_path):
    image = disk("root", "usr")
    build(image, "--embed")
    assert partition(image, 0, tmp_path).path.read_bytes() == (parts / "root").read_bytes()
    partition(image, 1, tmp_path).ask(f"dump /lib/bootwarm/boot.list {tmp_path / 'shipped'}")
    assert (tmp_path / "shipped").read_bytes() == (tmp_path / "list").read_bytes()
    bootwarm("verify", "--image", image)


def test_a_usr_hides_what_the_root_has_beneath_it(disk, build, show, tmp_path):
    build(disk("whole:root", "usr"))
    assert len(show(tmp_path / "list")["filesystems"]) == 2


def test_a_packed_usr_is_listed_by_path_beside_an_ext_root(disk, build, show, bootwarm, parts,
                                                           tmp_path):
    image = disk("root", "erofs:usr")
    build(image)
    shown = show(tmp_path / "list")
    assert [fs["unbound"] for fs in shown["filesystems"]] == [False, True]
    assert {extent["path"] for extent in data_of(shown)} == USED
    bootwarm("verify", tmp_path / "list", "--image", image)
    assert "partition 2 (/usr): erofs and squashfs cannot" in build(image, "--embed", status=1)
    bootwarm("build", "-", "-o", tmp_path / "list", "--root", parts / "tree", input=PROFILE)
    bootwarm("verify", tmp_path / "list", "--image", image)


def test_a_hashed_usr_is_not_written(disk, build):
    refusal = build(disk("root", "usr", "hashes"), "--embed", status=1)
    assert "partition 2 (/usr): the dm-verity hash tree" in refusal


def test_another_usr_makes_the_list_stale(disk, build, bootwarm, tmp_path):
    build(disk("root", "usr"))
    other = disk("root", "usr2")
    found = bootwarm("verify", tmp_path / "list", "--json", "--image", other, status=3)
    assert "/usr" in [entry["path"] for entry in json.loads(found.stdout)["stale"]]


@pytest.mark.parametrize("partitions, choice, numbers", [
    (["root", "usr", "blank:usr"], None, (1, 2)),
    (["root:plain", "usr"], None, (1, 2)),
    (["blank", "usr", "blank:root"], None, (None, 2)),
    (["root", "usr", "usr2"], "usr2", (1, 3)),
    (["root", "usr", "root2"], "3", (3, 2)),
    (["root", "usr", "root2", "usr2"], "root2,4", (3, 4)),
    (["root:plain", "usr:plain"], "1,2", (1, 2)),
    (["whole:root", "root", "usr"], "1", (1, None)),
    (["whole:root", "root", "usr"], "1,3", (1, 3)),
    (["root", "LUKS:usr"], "1,", (1, None)),
])
def test_the_partitions_are_found_or_chosen(partitions, choice, numbers, disk, build):
    built = build(disk(*partitions), *(["--partition", choice] if choice else []))
    assert (built["partition"], built["usr_partition"]) == numbers


@pytest.mark.parametrize("partitions, options, cause", [
    (["root", "usr", "usr2"], [], "USR is one of: 2 (ext4, usr), 3 (ext4, usr2)"),
    (["root", "usr", "root2"], [], "ROOT is one of: 1 (ext4, root), 3 (ext4, root2)"),
    (["root", "usr"], ["--partition=1,7"], "no such partition"),
    (["LUKS:root", "usr"], [], "or give --usr"),
    (["root", "usr"], ["--partition=1,1"], "both the root and /usr"),
    (["root", "usr:plain"], ["--usr"], "no partition has the type of a /usr"),
    (["root", "usr:plain"], ["--embed", "--min-fit=0"], "/usr is an empty mount point"),
])
def test_doubt_is_refused_with_the_choices(partitions, options, cause, disk, build):
    assert cause in build(disk(*partitions), *options, status=1)


def test_a_list_is_not_hidden_beneath_the_mount_point(bootwarm, parts, tmp_path):
    image = shutil.copy(parts / "root", tmp_path / "image")
    refusal = bootwarm("build", "-", "-o", tmp_path / "list", "--image", image, "--embed",
                       input="/etc/settings\n/bin/program\n", status=1).stderr
    assert "/usr is an empty mount point" in refusal


def test_a_root_is_not_gathered_away_from_a_packed_list(build, bootwarm, parts, tmp_path):
    usr = pack_with_list("mkfs.erofs image tree/usr", bootwarm, parts, tmp_path)
    image = disk_of(tmp_path / "disk", "gpt", [(parts / "root", ""), (usr, f"type={TYPES['usr']}")])
    assert "before /usr is packed" in build(image, "--gather", status=1)


def test_a_usr_that_is_packed_by_itself_gets_its_own_order(bootwarm, parts, tmp_path):
    bootwarm("build", "-", "-o", tmp_path / "list", "--root", parts / "tree", input=PROFILE)
    used = ["bin/program", *(path.removeprefix("/usr/") for path in LIBRARIES[::-2])]
    order, sort = (bootwarm("export", tmp_path / "list", "--usr", kind).stdout.splitlines()
                   for kind in ("--order", "--sort"))
    assert order == [f"./{path}" for path in used] and [line.split()[0] for line in sort] == used


def test_a_bare_usr_is_named_as_one(build, show, bootwarm, parts, tmp_path):
    image = shutil.copy(parts / "usr", tmp_path / "image")
    assert "give --usr" in build(image, "--embed", status=1)
    assert "leave out --usr" in build(parts / "whole", "--usr", status=1)
    build(image, "--usr", "--embed", "--gather")
    shown = show("--image", image, "--usr")
    assert shown == show(tmp_path / "list")
    assert {extent["path"] for extent in data_of(shown)} == USED - {"/etc/settings"}
    assert "boot.list" in Image(image).ask("ls /lib/bootwarm")
    bootwarm("verify", "--image", image, "--usr")
    simulated = json.loads(bootwarm("simulate", "--json", "--image", image, "--usr").stdout)
    assert simulated["has_metadata"]


def pack_with_list(command, bootwarm, parts, tmp_path):
    tree = shutil.copytree(parts / "tree", tmp_path / "tree", symlinks=True)
    bootwarm("build", "-", "-o", tmp_path / "list", "--root", tree, input=PROFILE)
    (tree / "usr/lib/bootwarm").mkdir()
    shutil.copy(tmp_path / "list", tree / "usr/lib/bootwarm/boot.list")
    tool(*command.split(), cwd=tmp_path)
    return tmp_path / "image"


@pytest.mark.parametrize("command", [None, "mkfs.erofs image tree", "mksquashfs tree image"])
def test_an_image_alone_stands_for_its_list(command, disk, build, bootwarm, parts, tmp_path):
    if command:
        image = pack_with_list(command, bootwarm, parts, tmp_path)
    else:
        build(image := disk("root", "usr"), "--embed")
    for verb in (["show", "--json"], ["export"]):
        assert (bootwarm(*verb, "--image", image).stdout ==
                bootwarm(*verb, tmp_path / "list").stdout)
    for verb in ("verify", "simulate", "report"):
        alone, named = (bootwarm(verb, "--json", "--image", image, *more).stdout
                        for more in ([], [tmp_path / "list"]))
        inside = f"{image}:/usr/lib/bootwarm/boot.list"
        assert alone.replace(inside, str(tmp_path / "list")) == named


@pytest.mark.parametrize("verb", ["show", "export", "verify", "simulate", "report --json"])
def test_a_slot_with_no_list_is_an_error(verb, disk, build, bootwarm):
    image = disk("whole:root", "whole:root")
    build(image, "--embed", "--partition=1")
    bootwarm(*verb.split(), "--image", image, "--partition=1")
    result = bootwarm(*verb.split(), "--image", image, "--partition=2", status=1)
    assert "partition 2 holds no list" in result.stderr and result.stdout == ""


def test_an_images_list_is_neither_overwritten_nor_made_public(disk, build, bootwarm, tmp_path):
    build(image := disk("root", "usr"), "--embed")
    assert "is the image" in bootwarm("export", "--image", image, "-o", image, status=1).stderr
    assert "needs a LIST" in bootwarm("refresh", "--image", image, status=2).stderr
    assert "not both" in bootwarm("show", "--image", image, tmp_path / "list", status=2).stderr
    image.chmod(0o600)
    bootwarm("export", "--image", image, "-o", tmp_path / "profile")
    assert (tmp_path / "profile").stat().st_mode & 0o077 == 0
