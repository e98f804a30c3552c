"""Damaged images and input past the limits: a cause, no crash, no hang, and the old list kept."""
import os
import random
import re
import shutil
import struct

import pytest

from ext_images import Image, disk_of, read_at, write_at
from test_packed import pack

MIB = 2**20
OLD_LIST = b"the list of the last good build"
PROFILE = "/usr/bin/program\n/usr/bin\n/link\n/etc/fstab\twhole\twritten\n/usr/bin/gone\n"
PROGRAM_BYTES, LINK_TARGET = 0x12345, "./" * 50 + "etc/fstab"
CAUSES = re.compile("damaged|cut short|it holds |none of its partitions|a feature|"
                    "source tree with --root|nothing in the profile|its limit")
# No checksum covers these, so that damage reaches the code behind it.
EXT_OPTIONS = {"ext2": "-t ext2 -b 1024", "ext4": "-t ext4 -b 1024 -O ^metadata_csum,^has_journal"}
PACKED = {"erofs": "erofs-short-inodes", "squashfs": "squashfs-plain"}
TABLES = ["dos", "dos-logical", "gpt"]
SUPERBLOCKS = {"ext2": (1024, 1024), "ext4": (1024, 1024), "erofs": (1024, 128),
               "squashfs": (0, 96), "dos": (440, 72), "dos-logical": (MIB + 440, 72)}


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    work = tmp_path_factory.mktemp("sound")
    tree = work / "tree"
    for folder in ("usr/bin", "etc"):
        (tree / folder).mkdir(parents=True)
    (tree / "usr/bin/program").write_bytes(b"p" * PROGRAM_BYTES)
    (tree / "etc/fstab").write_bytes(b"f" * 100)
    (tree / "link").symlink_to(LINK_TARGET)
    # Gives it squashfs's long inode, whose size has 64 bits.
    os.link(tree / "usr/bin/program", tree / "usr/bin/twin")
    for kind, options in EXT_OPTIONS.items():
        Image.make(work / kind, tree, options, "1M")
    for kind, name in PACKED.items():
        pack(name, tree, work / kind)
    pack("erofs-plain", tree, work / "erofs-long", "-Enosbcrc,force-inode-extended")
    for table in TABLES:
        disk_of(work / table, table, [(work / "ext4", "")])
    return work


@pytest.fixture
def copy(sound, tmp_path):
    return lambda kind: shutil.copy(sound / kind, tmp_path / "image")


@pytest.fixture
def build(bootwarm, tmp_path):
    """The message of a refusal, or "" if the damage touched nothing that was needed."""
    output = tmp_path / "output/list"
    output.parent.mkdir()

    def run(source, profile=PROFILE, status=1):
        output.write_bytes(OLD_LIST)
        result = bootwarm("build", "-", "--root" if source.is_dir() else "--image", source, "-o",
                          output, input=profile, status=status)
        assert list(output.parent.iterdir()) == [output]
        assert (output.read_bytes() == OLD_LIST) == (result.returncode == 1)
        return result.stderr.splitlines()[-1] if result.returncode else ""
    return run


def replace_once(image, old, new):
    contents = image.read_bytes()
    assert contents.count(old) == 1
    write_at(image, contents.index(old), new)


