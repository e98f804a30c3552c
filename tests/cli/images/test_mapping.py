"""Mapping images and source trees, checked against their bytes and against e2fsprogs."""
import json
import os
import random
import re
import shutil
import zlib

import pytest

from ext_images import Image, read_at, tool, write_at

PAGE = 4096
LONG_FOLDER = "/usr/" + "long" * 20
FILES = ["/usr/bin/program", "/usr/bin/tiny", "/usr/bin/empty", "/scattered", LONG_FOLDER + "/file"]
CROWD = [f"{number:03}" + "x" * 240 for number in range(560)]  # two index levels at 1 KiB
N_PIECES = 400  # more extents than one level of 1 KiB tree blocks holds

LAYOUTS = {
    "ext2-1k": "-t ext2 -b 1024",
    "ext2-revision-0": "-t ext2 -r 0 -b 2048",
    "ext3-4k": "-t ext3 -b 4096",
    "ext4-1k": "-t ext4 -b 1024",
    "ext4-2k-small-inodes": "-t ext4 -b 2048 -I 128",
    "ext4-4k-64bit": "-t ext4 -b 4096 -O 64bit",
    "ext4-64k": "-t ext4 -b 65536 -N 1024 -O ^has_journal",
    "bigalloc": "-t ext4 -b 1024 -O bigalloc -C 8192",
    "inline-data": "-t ext4 -b 4096 -O inline_data",
    "meta-bg": "-t ext4 -b 1024 -g 512 -O meta_bg,^resize_inode",
    "no-flex-bg": "-t ext4 -b 1024 -g 1024 -O ^flex_bg,^64bit,^metadata_csum",
    "large-dir-casefold-ea-inode": "-t ext4 -b 1024 -O large_dir,casefold,ea_inode",
}


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    root = tmp_path_factory.mktemp("tree")
    noise = random.Random(1).randbytes
    for folder in ("usr/bin", LONG_FOLDER[1:], "crowd"):
        (root / folder).mkdir(parents=True)
    (root / "usr/bin/program").write_bytes(noise(300_123))
    (root / "usr/bin/tiny").write_bytes(noise(20))
    (root / "usr/bin/empty").touch()
    (root / LONG_FOLDER[1:] / "file").write_bytes(noise(5000))
    for piece in range(N_PIECES):
        write_at(root / "scattered", 2 * piece * PAGE, noise(PAGE))
    for name in CROWD:
        (root / "crowd" / name).touch()
    os.link(root / "usr/bin/program", root / "usr/bin/twin")
    os.mkfifo(root / "fifo")
    links = {"bin": "usr/bin", "slow": LONG_FOLDER + "/file", "loop": "loop",
             "usr/bin/absolute": "/usr/bin/program", "usr/climber": "../../../usr/./bin/program",
             "host": "/etc/passwd", "host-relative": "../" * 12 + "etc/passwd",
             "through-file": "usr/bin/program/.."}
    for name, target in links.items():
        (root / name).symlink_to(target)
    return root


@pytest.fixture(scope="module")
def plain_image(tree, tmp_path_factory):
    return Image.make(tmp_path_factory.mktemp("plain") / "image", tree, "-t ext4 -b 1024", "16M")


@pytest.fixture
def image(plain_image, tmp_path):
    """A copy that the test may change."""
    return Image(shutil.copy(plain_image.path, tmp_path / "image"))


@pytest.fixture(params=["image", "source tree"])
def source(request, plain_image, tree):
    return plain_image if request.param == "image" else tree


class Mapping:
    def __init__(self, shown, warnings):
        self.warnings = warnings
        self.filesystems = shown["filesystems"]
        self.paths = [file["path"] for file in shown["files"]]
        self.files = dict(zip(self.paths, shown["files"]))
        self.extents = shown["extents"]
        self.data = [extent for extent in self.extents if extent["kind"] == "data"]

    def spans(self, path):
        """The listed parts of a file as (start, end), with neighbours joined."""
        spans = []
        for start, length in sorted((e["offset"], e["length"])
                                    for e in self.data if e["path"] == path):
            first = spans.pop()[0] if spans and spans[-1][1] == start else start
            spans.append((first, start + length))
        return spans

    def metadata_times(self, image):
        return {(extent["physical"] + offset) // image.block_bytes: extent["first_use_ms"]
                for extent in self.extents if extent["kind"] == "metadata"
                for offset in range(0, extent["length"], image.block_bytes)}

    def metadata(self, image):
        return set(self.metadata_times(image))


