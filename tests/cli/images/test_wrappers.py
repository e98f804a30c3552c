"""Images as they are shipped: each form is named, and the command that is given converts it."""
import re
import struct

import pytest

from ext_images import Image, tool


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    work = tmp_path_factory.mktemp("wrapped")
    (work / "tree").mkdir()
    (work / "tree/program").write_bytes(b"x" * 9000)
    return Image.make(work / "image", work / "tree", size="1M").path


@pytest.fixture
def build(bootwarm, tmp_path):
    return lambda *source, status=0: bootwarm("build", "-", "-o", "list", *source, status=status,
                                              input="/program\n", cwd=tmp_path)


@pytest.mark.parametrize("command, form, result", [
    ("gzip -c {image}", "compressed with gzip", "--image=RAW"),
    ("xz -c {image}", "compressed with xz", "--image=RAW"),
    ("zstd -c {image}", "compressed with zstd", "--image=RAW"),
    ("pzstd -c {image}", "compressed with zstd", "--image=RAW"),
    ("tar -C {tree} -c .", "a tar archive", "--root=DIR"),
    ("tar -C {tree} --format=pax -c program", "a tar archive", "--root=DIR"),
    ("echo program | cpio -D {tree} -o -H newc", "a cpio archive", "--root=DIR"),
])
def test_the_command_that_is_given_makes_it_readable(command, form, result, image, build, tmp_path):
    (tmp_path / "DIR").mkdir()
    tool("sh", "-c", command.format(image=image, tree=image.parent / "tree") + " >IMAGE",
         cwd=tmp_path)
    refusal = build("--image=IMAGE", status=1).stderr
    assert f"it is {form}, not a raw image" in refusal and "damaged" not in refusal
    tool("sh", "-c", re.search("'(.*)'", refusal)[1], cwd=tmp_path)
    assert "1 file" in build(result).stdout


@pytest.mark.parametrize("header, form, command", [
    (struct.pack("<IHHHHI", 0xed26ff3a, 1, 0, 28, 12, 4096), "an Android sparse", "simg2img"),
    (struct.pack(">4sI", b"QFI\xfb", 3), "a qcow2", "qemu-img convert -f qcow2 -O raw"),
])
@pytest.mark.parametrize("verb", [["build", "-", "-olist"], ["show"], ["predict", "sh"]])
def test_a_container_is_named_by_every_verb(header, form, command, verb, image, bootwarm, tmp_path):
    (tmp_path / "IMAGE").write_bytes(header + image.read_bytes())
    refusal = bootwarm(*verb, "--image=IMAGE", input="/program\n", cwd=tmp_path, status=1).stderr
    assert f"it is {form} image" in refusal and f"'{command} IMAGE RAW'" in refusal


def test_a_boot_sector_that_begins_like_one_does_no_harm(image, build, tmp_path):
    (tmp_path / "IMAGE").write_bytes(b"QFI\xfb" + image.read_bytes()[4:])
    assert "1 file" in build("--image=IMAGE").stdout
