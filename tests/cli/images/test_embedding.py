"""Putting a list into the image that it describes, judged by e2fsprogs."""
import os
import random
import re
import shutil
import time

import pytest

from ext_images import Image, disk_of, read_at, tool, write_at
from signatures import avb_footer, verity_tree
from test_mapping import LAYOUTS

VENDOR_LIST = "/usr/lib/bootwarm/boot.list"
LIBRARIES = [f"/usr/lib/lib{number:03}".ljust(49, "x") for number in range(165)]
PROFILE = ["/usr/lib", "/etc/state\twhole\twritten", *LIBRARIES]
LABEL = "system_u:object_r:lib_t:s0"
GPT_TYPES = {
    "plain": "0FC63DAF-8483-4772-8E79-3D69D8477DE4",
    "root": "B921B045-1DF0-41C3-AF44-4C6F280D3FAE",
    "root-verity": "DF3300CE-D69F-4C92-978C-9BFB0F38D820",
    "usr": "8484680C-9521-48C6-9C11-B0720656F69E",
    "usr-verity": "77FF5F63-E7B6-4633-ACF4-1565B864C0E6",
}
HASHES = random.Random(2).randbytes(4096)


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    root, dice = tmp_path_factory.mktemp("tree"), random.Random(1)
    for path in (root / path[1:] for path in ("/etc/state", *LIBRARIES)):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(dice.randbytes(5000))
    return root


@pytest.fixture
def image(tree, tmp_path):
    return Image.make(tmp_path / "image", tree, "-t ext4 -b 1024", "4M")


@pytest.fixture
def embed(bootwarm, tmp_path):
    def run(path, lines=PROFILE, status=0, options=()):
        before = read_at(path, 0, os.path.getsize(path))
        result = bootwarm("build", "-", "-o", tmp_path / "list", "--image", path, "--embed",
                          *options, input="\n".join(lines), status=status)
        if status:
            assert read_at(path, 0, len(before)) == before and not (tmp_path / "list").exists()
        return result.stderr
    return run


@pytest.fixture
def assert_shipped(bootwarm, tmp_path):
    def check(image, path=VENDOR_LIST):
        assert "?" not in tool("e2fsck", "-fn", image.path)
        image.ask(f"dump {path} {tmp_path / 'shipped'}")
        assert (tmp_path / "shipped").read_bytes() == (tmp_path / "list").read_bytes()
        bootwarm("verify", tmp_path / "shipped", "--image", image.path)
    return check


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_list_fits_the_image_with_itself_inside(layout, tree, embed, assert_shipped, tmp_path):
    image = Image.make(tmp_path / "image", tree, LAYOUTS[layout], "24M")
    if "ext4" in layout:
        image.index_directories()
    blocks = [image.blocks(path) for path in LIBRARIES[::80]]
    embed(image.path)
    assert_shipped(image)
    assert [image.blocks(path) for path in LIBRARIES[::80]] == blocks


def test_a_listed_folder_that_grows_is_mapped_again(image, embed, assert_shipped):
    def add_link(number):
        image.change(f"symlink /usr/lib/{number:08} x")
        return image.blocks("/usr/lib")

    # Until the folder's blocks have no room for a name as long as "bootwarm".
    blocks, number = image.blocks("/usr/lib"), 0
    while add_link(number) == blocks:
        number += 1
    image.change(*(f"symlink /usr/lib/b{more:07} x" for more in range(62)))
    blocks = image.blocks("/usr/lib")
    embed(image.path)
    assert image.blocks("/usr/lib") > blocks
    assert_shipped(image)


def test_a_list_takes_an_earlier_ones_place(image, embed, assert_shipped):
    for lines in (PROFILE[:9], PROFILE, PROFILE[:3], [*PROFILE, VENDOR_LIST]):
        embed(image.path, lines)
        assert_shipped(image)


def test_the_same_inputs_give_the_same_image(image, embed, tmp_path):
    twin = shutil.copy(image.path, tmp_path / "twin")
    embed(image.path)
    time.sleep(1)
    embed(twin)
    assert twin.read_bytes() == image.path.read_bytes()


def test_only_the_root_partition_of_a_disk_changes(image, embed, tmp_path):
    disk = disk_of(tmp_path / "disk", "gpt", [(image.path, "")])
    before = disk.read_bytes()
    embed(disk)
    embed(image.path)
    assert disk.read_bytes() == before[:1 << 20] + image.path.read_bytes() + before[5 << 20:]


