"""How erofs and squashfs store files: reading compressed ones, their sizes, and their order."""
import json
import os
import random
import re
import shutil

import pytest

from ext_images import tool, write_at
from vm.erofs_tools import erofs_tools
from vm.host import SOURCE

EROFS = ["-zlz4", "-zlz4hc -C65536 -Eztailpacking", "-zlz4 -Elegacy-compress",
         "-zlz4 -C16384 -Elegacy-compress,ztailpacking", "-zlz4 -b1024",
         "-zlz4 -Efragments", "-zlz4hc -C32768 -Efragments,dedupe", "-zdeflate -Eall-fragments",
         "-zlibdeflate -C8192", "-zzstd -C131072 -Efragments"]
ODD_NAMES = ["/a space", "/-dash", "/back\\slash", "/st*r", "/#first", "/é\x1b[2J"]


def pack(options, tree, image):
    if options.startswith("squashfs"):
        tool("mksquashfs", tree, image, "-quiet", "-no-progress", "-noappend", *options.split()[1:])
    else:
        tool(erofs_tools() / "mkfs.erofs", *options.split(), image, tree)
    return image


def words(dice, n_bytes):
    """Text that packs to about a third."""
    stock = [dice.randbytes(8).hex().encode() for _ in range(40)]
    return b"".join(dice.choices(stock, k=n_bytes // 16 + 1))[:n_bytes]


@pytest.fixture(scope="module")
def tree_with_list(bootwarm, tmp_path_factory):
    """Its list has long stretches that pack well and that do not pack at all."""
    tree, dice = tmp_path_factory.mktemp("tree"), random.Random(1)
    letters = [chr(code) for code in range(48, 123) if chr(code) != "\\"]
    names = ["".join(dice.choices(letters, k=200)) for _ in range(300)]
    names += [f"~{number:0200}" for number in range(600)]
    for name in names:
        (tree / name).write_bytes(b"x")
    listed = tree / "usr/lib/bootwarm/boot.list"
    listed.parent.mkdir(parents=True)
    bootwarm("build", "-", "--root", tree, "-o", listed, input="".join(f"/{n}\n" for n in names))
    for name in names[5:]:
        (tree / name).unlink()
    # Packed first, so that the list shares its clusters where files are deduplicated.
    (tree / "twin").write_bytes(listed.read_bytes()[10_000:300_000])
    return tree


@pytest.mark.parametrize("options", EROFS)
def test_the_list_is_read_from_a_compressed_erofs(options, tree_with_list, bootwarm, tmp_path):
    image = pack(options, tree_with_list, tmp_path / "image")
    listed = tree_with_list / "usr/lib/bootwarm/boot.list"
    assert image.stat().st_size < listed.stat().st_size
    assert bootwarm("export", "--image", image).stdout == bootwarm("export", listed).stdout


def test_a_compression_that_cannot_be_read_is_named(tree_with_list, bootwarm, tmp_path):
    image = pack("-zlzma", tree_with_list, tmp_path / "image")
    assert "only LZ4, deflate and zstd" in bootwarm("show", "--image", image, status=1).stderr


@pytest.fixture(scope="module")
def sized(bootwarm, tmp_path_factory):
    """A tree, and a list of all of it."""
    work, dice = tmp_path_factory.mktemp("sized"), random.Random(2)
    (work / "tree").mkdir()
    sizes = [*(dice.randrange(1, 30_000) for _ in range(60)), 700_001, 1 << 20]
    for number, size in enumerate(sizes):
        (work / f"tree/{number}").write_bytes(words(dice, size) if number % 9 else
                                              dice.randbytes(size))
    bootwarm("build", "-", "--root", work / "tree", "-o", work / "list",
             input="".join(f"/{number}\n" for number in range(len(sizes))))
    return work


@pytest.fixture
def simulate(bootwarm):
    return lambda *source: json.loads(bootwarm("simulate", "--json", *source).stdout)


@pytest.mark.parametrize("options", ["", "--chunksize=4096", *EROFS, "-zlzma", "squashfs -comp xz",
                                     "squashfs -comp lz4 -no-fragments", "squashfs -noD -noF"])
def test_a_list_of_everything_costs_what_the_image_holds(options, sized, simulate, tmp_path):
    image = pack(options, sized / "tree", tmp_path / "image")
    figures = simulate(sized / "list", "--image", image)
    assert figures["has_packed_sizes"] and figures["has_addresses"]
    assert not any("unpacked" in note for note in figures["notes"])
    for scenario in ("cold", "replayed", "contiguous"):
        assert 0.9 < figures[scenario]["bytes"] / image.stat().st_size < 1.01


def test_a_page_costs_its_whole_block(sized, simulate, bootwarm, tmp_path):
    bootwarm("build", "-", "--root", sized / "tree", "-o", tmp_path / "list",
             input="/61\t8192+4096\t20480+4096\n")
    image = pack("squashfs -noD -b 256k", sized / "tree", tmp_path / "image")
    one_folder_block = 4096
    assert simulate(tmp_path / "list", "--image", image)["replayed"]["bytes"] == (
        256 * 1024 + one_folder_block)


def test_unpacked_sizes_are_called_so(sized, simulate, bootwarm, tmp_path):
    alone = simulate(sized / "list")
    assert not alone["has_packed_sizes"] and "'simulate --image'" in " ".join(alone["notes"])
    tree = shutil.copytree(sized / "tree", tmp_path / "tree")
    write_at(tree / "61", 1 << 20, b"grown")
    changed = simulate(sized / "list", "--image", pack("-zlz4", tree, tmp_path / "image"))
    assert "Some files are not packed in the image" in " ".join(changed["notes"])


def documented_commands():
    """The walk-through's own, after the export of the order."""
    page = (SOURCE / "docs/fixed-images.md").read_text()
    section = page[page.index("mkfs.erofs 1.8"):page.index("### ext4")]
    return "".join(re.findall(r"^```sh\n(.*?)^```", section, re.MULTILINE | re.DOTALL))


def test_mkfs_erofs_puts_the_used_files_first(bootwarm, tmp_path):
    dice, tree = random.Random(1), tmp_path / "rootfs"
    used = [*ODD_NAMES, "/usr/lib/real", "/usr/z", "/usr/a", "/etc/second-name"]
    dice.shuffle(used)
    unnamed = ["/line\nbreak", "/ends in "]
    contents = {path: dice.randbytes(9000) for path in [*used, *unnamed, "/aaa", "/star"]}
    for path, content in contents.items():
        (tree / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        (tree / path[1:]).write_bytes(content)
    os.link(tree / "etc/second-name", tree / "a-first-name")
    (tree / "lib").symlink_to("usr/lib")
    (tree / "usr/lib").chmod(0o750)
    spelled = [path.replace("\\", "\\\\").replace("\n", "\\n").replace("\x1b", "\\x1b")
               .replace("in ", r"in\x20").replace("/usr/lib", "/lib")
               for path in [*used, *unnamed]]
    bootwarm("build", "-", "--root", tree, "-o", tmp_path / "list",
             input="".join(f"{path}\twhole\tat={at}\n" for at, path in enumerate(spelled)))
    said = bootwarm("export", tmp_path / "list", "--order", "-o", tmp_path / "boot.order").stderr
    assert said.count("cannot name") == len(unnamed)

    tool("sh", "-ec", f"PATH={erofs_tools()}:$PATH\n{documented_commands()}", cwd=tmp_path)
    for name, as_kept in (("plain.erofs", list), ("root.erofs", set)):
        packed, out = (tmp_path / name).read_bytes(), tmp_path / f"{name}.out"
        stored = sorted(contents, key=lambda path: packed.index(contents[path][:1000]))
        assert as_kept(stored[:len(used)]) == as_kept(used)
        tool(erofs_tools() / "fsck.erofs", f"--extract={out}", "--preserve-perms", tmp_path / name)
        tool("diff", "--recursive", "--no-dereference", tree, out)
        assert (out / "usr/lib").stat().st_mode & 0o777 == 0o750