@pytest.mark.parametrize("kind", [*EXT_OPTIONS, *PACKED, *TABLES])
def test_an_image_that_is_cut_anywhere_is_refused(kind, copy, build):
    image = copy(kind)
    # mksquashfs pads its last block, and nothing lies in a disk's last MiB but a spare GPT.
    needed_bytes = image.stat().st_size - (MIB if kind in TABLES else 4096)
    for n_bytes in (needed_bytes - 1, needed_bytes // 2, 2048):
        os.truncate(image, n_bytes)
        assert "cut short" in build(image)
    for n_bytes in (1100, 513, 1):
        os.truncate(image, n_bytes)
        assert re.search("cut short|damaged", build(image))


@pytest.mark.parametrize("kind", SUPERBLOCKS)
def test_a_zeroed_superblock_or_table_is_refused(kind, copy, build):
    image, (start, n_bytes) = copy(kind), SUPERBLOCKS[kind]
    write_at(image, start, bytes(n_bytes))
    assert re.search("damaged|none of its partitions", build(image))


@pytest.mark.parametrize("kind", SUPERBLOCKS)
def test_flipped_bits_in_a_superblock_or_table_never_crash(kind, copy, build):
    dice, (start, n_bytes), refusals = random.Random(1), SUPERBLOCKS[kind], []
    for _ in range(25):
        image = copy(kind)
        for at in dice.sample(range(start, start + min(n_bytes, 360)), 4):
            write_at(image, at, bytes([read_at(image, at, 1)[0] ^ 1 << dice.randrange(8)]))
        refusals += filter(None, [build(image, status=(0, 1))])
    assert refusals and [text for text in refusals if not CAUSES.search(text)] == []


@pytest.mark.parametrize("offset", [512 + 40, 1024 + 32], ids=["header", "entries"])
def test_a_gpt_is_refused_only_once_its_spare_is_damaged_too(offset, copy, build):
    image = copy("gpt")
    write_at(image, offset, b"\x55")
    build(image, status=0)
    write_at(image, image.stat().st_size - 512, bytes(512))
    assert "GPT is damaged" in build(image)


def test_a_chain_of_logical_partitions_that_loops_ends(copy, build):
    image = copy("dos-logical")
    write_at(image, MIB + 446 + 16, struct.pack("<4xB3xII", 5, 0, 4096))
    build(image, status=0)


def test_a_disk_that_ends_before_its_root_is_not_mapped_from_another(sound, build, tmp_path):
    (tmp_path / "boot").mkdir()
    boot = Image.make(tmp_path / "first", tmp_path / "boot", "-t ext2", "1M")
    image = disk_of(tmp_path / "image", "dos", [(boot.path, ""), (sound / "ext4", "")])
    os.truncate(image, 2 * MIB)
    assert "cut short" in build(image)


def test_a_partition_that_claims_more_than_the_disk_is_refused(copy, build):
    image = copy("dos")
    write_at(image, 446 + 12, b"\xff" * 4)
    assert "partition 1: it is cut short" in build(image)


@pytest.mark.parametrize("kind, requests, cause", [
    ("ext4", ["sif /usr/bin size 0x10000000000"], "A directory has an impossible size"),
    ("ext4", ["sif /usr/bin/program size 0x7000000000000000"], "An inode has an impossible size"),
    ("ext4", ["sif /link size 0x100000000"], "A symbolic link has no proper target"),
    ("ext4", ["clri /usr/bin"], "deleted inode"),
    ("ext4", ["sif <2> mode 0100644"], "The root is not a directory"),
    ("ext4", ["zap_block -f /usr/bin 0"], "directory corrupted"),
    ("ext2", ["sif /usr/bin/program block[3] 4000000000"], "outside the file system"),
    ("ext4", ["ssv blocks_count 0x100000000000"], "damaged"),
])
def test_an_ext_inode_that_makes_no_sense_is_refused(kind, requests, cause, copy, build):
    image = Image(copy(kind))
    image.change(*requests)
    assert cause in build(image.path)


def test_a_block_map_that_leads_into_itself_is_refused(copy, build):
    image = Image(copy("ext2"))
    block = image.block_at("/usr/bin/program", 0)
    write_at(image.path, block * 1024, struct.pack("<I", block) * 256)
    image.change(f"sif /usr/bin/program block[TIND] {block}",
                 "sif /usr/bin/program size 0x400000000")
    assert "leads back into itself" in build(image.path)


def test_loops_of_folders_and_links_cost_only_their_own_paths(copy, bootwarm, tmp_path):
    image = Image(copy("ext4"))
    image.change("ln /usr /usr/bin/up", "symlink /a b", "symlink /b a")
    result = bootwarm("build", "-", "--image", image.path, "-o", tmp_path / "list",
                      input=f"/a\n/usr{'/bin/up' * 500}/bin/program\n")
    assert "skipped /a: Too many levels" in result.stderr and ": 1 file, " in result.stdout


@pytest.mark.parametrize("kind", ["erofs-long", "squashfs"])
@pytest.mark.parametrize("bits", [36, 50, 60, 63])
def test_a_file_that_claims_more_than_its_image_can_hold_is_refused(kind, bits, copy, build):
    image = copy(kind)
    replace_once(image, struct.pack("<Q", PROGRAM_BYTES), struct.pack("<Q", 1 << bits))
    assert "damaged" in build(image)


@pytest.mark.parametrize("kind, before", [("erofs", b"\xff\xa1\1\0"), ("squashfs", b"\1\0\0\0")])
def test_a_link_that_claims_a_huge_target_is_refused(kind, before, copy, build):
    image = copy(kind)
    replace_once(image, before + struct.pack("<I", len(LINK_TARGET)), before + b"\xff" * 4)
    assert "damaged" in build(image)


def test_an_erofs_folder_that_claims_a_huge_size_is_refused(copy, build):
    image = copy("erofs")
    root = int.from_bytes(read_at(image, 1024 + 14, 2), "little") * 32
    write_at(image, root + 8, b"\xff" * 4)
    assert "damaged" in build(image)


@pytest.mark.parametrize("profile, cause", [
    (lambda: "/a\n" * 1_000_001, ":1000001: past the limit of 1000000 files"),
    (lambda: "/a\n/b\t" + "0+1," * 4_000_001, ":2: past the limit of 4000000 ranges"),
    # Each control character takes four bytes in the list's own copy of the profile.
    (lambda: "".join(f"/{n}" + "\1" * 4000 + "\n" for n in range(17_000)),
     "the list would be larger than 256.0 MiB"),
], ids=["files", "ranges", "list"])
def test_a_profile_past_a_limit_is_refused(profile, cause, sound, build):
    assert cause in build(sound / "tree", profile())


def test_a_list_past_the_limit_of_extents_is_refused(build, tmp_path):
    for name in ("a", "b"):
        write_at(tmp_path / name, 8192 * 4_000_000, b"x")
    ranges = ",".join(f"{8192 * number}+1" for number in range(4_000_000))
    assert "4000000 extents" in build(tmp_path, f"/a\t{ranges}\n/b\n")