def test_a_link_on_the_way_is_followed_inside_the_image(image, embed, assert_shipped):
    image.change("symlink /usr/lib/bootwarm /etc")
    embed(image.path)
    assert_shipped(image, "/etc/boot.list")


@pytest.mark.parametrize("requests, cause", [
    (["feature needs_recovery"], "it is mounted, or needs e2fsck"),
    (["feature quota"], "quotas"),
    (["feature read-only"], "never to be written"),
    (["mkdir /usr/lib/bootwarm", f"symlink {VENDOR_LIST} /etc/state"], "not a file of its own"),
    (["symlink /usr/lib/bootwarm /etc/state"], "not a directory"),
    (["symlink /usr/lib/bootwarm /nowhere"], "not found"),
    ([f"fallocate /etc/state 0 {last}" for last in range(10, 4096, 10)], "no room"),
])
def test_a_refusal_leaves_the_image_as_it_was(requests, cause, image, embed):
    image.change(*requests)
    assert cause in embed(image.path, status=1)


def test_a_nearly_full_image_takes_a_list_that_just_fits(image, embed, assert_shipped):
    n_free = int(re.search(r"Free blocks: +(\d+)", tool("dumpe2fs", "-h", image.path))[1])
    image.change("write /dev/null /filler", f"fallocate /filler 0 {n_free - 31}")
    embed(image.path, PROFILE[:130])
    assert_shipped(image)


@pytest.mark.parametrize("options, size, fills_inodes", [
    ("-b 1024", "4M", False), ("-b 4096", "6M", False), ("-b 1024", "8193k", False),
    ("-b 4096 -g 512", "6M", False), ("-b 1024 -N 184", "4M", True),
], ids=["1k", "4k", "group-is-full", "small-groups", "inodes"])
def test_the_blocks_that_a_refusal_asks_for_are_enough(options, size, fills_inodes, tree, embed,
                                                       assert_shipped, tmp_path):
    image = Image.make(tmp_path / "image", tree, f"-t ext4 -O ^has_journal {options}", size)
    image.change(*([f"symlink /link{number} x" for number in range(20)] if fills_inodes else
                   ["write /dev/null /filler",
                    *(f"fallocate /filler 0 {last}" for last in range(3, 8200, 3))]))
    tool("e2fsck", "-fy", image.path, statuses=(0, 1))
    n_had = int(re.search(r"Block count: +(\d+)", tool("dumpe2fs", "-h", image.path))[1])
    n_more, block_bytes, n_all = map(int, re.search(
        r"add (\d+) blocks of (\d+) bytes, as 'resize2fs FILESYSTEM (\d+)'",
        embed(image.path, status=1)).groups())
    assert (block_bytes, n_all) == (image.block_bytes, n_had + n_more)
    assert fills_inodes or n_more < 1000
    tool("resize2fs", image.path, str(n_all))
    embed(image.path)
    assert_shipped(image)


@pytest.mark.parametrize("padding, tail", [(0, verity_tree(4 << 20)), (8192, verity_tree(4 << 20)),
                                           (0, avb_footer())], ids=["verity", "padded", "avb"])
def test_an_appended_hash_tree_is_not_broken(padding, tail, image, embed):
    write_at(image.path, (4 << 20) + padding, tail)
    assert "hash tree after its file system" in embed(image.path, status=1)


def test_only_the_roots_own_hash_partition_forbids_it(image, embed, tmp_path):
    def disk_with_hashes_of(n_bytes):
        (tmp_path / "hashes").write_bytes(verity_tree(n_bytes))
        return disk_of(tmp_path / f"disk{n_bytes}", "gpt",
                       [(image.path, ""), (tmp_path / "hashes", "")])

    assert "hash tree in another partition" in embed(disk_with_hashes_of(4 << 20), status=1)
    assert embed(disk_with_hashes_of(8 << 20)) == ""


@pytest.mark.parametrize("in_partition", [False, True], ids=["bare", "partition"])
@pytest.mark.parametrize("padding, tail", [(b"", HASHES), (bytes(5 << 20), HASHES),
                                           (b"\xff" * 70000, b"\1")],
                         ids=["at-once", "far", "one-byte"])
