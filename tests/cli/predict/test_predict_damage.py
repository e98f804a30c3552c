"""The predict verb on damaged or missing programs, libraries, caches and images."""
import os
import random
import re
import resource
from pathlib import Path

import pytest

from elf_samples import cached_copy, made_up_elf, pack, parse, put
from ext_images import tool, write_at


def mutated(data, chance, places):
    data = bytearray(data)
    for _ in range(chance.randint(1, 6)):
        at = chance.randrange(*chance.choice(places))
        new = chance.choice([chance.randbytes(1), chance.randbytes(2), bytes(4), b"\xff" * 8])
        data[at:at + len(new)] = new
    return bytes(data[:chance.randrange(len(data))] if chance.random() < 0.05 else data)


def test_survives_damaged_caches(bootwarm, system, tmp_path):
    root, chance = cached_copy(system, tmp_path, "compat"), random.Random(1)
    cache = (root / "etc/ld.so.cache").read_bytes()
    for _ in range(30):
        put(root, {"etc/ld.so.cache": mutated(cache, chance, [(12, 16), (0, len(cache))])})
        assert "/usr/bin/program" in parse(bootwarm("predict", "--root", root, "program").stdout)


def test_survives_damaged_elf_files(bootwarm, tmp_path):
    chance, real = random.Random(2), Path("/bin/true").read_bytes()
    dynamic = int(re.search(r"DYNAMIC +(\w+)", tool("readelf", "-lW", "/bin/true"))[1], 16)
    foreign = made_up_elf("a", runpath="$ORIGIN", loader="/a", bits=32, order=">")
    samples = [(real, [(0, 64), (64, 800), (dynamic, dynamic + 480)]),
               (foreign, [(0, 160), (512, len(foreign))])]
    files = {f"/lib/{number % 3}/{number}": mutated(data, chance, places)
             for number, (data, places) in enumerate(samples * 750)}
    put(tmp_path, {**files, "user": made_up_elf(*files)})

    result = bootwarm("predict", "--root", tmp_path, *files, status=1)
    refused, ranges = re.findall(r"cannot predict (\S+): ", result.stderr), parse(result.stdout)
    assert len(refused) > 100 and len(ranges) > 100
    assert sorted([*refused, *ranges]) == sorted(files)
    assert all(sum(ranges[path][-1]) <= len(files[path]) for path in ranges)

    def few_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))
    plain, cramped = (bootwarm("predict", "--root", tmp_path, "/user", preexec_fn=limit)
                      for limit in (None, few_descriptors))
    assert len(parse(plain.stdout)) > 100 and plain.stdout == cramped.stdout


@pytest.mark.parametrize("kind", ["ext2 -b1024", "squashfs -noI -noD -noF -b 4096",
                                  "erofs -Enosbcrc"])
def test_survives_damaged_images(bootwarm, tmp_path, kind):
    tree = put(tmp_path / "tree", {"tool": made_up_elf("x" * 20000, "a"), "lib/a": made_up_elf()})
    image, chance = pack(kind, tree, tmp_path / "image"), random.Random(3)
    data = image.read_bytes()
    places = [run.span() for run in re.finditer(rb"[^\0x\xff]{1,8}", data[:1 << 20])]
    statuses = set()
    for _ in range(15):
        write_at(image, 0, mutated(data[:1 << 20], chance, places))
        statuses.add(bootwarm("predict", "--image", image, "/tool", status=(0, 1)).returncode)
        write_at(image, 0, data[:1 << 20])
    assert 0 in statuses


def test_endless_search_is_cut_short(bootwarm, tmp_path):
    put(tmp_path, {"tool": made_up_elf(*map(str, range(4000)), runpath=":" * 60000)})
    assert "Too many libraries" in bootwarm("predict", "--root", tmp_path, "/tool", status=1).stderr


@pytest.mark.parametrize("name, cause", [
    ("none", "Not found in PATH"), ("/none", "No such file"), ("/lib", "Is a directory"),
    ("/fifo", "Not a regular file"), ("/empty", "Not an ELF file"), ("/text", "Not an ELF file"),
    ("/short", "The file is cut short"), ("/host", "No such file"), ("/loop", "Too many levels"),
])
def test_bad_program_fails_and_spares_the_others(bootwarm, tmp_path, name, cause):
    put(tmp_path, {"lib/good": made_up_elf(), "empty": "", "text": "words", "loop": Path("loop"),
                   "short": made_up_elf()[:-1], "host": Path("/bin/sh")})
    os.mkfifo(tmp_path / "fifo")
    result = bootwarm("predict", "--root", tmp_path, name, "/lib/good", status=1)
    assert f"cannot predict {name}: {cause}" in result.stderr
    assert set(parse(result.stdout)) == {"/lib/good"}


def test_bad_libraries_cost_a_warning_each(bootwarm, tmp_path):
    put(tmp_path, {"tool": made_up_elf("short", "fifo", "none", "good"), "lib/good": made_up_elf(),
                   "lib/short": made_up_elf()[:100]})
    os.mkfifo(tmp_path / "lib/fifo")
    result = bootwarm("predict", "--root", tmp_path, "/tool")
    assert re.findall(r"warning: skipped (\S+), which /tool needs", result.stderr) == [
        "/lib/short", "fifo", "none"]
    assert set(parse(result.stdout)) == {"/tool", "/lib/good"}
