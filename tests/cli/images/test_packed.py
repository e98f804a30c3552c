"""erofs and squashfs images against their source tree, and the sort file against mksquashfs."""
import json
import os
import pty
import random
import shutil

import pytest

from ext_images import disk_of, read_at, tool, write_at

CROWD = [f"/crowd/{number:03}" + "x" * (number % 200) for number in range(400)]
LONG_TARGET = "./" * 2000 + "usr/bin/program"
ODD_NAMES = ["/#first", "/a space", "/tab\there", "/back\\slash", "/ends in 12", "/é\x1b[2J"]
PROFILE = ["/bin/program\t4096+10\tat=5", "/usr/bin/twin", "/long", "/usr/bin/empty", "/fifo",
           "/vacant/none", "/host", "/usr/bin/program/not", "/usr/sparse", "/crowd", *CROWD[::7]]
FORMATS = {
    "squashfs-gzip": "-comp gzip",
    "squashfs-xz": "-comp xz -b 1M",
    "squashfs-zstd": "-comp zstd -no-fragments",
    "squashfs-lz4": "-comp lz4 -no-exports",
    "squashfs-plain": "-noI -noD -noF",
    "erofs-plain": "",
    "erofs-short-inodes": "-T0 -Enosbcrc",
    "erofs-lz4": "-zlz4hc -C65536 -Eztailpacking",
    "erofs-chunks": "--chunksize=4096 -Enoinline_data",
}


def pack(kind, tree, image, *options):
    options = [*FORMATS[kind].split(), *options]
    if kind.startswith("erofs"):
        tool("mkfs.erofs", *options, image, tree)
    else:
        tool("mksquashfs", tree, image, "-quiet", "-no-progress", "-all-time", "0", *options)
    return image


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    root = tmp_path_factory.mktemp("tree")
    for folder in ("usr/bin", "crowd", "vacant"):
        (root / folder).mkdir(parents=True)
    (root / "usr/bin/program").write_bytes(b"program" * 9000)
    (root / "usr/bin/empty").touch()
    write_at(root / "usr/sparse", 300_000, b"end")
    for size, path in enumerate(CROWD):
        (root / path[1:]).write_bytes(b"x" * (size % 9))
    os.link(root / "usr/bin/program", root / "usr/bin/twin")
    os.mkfifo(root / "fifo")
    for name, target in {"bin": "usr/bin", "long": LONG_TARGET, "host": "/etc/passwd"}.items():
        (root / name).symlink_to(target)
    return root


@pytest.fixture
def build(bootwarm, tmp_path):
    """The messages and the list's bytes."""
    def run(*source, lines=PROFILE, status=0):
        result = bootwarm("build", "-", "-o", tmp_path / "list", *source, status=status,
                          input="\n".join(lines) + "\n")
        return result.stderr, None if result.returncode else (tmp_path / "list").read_bytes()
    return run


@pytest.mark.parametrize("kind", FORMATS)
def test_an_image_gives_the_list_and_the_warnings_of_its_tree(kind, tree, build, tmp_path):
    warnings, listed = build("--image", pack(kind, tree, tmp_path / "image"))
    assert (warnings, listed) == build("--root", tree)
    assert warnings.count("skipped") == 3 and str(tmp_path.parent).encode() not in listed


@pytest.mark.parametrize("kind", ["squashfs-gzip", "erofs-plain"])
def test_the_root_is_found_in_a_whole_disk(kind, tree, build, tmp_path):
    parts = [(pack(kind, source, tmp_path / source.name), "") for source in (tree / "crowd", tree)]
    assert build("--image", disk_of(tmp_path / "disk", "gpt", parts)) == build("--root", tree)


@pytest.mark.parametrize("kind", ["squashfs-gzip", "erofs-plain"])
def test_refresh_follows_a_library_into_a_new_image(kind, bootwarm, build, tmp_path):
    for version in "12":
        (tmp_path / version).mkdir()
        (tmp_path / version / f"libz.so.{version}").write_bytes(b"x" * 5000)
    build("--root", tmp_path / "1", lines=["/libz.so.1"])
    image = pack(kind, tmp_path / "2", tmp_path / "image")
    bootwarm("verify", tmp_path / "list", "--image", image, status=3)
    bootwarm("refresh", tmp_path / "list", "--image", image)
    bootwarm("verify", tmp_path / "list", "--image", image)
    shown = json.loads(bootwarm("show", "--json", tmp_path / "list").stdout)
    assert [extent["path"] for extent in shown["extents"]] == ["/libz.so.2"]


