"""Moving an image's listed blocks together, judged by e2fsprogs."""
import json
import os
import random
import shutil
import time

import pytest

from ext_images import Image, disk_of, read_at
from test_mapping import LAYOUTS
from vm.ext_contents import blocks_of, contents, e2fsck_complaints

KIB = 1024
FOLDERS = ("usr", "boot")
SMALL = [f"/usr/share/{number % 4}/{number}" for number in range(60)]
IN_ORDER = random.Random(1).sample(SMALL, len(SMALL))
PINNED = ["/boot/loader", "/usr/swap", "/usr/immutable"]
PROFILE = [
    *IN_ORDER, *PINNED, "/usr/tiny", "/usr/link", "/usr/sparse", "/usr/linked", "/usr/reserved",
    "/usr/large\t" + " ".join(f"{at * KIB}+{8 * KIB}" for at in range(0, 4096, 768)),
]


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    root, dice = tmp_path_factory.mktemp("tree"), random.Random(1)
    sizes = {"/usr/tiny": 20, "/usr/large": 4096 * KIB + 1, "/usr/reserved": 9000,
             "/usr/linked": 7000, **dict.fromkeys(PINNED, 70 * KIB),
             **{path: dice.randrange(200, 20 * KIB) for path in SMALL},
             **{f"{path}-unused": 30 * KIB for path in SMALL}}
    for path, size in sizes.items():
        (root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        (root / path[1:]).write_bytes(dice.randbytes(size))
    with open(root / "usr/swap", "r+b") as swap:
        os.pwrite(swap.fileno(), b"SWAPSPACE2", 4086)
    with open(root / "usr/sparse", "wb") as sparse:
        for at in (*range(8 * KIB, 2400 * KIB, 24 * KIB), 3000 * KIB):
            os.pwrite(sparse.fileno(), dice.randbytes(3000), at)
    (root / "usr/link").symlink_to("./" * 50 + "tiny")
    (root / "usr/other-name").hardlink_to(root / "usr/linked")
    (root / "usr/linked").chmod(0o4755)
    return root


def make(path, tree, options="-t ext4 -b 4096", size="64M"):
    image = Image.make(path, tree, options, size)
    flags = int(image.ask("stat /usr/immutable").split("Flags: ")[1].split()[0], 16)
    image.change(f"sif /usr/immutable flags {flags | 0x10:#x}", "sif /usr/linked uid 7")
    if "-r 0" not in options:
        image.change(r'ea_set /usr/linked security.capability "\001\000\000\002\000\040"')
    if "ext4" in options:
        image.change("fallocate /usr/reserved 0 40")
        image.index_directories()
    return image


@pytest.fixture
def image(tree, tmp_path):
    return make(tmp_path / "image", tree)


@pytest.fixture
def gather(bootwarm, tmp_path):
    """Returns the figures. A refusal must leave the image as it was, and returns its message."""
    def run(path, *options, status=0):
        before = status and path.read_bytes()
        result = bootwarm("build", "-", "-o", tmp_path / "list", "--image", path, "--gather",
                          "--json", *options, input="\n".join(PROFILE), status=status)
        if status:
            assert path.read_bytes() == before and not (tmp_path / "list").exists()
            return result.stderr
        bootwarm("verify", tmp_path / "list", "--image", path)
        return json.loads(result.stdout)["gathering"]
    return run


@pytest.mark.parametrize("layout", sorted(set(LAYOUTS) - {"bigalloc"}))
def test_only_the_addresses_change(layout, tree, gather, tmp_path):
    size = "24M" if "-g" in LAYOUTS[layout] else "64M"
    image = make(tmp_path / "image", tree, LAYOUTS[layout], size)
    before = contents(image.path, FOLDERS)
    staying = [*PINNED, *(f"{path}-unused" for path in SMALL)]
    old, old_staying = blocks_of(image.path, SMALL), blocks_of(image.path, staying)
    figures = gather(image.path)
    assert e2fsck_complaints(image.path) == ""
    assert contents(image.path, FOLDERS) == before
    assert blocks_of(image.path, staying) == old_staying
    assert figures["left_bytes"] == 0 and figures["files"] >= len(SMALL)
    starts = [image.block_at(path, 0) for path in IN_ORDER]
    assert starts == sorted(starts) and not set(starts) & set(old)


def test_folders_and_then_the_files_lie_in_one_run(image, gather):
    figures = gather(image.path)
    blocks = blocks_of(image.path, IN_ORDER)
    assert blocks == list(range(blocks[0], blocks[0] + len(blocks)))
    assert figures["runs"] == 1 and figures["folders"] == 8
    assert 0 < blocks[0] - image.block_at("/usr/share/3", 0) < 10
    # Only the used parts of a large file move, and its tree block lies with them.
    assert abs(image.block_at("/usr/large", 192) - image.block_at("/usr/large", 0)) == 2
    assert all(0 < blocks[0] - block < 20 for block in image.tree_blocks("/usr/large"))


def test_the_old_blocks_are_erased(image, gather):
    old = image.block_at(SMALL[0], 0)
    gather(image.path)
    assert read_at(image.path, old * 4096, 4096) == bytes(4096)


def test_the_same_inputs_give_the_same_image_and_a_second_run_changes_nothing(
        image, gather, tmp_path):
    twin = shutil.copy(image.path, tmp_path / "twin")
    gather(image.path, "--embed")
    time.sleep(1)
    gather(twin, "--embed")
    assert gather(twin, "--embed")["moved_bytes"] == 0
    assert twin.read_bytes() == image.path.read_bytes()
    image.ask(f"dump /usr/lib/bootwarm/boot.list {tmp_path / 'shipped'}")
    assert (tmp_path / "shipped").read_bytes() == (tmp_path / "list").read_bytes()


def test_only_the_root_partition_of_a_disk_changes(image, gather, tmp_path):
    disk = disk_of(tmp_path / "disk", "gpt", [(image.path, "")])
    before = disk.read_bytes()
    gather(disk)
    gather(image.path)
    assert disk.read_bytes() == before[:1 << 20] + image.path.read_bytes() + before[65 << 20:]


def leave_free(image, n_blocks):
    free = int(image.ask("stats -h").split("Free blocks:")[1].split()[0])
    image.change("write /dev/null /filler", f"fallocate /filler 0 {free - n_blocks - 1}")


@pytest.mark.parametrize("n_free_blocks", [0, 100, 400])
def test_it_uses_what_room_there_is_and_says_how_much_more_would_do(
        n_free_blocks, image, gather, bootwarm, tmp_path):
    leave_free(image, n_free_blocks)
    before = contents(image.path, FOLDERS)
    figures = gather(image.path)
    assert figures["moved_bytes"] == n_free_blocks * 4096 and figures["left_bytes"] > 0
    assert e2fsck_complaints(image.path) == "" and contents(image.path, FOLDERS) == before
    gathered = image.path.read_bytes()
    said = bootwarm("build", "-", "-o", tmp_path / "list", "--image", image.path, "--gather",
                    input="\n".join(PROFILE)).stdout
    assert "make the file system" in said and image.path.read_bytes() == gathered


def test_bigalloc_is_refused(tree, gather, tmp_path):
    image = make(tmp_path / "image", tree, LAYOUTS["bigalloc"])
    assert "bigalloc" in gather(image.path, status=1)


@pytest.mark.parametrize("request_, cause", [
    ("feature needs_recovery", "it is mounted, or needs e2fsck"),
    ("feature quota", "quotas"),
    ("feature shared_blocks", "never to be written"),
])
def test_a_refusal_leaves_the_image_as_it_was(request_, cause, image, gather):
    image.change(request_)
    assert cause in gather(image.path, status=1)


def test_an_embedded_list_is_not_left_stale(image, gather):
    image.change("mkdir /usr/lib", "mkdir /usr/lib/bootwarm",
                 "write /dev/null /usr/lib/bootwarm/boot.list")
    assert "give --embed too" in gather(image.path, status=1)


@pytest.mark.parametrize("damage", ["freeb {block}", "sif /usr/share/0/0-unused block[5] {block}"])
def test_an_image_whose_damage_a_move_would_spread_is_refused(damage, image, gather):
    image.change(damage.format(block=image.block_at(SMALL[1], 0)))
    assert "check it with e2fsck" in gather(image.path, status=1)
