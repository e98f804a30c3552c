"""The verbs of a pipeline at a desktop's size and at ten times that, by instructions executed."""
import json
import re
import subprocess

import pytest

from bench.trees import FILE_COUNTS, FILES_IN_FOLDER
from vm.host import build_dir, copy_disk, run, tool

# Sorting takes n log n, which is 12.7 times as much.
MAX_FACTOR = 13


def paths_of(n_files, release):
    """A fifth each: libraries in one folder, their links, Python, modules and other files."""
    for number in range(n_files // 5):
        name = "".join(chr(ord("a") + int(digit)) for digit in str(number))
        yield f"/usr/lib/lib{name}.so.1.{release}"
        yield f"/usr/lib/lib{name}.so.1"
        yield f"/usr/lib/python3.{release}/{name[:-2]}_/{name}.cpython-3{release}.pyc"
        yield f"/usr/lib/modules/6.{release}/{name[:-2]}_/{name}.ko"
        yield f"/usr/share/{name}.{release if number % 2 else 'data'}"


def recording_of(n_files, release):
    return "".join(f"{path}\tlookup\n" if path.endswith(".so.1") else
                   f"{path}\t0+4096\tsize={4000 + release}\tat={number * 7919 % 60000}\n"
                   for number, path in enumerate(paths_of(n_files, release)))


def write_release(work, n_files):
    for path in paths_of(n_files, 12):
        file = work / f"tree{path}"
        file.parent.mkdir(parents=True, exist_ok=True)
        if path.endswith(".so.1"):
            file.symlink_to(f"{file.name}.12")
        else:
            with open(file, "wb") as sparse:
                sparse.truncate(9000)
    (work / "old").write_text(recording_of(n_files, 11))
    (work / "new").write_text(recording_of(n_files, 12))
    (work / "patterns").write_text("/usr/**/*.ko\tglob\n" + "".join(
        f"{path}.*\tglob\n" for path in paths_of(n_files, 12) if path.endswith(".so.1")))


def count_instructions(work, *args):
    done = subprocess.run([tool("valgrind"), "--tool=cachegrind", "--cache-sim=no",
                           "--cachegrind-out-file=/dev/null", build_dir() / "full/bootwarm", *args],
                          cwd=work, capture_output=True, text=True, check=True)
    return int(re.search(r"I\s+refs:\s+([\d,]+)", done.stderr)[1].replace(",", "")), done.stdout


def check_is_linear(works, command):
    """Returns what the command printed for each number of files."""
    counts, outputs = zip(*(count_instructions(work, *command.split()) for work in works.values()))
    print(f"{command}: {counts[0]:,} and {counts[1]:,} instructions, {counts[1] / counts[0]:.1f}x")
    assert counts[1] <= MAX_FACTOR * counts[0]
    return dict(zip(works, outputs))


def make_works(tmp_path_factory, write):
    works = {n_files: tmp_path_factory.mktemp("scale") for n_files in FILE_COUNTS.values()}
    for n_files, work in works.items():
        write(work, n_files)
    return works


def build(work, *args):
    run(build_dir() / "bootwarm", "build", *args, cwd=work)


def write_releases(work, n_files):
    write_release(work, n_files)
    for name in ("old", "patterns"):
        build(work, name, "--root", "tree", "-o", f"{name}.list")


def write_images(work, n_files):
    """`bare` and `ext4` hold only /usr. All but `bare` hold their list."""
    paths = [f"/usr/lib/{number // FILES_IN_FOLDER}/{number}" for number in range(n_files)]
    for path in paths:
        (work / f"tree{path}").parent.mkdir(parents=True, exist_ok=True)
        (work / f"tree{path}").write_text(path)
    (work / "profile").write_text("".join(f"{path}\tat={number * 7919 % 60000}\n"
                                          for number, path in enumerate(paths)))
    run("mke2fs", "-t", "ext4", "-b", 1024, "-N", 2 * n_files, "-d", work / "tree/usr",
        work / "bare", f"{n_files * 4}k")
    copy_disk(work / "bare", work / "ext4")
    build(work, "profile", "--image", "ext4", "--usr", "--embed", "-o", "list")
    (work / "tree/usr/lib/bootwarm").mkdir()
    build(work, "profile", "--root", "tree", "-o", "tree/usr/lib/bootwarm/boot.list")
    run("mkfs.erofs", "-zlz4", work / "erofs", work / "tree")
    run("mksquashfs", work / "tree", work / "squashfs", "-no-duplicates")


@pytest.fixture(scope="module")
def releases(tmp_path_factory):
    return make_works(tmp_path_factory, write_releases)


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    return make_works(tmp_path_factory, write_images)


@pytest.mark.parametrize("command, key, share", [
    ("build old --root tree -o list --min-fit 80", "followed", 0.6),
    ("build patterns --root tree -o list", "files", 0.4),
    ("diff old new --max-growth 1G", "changed", 0.6),
    ("diff patterns.list old.list", "added", 0.3),
    ("diff old old.list", "changed", 0.7),
])
def test_renames_patterns_and_gates_are_linear(releases, command, key, share):
    for n_files, output in check_is_linear(releases, f"{command} --json").items():
        found = json.loads(output)[key]
        assert (found if key == "files" else len(found)) == round(share * n_files)


@pytest.mark.parametrize("command", [
    "build profile --image bare --usr --embed -o list",
    "show --image ext4 --usr",
    "export --image ext4 --usr --order",
    "verify --image erofs",
    "simulate --image erofs",
    "simulate --image squashfs",
])
def test_the_verbs_on_an_images_own_list_are_linear(images, command):
    assert all(check_is_linear(images, command).values())
