"""`build` from images of 5,000 and 50,000 files, and its refusals. No guest is needed."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from vm.host import build_dir, copy_disk, progress, run, tool

from .runner import program_digest
from .store import BenchError
from .trees import FILE_COUNTS, write_ext4, write_tree

FORMATS = ("ext4", "erofs", "squashfs")
REPEATS = 9
REFUSAL_REPEATS = 3
MAX_FILES, MAX_EXTENTS, MAX_BYTES = 1_000_000, 4_000_000, 256 << 20


def write_images(n_files, work):
    """Leaves `profile` and an image named for each format. Returns the path that is used last."""
    uses = write_tree(n_files, work)
    write_ext4(n_files, work, work / "ext4")
    run("mkfs.erofs", "-zlz4", work / "erofs", work / "tree")
    run("mksquashfs", work / "tree", work / "squashfs", "-no-duplicates")
    shutil.rmtree(work / "tree")
    return max(uses, key=uses.get)


def timed_build(profile, option, source):
    """The finished process, and its figures."""
    usage, output = profile.with_name("usage"), profile.with_name("list")
    start = time.monotonic()
    done = subprocess.run([tool("time"), "--quiet", "--format=%M", f"--output={usage}",
                           build_dir() / "bootwarm", "build", "--json", profile, option, source,
                           "-o", output], capture_output=True, text=True)
    return done, {"seconds": time.monotonic() - start, "peak_kib": int(usage.read_text())}


def build_list(work, kind, n_files):
    done, figures = timed_build(work / "profile", "--image", work / kind)
    if done.returncode != 0 or json.loads(done.stdout)["files"] != n_files:
        raise BenchError(f"the list from {kind} lacks some of its {n_files} files:\n{done.stderr}")
    return figures


def refuse(cause, *arguments):
    done, figures = timed_build(*arguments)
    if done.returncode != 1 or cause not in done.stderr:
        raise BenchError(f"a build was not refused with {cause!r}:\n{done.stderr}")
    return figures


def spoil(kind, image, last_path):
    """Damages the image at a place that is reached only after other files were mapped."""
    if kind == "ext4":
        run("debugfs", "-w", "-R", f"clri {last_path}", image)
        return
    contents = bytearray(image.read_bytes())
    if kind == "erofs":
        contents[contents.index(Path(last_path).name.encode())] = ord("/")
    else:
        inodes, directories = (int.from_bytes(contents[at:at + 8], "little") for at in (64, 72))
        middle = (inodes + directories) // 2
        contents[middle:middle + 64] = bytes(64)
    image.write_bytes(contents)


def damaged_images(work, last_path):
    """Yields a name, the cause to expect and the inputs, which last until the next."""
    image = work / "damaged"
    for kind in FORMATS:
        copy_disk(work / kind, image)
        spoil(kind, image, last_path)
        yield f"{kind}, damaged inside", "is damaged", work / "profile", "--image", image
        os.truncate(image, image.stat().st_size // 2)
        yield f"{kind}, cut short", "cut short", work / "profile", "--image", image


def oversized_profiles(work):
    """As damaged_images(). Each is just past its limit, so it is refused only at the end."""
    profile, tree = work / "oversized", work / "sparse"
    inputs = profile, "--root", tree
    tree.mkdir()
    for name in ("a", "b"):
        with open(tree / name, "wb") as file:
            file.truncate(8192 * MAX_EXTENTS)
    ranges = "/a\t" + ",".join(f"{8192 * number}+4096" for number in range(MAX_EXTENTS))

    profile.write_text("".join(f"/usr/lib/file-{number}\n" for number in range(MAX_FILES + 1)))
    yield "too many files", f"limit of {MAX_FILES} files", *inputs
    profile.write_text(f"{ranges}\n/b\t0+4096\n")
    yield "too many ranges", f"limit of {MAX_EXTENTS} ranges", *inputs
    profile.write_text(f"{ranges}\n/b\n")
    yield "too many extents", f"{MAX_EXTENTS} extents", *inputs
    os.truncate(profile, MAX_BYTES + 1)
    yield "too many bytes", "limit for a profile", *inputs


def time_refusals(cases):
    return {name: [refuse(*case) for _ in range(REFUSAL_REPEATS)] for name, *case in cases}


def time_builds(works):
    """Sizes and formats take turns. The first round only warms the cache."""
    images = {kind: {name: {"files": n_files, "runs": []} for name, n_files in FILE_COUNTS.items()}
              for kind in FORMATS}
    for number in range(1 + REPEATS):
        for kind, sizes in images.items():
            for name, size in sizes.items():
                figures = build_list(works[name], kind, size["files"])
                size["runs"] += [figures] if number else []
    return images


def measure_build(store, discard_stale):
    conditions = {"program": program_digest()}
    store.settle_stale(["build"], conditions, discard_stale)
    if store.read("build"):
        return
    progress("Measuring build on 5,000 and 50,000 files")
    with store.saving("build", conditions) as (_, summary), tempfile.TemporaryDirectory() as folder:
        works = {name: Path(folder, name) for name in FILE_COUNTS}
        last_paths = {name: write_images(FILE_COUNTS[name], work) for name, work in works.items()}
        # Keeps the images' writeback out of the timing.
        run("sync", *(work / kind for work in works.values() for kind in FORMATS))
        summary["images"] = time_builds(works)
        summary["damaged"] = time_refusals(damaged_images(works["usual"], last_paths["usual"]))
        summary["oversized"] = time_refusals(oversized_profiles(works["usual"]))