def test_any_data_behind_the_file_system_forbids_it(padding, tail, in_partition, image, embed,
                                                    tmp_path):
    write_at(image.path, 4 << 20, padding + tail)
    os.truncate(image.path, 10 << 20)
    path = disk_of(tmp_path / "disk", "gpt", [(image.path, "")]) if in_partition else image.path
    at = ((4 + in_partition) << 20) + len(padding)
    assert f"data follows its file system, at byte {at}," in embed(path, status=1)


@pytest.mark.parametrize("byte", [b"\0", b"\xff"], ids=["zeroes", "erased-flash"])
def test_padding_is_no_data(byte, image, embed, assert_shipped):
    write_at(image.path, 4 << 20, byte * 100001)
    embed(image.path)
    assert_shipped(image)
    assert read_at(image.path, 4 << 20, 1 << 20) == byte * 100001


@pytest.mark.parametrize("types, contents, is_hashed", [
    ("root root-verity", HASHES, True),
    ("usr usr-verity", HASHES, True),
    ("plain root-verity", HASHES, True),
    ("root root-verity", b"", False),
    ("root usr-verity", HASHES, False),
    ("plain root-verity root", HASHES, False),
    ("root plain", HASHES, False),
], ids=lambda value: str(len(value)) if isinstance(value, bytes) else str(value))
def test_a_gpt_type_gives_away_a_tree_with_no_superblock(types, contents, is_hashed, tree, embed,
                                                         tmp_path):
    image = Image.make(tmp_path / "image", tree / "usr" if types.startswith("usr") else tree,
                       "-t ext4 -b 1024", "4M")
    (tmp_path / "other").write_bytes(contents.ljust(1 << 20, b"\0"))
    disk = disk_of(tmp_path / "disk", "gpt",
                   [(tmp_path / "other" if number else image.path, f"type={GPT_TYPES[name]}")
                    for number, name in enumerate(types.split())])
    said = embed(disk, status=int(is_hashed), options=["--partition=1"])
    assert ("hash tree in another partition" in said) == is_hashed


def label_of(image, path):
    found = re.search(r'security.selinux \(\d+\) = "(.*)"', image.ask(f"ea_list {path}"))
    return found and found[1]


@pytest.mark.parametrize("layout", ["ext2-1k", "ext4-2k-small-inodes", "bigalloc", "inline-data",
                                    "large-dir-casefold-ea-inode"])
@pytest.mark.parametrize("has_earlier_copy", [False, True], ids=["first", "again"])
def test_the_list_and_its_folder_get_the_label_above_them(layout, has_earlier_copy, tree, embed,
                                                          assert_shipped, tmp_path):
    image = Image.make(tmp_path / "image", tree, LAYOUTS[layout], "8M")
    if has_earlier_copy:
        embed(image.path)
        assert label_of(image, VENDOR_LIST) is None
    image.change("ea_set / security.selinux root", f"ea_set /usr/lib security.selinux {LABEL}")
    embed(image.path, [*PROFILE, VENDOR_LIST])
    assert_shipped(image)
    assert [label_of(image, path) for path in ("/usr", "/usr/lib/bootwarm", VENDOR_LIST)] == [
        None, LABEL, LABEL]


def test_a_label_that_is_there_is_kept(image, embed):
    image.change("mkdir /usr/lib/bootwarm", "ea_set /usr/lib/bootwarm security.selinux own",
                 f"ea_set /usr/lib security.selinux {LABEL}")
    embed(image.path)
    assert label_of(image, "/usr/lib/bootwarm") == label_of(image, VENDOR_LIST) == "own"


@pytest.mark.parametrize("output", ["nowhere/list", "."])
def test_an_output_that_cannot_be_written_leaves_the_image_alone(output, image, bootwarm, tmp_path):
    before = image.path.read_bytes()
    result = bootwarm("build", "-", "-o", tmp_path / output, "--image", image.path, "--embed",
                      input="/etc/state", status=1)
    assert "cannot write" in result.stderr and image.path.read_bytes() == before


def test_a_packed_image_is_sent_to_its_source_tree(tree, embed, tmp_path):
    tool("mkfs.erofs", tmp_path / "image", tree)
    assert f"source tree as {VENDOR_LIST}" in embed(tmp_path / "image", status=1)


@pytest.mark.parametrize("padding", [0, 8192])
def test_a_tree_in_the_gap_after_the_partition_forbids_it(padding, image, embed, tmp_path):
    disk = disk_of(tmp_path / "disk", "gpt", [(image.path, "")])
    write_at(disk, (5 << 20) + padding, verity_tree(4 << 20))
    assert "right after this one" in embed(disk, status=1)