@pytest.fixture
def build(bootwarm, tmp_path):
    def run(source, *lines, status=0):
        where = ("--image", source.path) if isinstance(source, Image) else ("--root", source)
        return bootwarm("build", "-", "-o", tmp_path / "list", *where, status=status,
                        input="\n".join(lines) + "\n").stderr
    return run


@pytest.fixture
def mapped(bootwarm, build, tmp_path):
    def run(source, *lines):
        warnings = build(source, *lines)
        return Mapping(json.loads(bootwarm("show", tmp_path / "list", "--json").stdout), warnings)
    return run


def assert_addresses_hold_the_bytes(mapping, image, tree):
    assert mapping.data
    for extent in mapping.data:
        expected = read_at(tree / extent["path"][1:], extent["offset"], extent["length"])
        assert extent["length"] - len(expected) < image.block_bytes
        assert read_at(image.path, extent["physical"], len(expected)) == expected


def way_to(image, *directories):
    """The inodes and the blocks of small directories."""
    return set().union(*({image.inode_block(path)} | image.blocks(path) for path in directories))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_list_alone_is_enough_to_read_its_files(layout, tree, mapped, tmp_path):
    image = Image.make(tmp_path / "image", tree, LAYOUTS[layout])
    mapping = mapped(image, *FILES, "/slow", "/bin/absolute", f"/crowd/{CROWD[200]}")
    assert mapping.warnings == ""
    assert mapping.filesystems[0]["type"] == LAYOUTS[layout].split()[1]
    assert_addresses_hold_the_bytes(mapping, image, tree)

    stripped = image.keep_only(mapping.extents, tmp_path / "stripped")
    for number, path in enumerate(FILES):
        stripped.ask(f"dump {path} {tmp_path}/{number}")
        original = (tree / path[1:]).read_bytes()
        # debugfs pads inline data to the room that the inode has for it.
        assert (tmp_path / str(number)).read_bytes()[:len(original)] == original
    for path in ("/slow", "/bin", f"/crowd/{CROWD[200]}"):
        assert stripped.ask(f"stat {path}") == image.ask(f"stat {path}") != ""
    assert image.blocks("/slow") <= mapping.metadata(image)

    image.index_directories()
    everyone = mapped(image, *(f"/crowd/{name}" for name in CROWD))
    assert everyone.warnings == "" and len(everyone.paths) == len(CROWD) + 2


def test_metadata_is_exactly_what_debugfs_names(image, mapped, tmp_path):
    (tmp_path / "value").write_text("v" * 500)
    image.change(f"ea_set -f {tmp_path}/value /scattered user.large")
    assert "(ETB1)" in image.ask("stat /scattered")
    mapping = mapped(image, "/scattered", "/slow")
    assert mapping.metadata(image) == (
        way_to(image, "/", "/usr", LONG_FOLDER, "/slow") | image.tree_blocks("/scattered")
        | {image.inode_block("/scattered"), image.xattr_block("/scattered"),
           image.inode_block(LONG_FOLDER + "/file")})
    assert mapping.spans("/scattered") == [(2 * n * PAGE, (2 * n + 1) * PAGE)
                                           for n in range(N_PIECES)]
    assert mapping.files["/scattered"]["inode"] == image.inode_number("/scattered")
    assert mapping.filesystems[0]["uuid"] in tool("dumpe2fs", "-h", image.path)


