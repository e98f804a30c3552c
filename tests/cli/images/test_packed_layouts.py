"""Sound erofs and squashfs images with newer layouts are read, or refused with the true cause.

Debian's mkfs.erofs cannot make most of these yet, so its images are patched.
"""
import struct

import pytest

from ext_images import read_at, tool, write_at
from test_predict import made_up_elf, put

SUPER, BLOCK = 1024, 4096
ROOT_SLOT, N_BLOCKS, FEATURES, N_DEVICES, WIDE_ROOT_SLOT = (SUPER + at
                                                            for at in (14, 36, 80, 86, 112))
DEVICES, BITS_48, COMPRESSED_INODES = 0x8, 0x80, 0x100
FORMAT, BLOCK_HIGH, SIZE, FIRST_BLOCK = 0, 6, 8, 16
PLAIN, COMPRESSED, COMPACT = 0, 1, 3
PROFILE = "/bin/tool\n/lib/libleaf.so\n/opt/v1.0/data\n"


class Erofs:
    def __init__(self, tree, *options):
        self.path = tree.parent / "image"
        tool("mkfs.erofs", "-Enosbcrc,force-inode-extended", *options, self.path, tree)

    def get(self, at, kind):
        return struct.unpack("<" + kind, read_at(self.path, at, struct.calcsize(kind)))[0]

    def set(self, at, kind, value):
        write_at(self.path, at, struct.pack("<" + kind, value))

    def add_feature(self, bit):
        self.set(FEATURES, "I", self.get(FEATURES, "I") | bit)

    def inode(self, path):
        """Returns the inode's address."""
        words = tool("dump.erofs", f"--path={path}", self.path).split()
        return self.get(SUPER + 40, "I") * BLOCK + int(words[words.index("NID:") + 1]) * 32

    def set_layout(self, path, layout):
        self.set(self.inode(path) + FORMAT, "H", layout << 1 | 1)


@pytest.fixture
def tree(tmp_path):
    # The tables span several blocks.
    program = made_up_elf(*["libleaf.so"] * 600, runpath="/lib").ljust(5 * BLOCK, b"\0")
    return put(tmp_path / "tree", {"bin/tool": program, "lib/libleaf.so": made_up_elf(),
                                   "opt/v1.0/data": "data"})


@pytest.fixture
def build(bootwarm, tmp_path):
    return lambda *source, **how: bootwarm("build", "-", "-o", tmp_path / "list", *source,
                                           input=PROFILE, **how)


@pytest.fixture
def assert_read_as_tree(bootwarm, build, tree, tmp_path):
    def outcome(*source):
        predicted = bootwarm("predict", *source, "tool")
        return (predicted.stdout, predicted.stderr, build(*source).stderr,
                (tmp_path / "list").read_bytes())

    def check(image):
        assert outcome("--image", image.path) == outcome("--root", tree)
    return check


def assert_refused(result, cause):
    assert cause in result.stderr and "source tree with --root" in result.stderr
    assert "damaged" not in result.stderr and "skipped" not in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize("folder, layout", [("/", COMPRESSED), ("/bin", COMPACT),
                                            ("/lib", COMPACT)])
def test_a_compressed_directory_is_no_damage(folder, layout, tree, bootwarm, build, tmp_path):
    image = Erofs(tree)
    image.set_layout(folder, layout)
    for result in (build("--image", image.path, status=1),
                   bootwarm("predict", "--image", image.path, "tool", status=1)):
        assert_refused(result, "Compressed erofs directories")
    assert not (tmp_path / "list").exists()


def test_a_compressed_directory_off_the_way_does_no_harm(tree, assert_read_as_tree):
    image = Erofs(put(tree, {"srv/other": ""}))
    image.set_layout("/srv", COMPACT)
    assert_read_as_tree(image)


def test_refresh_drops_nothing_that_moved_into_a_compressed_directory(tree, bootwarm, build,
                                                                      tmp_path):
    build("--root", tree)
    before = (tmp_path / "list").read_bytes()
    (tree / "opt/v1.0").rename(tree / "opt/v2.0")
    image = Erofs(tree)
    image.set_layout("/opt/v2.0", COMPACT)
    result = bootwarm("refresh", tmp_path / "list", "--image", image.path, status=1)
    assert "Compressed erofs directories" in result.stderr
    assert (tmp_path / "list").read_bytes() == before