@pytest.mark.parametrize("kind", ["squashfs-zstd", "erofs-lz4", "erofs-chunks"])
def test_a_file_far_larger_than_its_image_is_no_damage(kind, build, tmp_path):
    (tmp_path / "tree").mkdir()
    write_at(tmp_path / "tree/zeroes", 32 << 20, b"end")
    image = pack(kind, tmp_path / "tree", tmp_path / "image")
    assert image.stat().st_size < 1 << 20
    assert build("--image", image, lines=["/zeroes"]) == \
        build("--root", tmp_path / "tree", lines=["/zeroes"])


def cut(image):
    os.truncate(image, 4096)


def spoil_inodes(image):
    write_at(image, int.from_bytes(read_at(image, 64, 8), "little") + 20, bytes(50))


@pytest.mark.parametrize("kind, spoil, cause", [
    ("squashfs-plain", cut, "it is cut short"),
    ("erofs-plain", cut, "it is cut short"),
    ("squashfs-gzip", spoil_inodes, "An inode cannot be unpacked"),
    ("erofs-plain", lambda image: write_at(image, 1024 + 14, b"\x77"), "checksum does not match"),
    ("erofs-short-inodes", lambda image: write_at(image, 1024 + 83, b"\x80"), "erofs feature"),
    ("squashfs-gzip", lambda image: write_at(image, 20, b"\3"), "lacks its compression"),
])
def test_a_bad_image_is_refused_with_its_cause(kind, spoil, cause, tree, build, tmp_path):
    spoil(pack(kind, tree, tmp_path / "image"))
    assert cause in build("--image", tmp_path / "image", status=1)[0]
    assert not (tmp_path / "list").exists()


@pytest.mark.parametrize("kind", ["squashfs-plain", "erofs-short-inodes"])
def test_damage_that_no_checksum_catches_never_crashes(kind, tree, build, tmp_path):
    sound = pack(kind, tree, tmp_path / "sound")
    # Most of the rest is the letters of names and files.
    places = [at for at, byte in enumerate(sound.read_bytes()) if 0 < byte < 0x2e or byte > 0x7a]
    dice, n_refused = random.Random(1), 0
    for _ in range(40):
        image = shutil.copy(sound, tmp_path / "image")
        for at in dice.sample(places, 3):
            write_at(image, at, dice.randbytes(2))
        n_refused += "damaged" in build("--image", image, status=(0, 1))[0]
    assert n_refused > 0


def test_mksquashfs_packs_files_in_order_of_use(bootwarm, build, tmp_path):
    dice, tree = random.Random(1), tmp_path / "tree"
    used = [*ODD_NAMES, "/usr/lib/real", "/usr/z", "/usr/a"]
    dice.shuffle(used)
    contents = {path: dice.randbytes(5000) for path in [*used, "/aaa", "/line\nbreak", "/usr/*"]}
    (tree / "usr/lib").mkdir(parents=True)
    (tree / "lib").symlink_to("/usr/lib")
    for path, content in contents.items():
        (tree / path[1:]).write_bytes(content)

    def spelled(path):
        return path.replace("\t", "\\t").replace("\n", "\\n").replace("\x1b", "\\x1b")

    build("--root", tree, lines=[f"{spelled(path.replace('/usr/lib', '/lib'))}\twhole\tat={at}"
                                 for at, path in enumerate([*used, "/line\nbreak", "/usr/*"])])
    warnings = bootwarm("export", tmp_path / "list", "--sort", "-o", tmp_path / "sort").stderr
    assert warnings.count("cannot name") == 2
    packed = pack("squashfs-plain", tree, tmp_path / "image", "-no-fragments", "-sort",
                  tmp_path / "sort").read_bytes()
    assert sorted(contents, key=lambda path: packed.index(contents[path]))[:len(used)] == used


def test_a_sort_file_is_kept_from_a_terminal(bootwarm, build, tree, tmp_path):
    build("--root", tree)
    with open(pty.openpty()[1], "w") as terminal:
        refusal = bootwarm("export", tmp_path / "list", "--sort", stdout=terminal, status=1).stderr
    assert "give --output" in refusal