def test_a_range_takes_one_branch_of_the_extent_tree(plain_image, tree, mapped, tmp_path):
    offset = 2 * 300 * PAGE
    mapping = mapped(plain_image, f"/scattered\t{offset + 10}+20")
    assert mapping.spans("/scattered") == [(offset, offset + PAGE)]
    assert len(mapping.metadata(plain_image) & plain_image.tree_blocks("/scattered")) == 2
    stripped = plain_image.keep_only(mapping.extents, tmp_path / "stripped")
    assert stripped.block_at("/scattered", offset // 1024) * 1024 == mapping.data[0]["physical"]


@pytest.mark.parametrize("block_bytes", [1024, 4096])
def test_a_range_takes_one_chain_of_indirect_blocks(block_bytes, mapped, tmp_path):
    n_pointers = block_bytes // 4
    offset = (12 + n_pointers + n_pointers ** 2 + 4 * n_pointers) * block_bytes
    (tmp_path / "tree").mkdir()
    for at in (20 * PAGE, 2000 * PAGE, offset):
        write_at(tmp_path / "tree/sparse", at, random.Random(at).randbytes(PAGE))
    image = Image.make(tmp_path / "image", tmp_path / "tree", f"-t ext2 -b {block_bytes}")
    assert "(TIND)" in image.ask("stat /sparse")

    whole = mapped(image, "/sparse")
    assert_addresses_hold_the_bytes(whole, image, tmp_path / "tree")
    assert len(whole.spans("/sparse")) == 3
    assert image.tree_blocks("/sparse") <= whole.metadata(image)
    part = mapped(image, f"/sparse\t{offset}+1")
    assert len(part.metadata(image) & image.tree_blocks("/sparse")) == 3
    stripped = image.keep_only(part.extents, tmp_path / "stripped")
    assert stripped.block_at("/sparse", offset // block_bytes) * block_bytes == \
        part.data[0]["physical"]


def test_ranges_are_rounded_to_pages_and_cut_at_the_last_block(plain_image, tree, mapped):
    line = "/usr/bin/program\t4095+2,299500+100000,900000+5"
    mapping = mapped(plain_image, line)
    assert mapping.spans("/usr/bin/program") == [(0, 2 * PAGE), (73 * PAGE, 294 * 1024)]
    assert_addresses_hold_the_bytes(mapping, plain_image, tree)
    assert mapped(tree, line).spans("/usr/bin/program") == [(0, 2 * PAGE), (73 * PAGE, 74 * PAGE)]


def test_unwritten_extents_are_left_out(image, mapped):
    image.change("fallocate /usr/bin/empty 0 99", "set_inode_field /usr/bin/empty size 102400")
    assert len(image.blocks("/usr/bin/empty")) >= 100
    assert mapped(image, "/usr/bin/empty").data == []


@pytest.mark.parametrize("hashing", ["half_md4", "tea", "legacy"])
def test_an_indexed_lookup_takes_the_root_one_node_and_the_leaf(hashing, image, mapped):
    image.change(f"set_super_value def_hash_version {hashing}")
    image.index_directories()
    dump = image.ask("htree_dump /crowd")
    assert "Indirect levels: 1" in dump
    leaves = image.index_leaves("/crowd")
    nodes = [int(n) for n in re.findall(r"block (\d+)\nNumber of entries", dump)]
    contents = image.blocks("/crowd") - image.tree_blocks("/crowd")
    for name, node in (min(leaves, key=leaves.get), nodes[0]), (max(leaves, key=leaves.get),
                                                                nodes[-1]):
        listed = mapped(image, f"/crowd/{name}").metadata(image) & contents
        assert listed == {image.block_at("/crowd", block) for block in (0, node, leaves[name])}


def test_a_linear_lookup_takes_what_the_kernel_reads_ahead(plain_image, mapped):
    image = plain_image
    names = re.findall(r"\d{3}x+", image.ask("ls -p /crowd"))
    contents = image.blocks("/crowd") - image.tree_blocks("/crowd")

    def listed(*lines):
        return mapped(image, *lines).metadata(image) & contents

    assert listed(f"/crowd/{names[0]}") == {image.block_at("/crowd", n) for n in range(8)}
    assert listed(f"/crowd/{names[0]}", f"/crowd/{names[40]}") == contents
    assert listed("/crowd") == contents
    assert listed("/crowd\t20480+1024") == {image.block_at("/crowd", 20)}
    assert listed("/crowd\tlookup") == set()


@pytest.mark.parametrize("indexed", [False, True])
def test_a_casefolded_directory_takes_any_case(indexed, tree, mapped, tmp_path):
    image = Image.make(tmp_path / "image", tree, "-t ext4 -b 1024 -O casefold")
    image.change("set_inode_field /crowd flags 0x40080000")
    if indexed:
        image.index_directories()
    mapping = mapped(image, f"/crowd/{CROWD[7].upper()}")
    assert mapping.files[f"/crowd/{CROWD[7].upper()}"]["inode"] == \
        image.inode_number(f"/crowd/{CROWD[7]}")


def test_a_written_file_brings_its_bitmaps(tree, mapped, tmp_path):
    image = Image.make(tmp_path / "image", tree, "-t ext4 -b 1024 -g 1024 -N 32768 -O ^flex_bg")
    path, bitmaps = "/usr/bin/program", image.bitmaps()
    group = int(re.search(r"block group (\d+)", image.ask(f"imap {path}"))[1])
    last_group = (image.block_at(path, 293) - 1) // 1024
    assert group != last_group
    written = mapped(image, f"{path}\twhole\twritten")
    assert written.files[path]["written"]
    assert written.metadata(image) - mapped(image, path).metadata(image) == \
        {*bitmaps[group], bitmaps[last_group][0]}


def test_with_flex_bg_writing_brings_every_block_bitmap_in_use(tree, mapped, tmp_path):
    options = "-t ext4 -b 1024 -g 1024 -N 32768 -O ^metadata_csum,^uninit_bg"
    image = Image.make(tmp_path / "image", tree, options)
    last_bitmap = image.bitmaps()[-1][0]
    assert last_bitmap in mapped(image, "/usr/bin/tiny\twritten").metadata(image)
    assert last_bitmap not in mapped(image, "/usr/bin/tiny").metadata(image)


def test_everything_on_the_way_takes_the_earliest_use(plain_image, mapped):
    mapping = mapped(plain_image, "/bin/program\t0+1@9000\tat=5000", "/usr/bin/tiny\tat=1000")
    assert {path: file["first_use_ms"] for path, file in mapping.files.items()} == {
        "/": 1000, "/usr": 1000, "/usr/bin": 1000, "/usr/bin/tiny": 1000,
        "/bin": 5000, "/usr/bin/program": 5000}
    assert {e["path"]: e["first_use_ms"] for e in mapping.data} == {
        "/usr/bin/tiny": 1000, "/usr/bin/program": 9000}
    times = mapping.metadata_times(plain_image)
    assert {times[block] for block in way_to(plain_image, "/", "/usr", "/usr/bin")} == {1000}


def test_a_file_under_many_names_is_listed_once(source, mapped):
    mapping = mapped(source, "/bin/program", "/usr/bin/twin", "/bin/absolute", "/usr/climber",
                     "/../bin/../bin/program")
    assert mapping.warnings == ""
    assert sorted(mapping.paths) == ["/", "/bin", "/usr", "/usr/bin", "/usr/bin/absolute",
                                     "/usr/bin/program", "/usr/climber"]
    assert len(mapping.spans("/usr/bin/program")) == 1
    assert sum(extent["length"] for extent in mapping.data) <= 74 * PAGE


def test_a_lookup_stops_at_a_final_symlink(source, mapped):
    mapping = mapped(source, "/bin/absolute\tlookup", "/host\tlookup", "/fifo", "/usr/bin/tiny")
    assert mapping.warnings == ""
    assert "/usr/bin/program" not in mapping.files
    assert [mapping.files[path]["type"] for path in ("/usr/bin/absolute", "/host", "/fifo")] == \
        ["symlink", "symlink", "special"]


def test_bad_paths_are_skipped_and_links_never_reach_the_host(source, mapped):
    causes = {"/missing": "No such file", "/host": "No such file", "/loop": "Too many levels",
              "/host-relative": "No such file", "/usr/bin/tiny/below": "Not a directory",
              "/through-file": "Not a directory", "/" + "n" * 256: "File name too long"}
    mapping = mapped(source, "/usr/bin/tiny", *causes)
    for path, cause in causes.items():
        assert f"skipped {path}: {cause}" in mapping.warnings
    assert {extent["path"] for extent in mapping.data} == {"/usr/bin/tiny"}


def test_a_source_tree_gives_the_same_list_wherever_it_lies(tree, mapped, tmp_path):
    mapping = mapped(tree, "/usr/bin/program", "/usr/climber")
    assert [(fs["unbound"], fs["uuid"]) for fs in mapping.filesystems] == [(True, None)]
    assert {extent["physical"] for extent in mapping.extents} == {None}
    first = (tmp_path / "list").read_bytes()
    shutil.copytree(tree / "usr", tmp_path / "copy/usr", symlinks=True, copy_function=shutil.copy)
    mapped(tmp_path / "copy", "/usr/bin/program", "/usr/climber")
    assert (tmp_path / "list").read_bytes() == first


def test_the_image_is_unchanged_and_gives_the_same_list_again(image, build, tmp_path):
    checksum = zlib.crc32(image.path.read_bytes())
    image.path.chmod(0o444)
    os.utime(image.path, (1, 2))
    build(image, *FILES)
    first = (tmp_path / "list").read_bytes()
    build(image, *FILES, *reversed(FILES))
    assert (tmp_path / "list").read_bytes() == first
    assert (image.path.stat().st_atime, image.path.stat().st_mtime) == (1, 2)
    assert zlib.crc32(image.path.read_bytes()) == checksum


def test_a_question_mark_in_the_image_name_is_text(image, mapped, tmp_path):
    assert mapped(Image(image.path.rename(tmp_path / "a?offset=1")), "/usr/bin/tiny").data


def replace_with(contents):
    return lambda image: image.path.write_bytes(contents)


def overwrite_block(find):
    return lambda image: write_at(image.path, find(image) * 1024, b"\x55" * 1024)


SWAP_HEADER = (bytes(1024) + b"\1\0\0\0\xff\0\0\0").ljust(PAGE - 10, b"\0") + b"SWAPSPACE2"
ONE_PARTITION = bytes(446) + bytes.fromhex("00000000 83000000 00080000 00080000") + bytes(48)
REFUSALS = {
    "empty": (replace_with(b""), "it is empty"),
    "text": (replace_with(b"text\n" * 5000), "no ext2, ext3, ext4, erofs or squashfs file"),
    "swap": (replace_with(SWAP_HEADER + bytes(1 << 20)), "it holds swap"),
    "disk": (replace_with(ONE_PARTITION + b"\x55\xaa" + bytes(2 << 20)), "1 (no file system)"),
    "cut early": (lambda image: os.truncate(image.path, 2100), "cut short"),
    "cut late": (lambda image: os.truncate(image.path, (16 << 20) - 1), "cut short"),
    "superblock": (lambda image: write_at(image.path, 1024, b"\x55"), "Superblock checksum"),
    "descriptors": (overwrite_block(lambda image: 2), "group descriptor"),
    "inode": (lambda image: write_at(image.path, image.inode_address("/scattered") + 4, b"\x55"),
              "on the way to /scattered (Inode checksum"),
    "directory": (overwrite_block(lambda image: image.block_at("/", 0)), "Directory block"),
    "extent tree": (overwrite_block(lambda image: min(image.tree_blocks("/scattered"))),
                    "on the way to /scattered (Corrupt extent"),
}


@pytest.mark.parametrize("kind", REFUSALS)
def test_a_bad_image_is_refused_with_its_cause(kind, image, build, tmp_path):
    spoil, cause = REFUSALS[kind]
    spoil(image)
    assert cause in build(image, "/scattered", status=1)
    assert not (tmp_path / "list").exists()


@pytest.mark.parametrize("options", ["-t ext2", "-t ext4 -O ^metadata_csum,inline_data"])
def test_damage_that_no_checksum_catches_never_crashes(options, tree, mapped, build, tmp_path):
    image = Image.make(tmp_path / "image", tree, f"-b 1024 {options}")
    image.index_directories()
    lines = [*FILES, "/slow", f"/crowd/{CROWD[9]}\twhole\twritten"]
    blocks = sorted(mapped(image, *lines).metadata(image))
    chance, n_refused = random.Random(2), 0
    for block in blocks:
        original = read_at(image.path, block * 1024, 1024)
        for _ in range(12):
            write_at(image.path, block * 1024 + chance.randrange(chance.choice([48, 1024])),
                     chance.randbytes(1))
        try:
            build(image, *lines)
        except AssertionError:  # Damage may go unnoticed, or be refused, and nothing else.
            assert re.search("damaged|nothing in the profile", build(image, *lines, status=1))
            n_refused += 1
        write_at(image.path, block * 1024, original)
    assert n_refused > 0