@pytest.mark.parametrize("change, cause", [
    (lambda image: image.add_feature(COMPRESSED_INODES), "metadata is compressed"),
    (lambda image: (image.add_feature(1 << 20), image.set(N_BLOCKS, "I", 1 << 30)), "feature"),
    (lambda image: image.set(SUPER + 90, "B", 1), "feature"),
    (lambda image: image.set_layout("/lib", 5), "does not know"),
    (lambda image: image.set(image.inode("/bin/tool") + FORMAT + 1, "B", 1), "does not know"),
], ids=["metadata", "feature", "directory-blocks", "layout", "format"])
def test_what_a_newer_erofs_may_hold_is_no_damage(change, cause, tree, build):
    image = Erofs(tree)
    change(image)
    assert_refused(build("--image", image.path, status=1), cause)


@pytest.mark.parametrize("options", ["--chunksize=4096", "--chunksize=8192 -Eforce-chunk-indexes"])
def test_chunks_are_read(options, tree, assert_read_as_tree):
    assert_read_as_tree(Erofs(tree, *options.split()))


def test_the_48_bit_layout_is_read(tree, assert_read_as_tree):
    image = Erofs(tree)
    image.add_feature(BITS_48)
    image.set(WIDE_ROOT_SLOT, "Q", image.get(ROOT_SLOT, "H"))
    image.set(ROOT_SLOT, "H", 0)
    assert_read_as_tree(image)


def test_the_high_bits_of_an_address_are_not_dropped(tree, bootwarm):
    image = Erofs(tree)
    image.set(image.inode("/bin/tool") + BLOCK_HIGH, "H", 1)
    assert "outside the image" in bootwarm("predict", "--image", image.path, "tool",
                                           status=1).stderr


def make_hole(image, path):
    inode = image.inode(path)
    image.set_layout(path, PLAIN)
    image.set(inode + BLOCK_HIGH, "H", 0xffff)
    image.set(inode + FIRST_BLOCK, "I", 0xffffffff)


@pytest.mark.parametrize("change", [make_hole, lambda image, path: image.set_layout(path, COMPACT)],
                         ids=["hole", "compressed"])
def test_a_file_may_take_no_room_at_all(change, tree, assert_read_as_tree):
    image = Erofs(tree)
    image.set(image.inode("/opt/v1.0/data") + SIZE, "Q", 1 << 30)
    change(image, "/opt/v1.0/data")
    write_at(tree / "opt/v1.0/data", (1 << 30) - 1, b"\0")
    assert_read_as_tree(image)


def test_a_hole_reads_as_zeroes_except_in_composefs(tree, bootwarm):
    image = Erofs(tree)
    make_hole(image, "/lib/libleaf.so")
    assert "Not an ELF file" in bootwarm("predict", "--image", image.path, "tool").stderr
    image.set(0, "I", 0xd078629a)
    assert_refused(bootwarm("predict", "--image", image.path, "tool", status=1), "composefs")


def chunks_elsewhere(tree):
    (tree.parent / "blob").touch()
    return Erofs(tree, "--chunksize=4096", f"--blobdev={tree.parent / 'blob'}")


def blocks_elsewhere(tree):
    image = Erofs(tree)
    image.set(image.inode("/bin/tool") + FIRST_BLOCK, "I", image.get(N_BLOCKS, "I"))
    image.add_feature(DEVICES)
    image.set(N_DEVICES, "H", 1)
    return image


@pytest.mark.parametrize("make", [chunks_elsewhere, blocks_elsewhere])
def test_files_on_another_device_are_listed_but_not_read(make, tree, bootwarm, build):
    image = make(tree)
    assert build("--image", image.path).stderr == ""
    assert_refused(bootwarm("predict", "--image", image.path, "tool", status=1), "another device")


@pytest.mark.parametrize("at, value, cause", [(30, 1, "version 4.0"), (20, 7, "its compression")])
def test_a_newer_squashfs_is_no_damage(at, value, cause, tree, build, tmp_path):
    tool("mksquashfs", tree, tmp_path / "image", "-quiet", "-no-progress")
    write_at(tmp_path / "image", at, bytes([value]))
    assert_refused(build("--image", tmp_path / "image", status=1), cause)
