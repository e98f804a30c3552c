"""A tiny guest's root, whose data lies on both sides of 4 GiB in its files and on the disk.

Every page of data holds its path and number, so the disk alone tells a test what was read.
"""

import json
import re
from pathlib import Path

from .arm import PAGE_BYTES, empty_disk, guest_script, unpacked
from .host import build_dir, run

PAGES_IN_4_GIB = (4 << 30) // PAGE_BYTES
# For each file, (first page, count). The gaps are wider than those that a replay reads across.
WRITTEN = {
    "/data/near": [(0, 256)],
    "/data/sparse": [(0, 128), (PAGES_IN_4_GIB - 64, 1024)],
    "/data/far": [(0, 256)],
    "/data/unlisted": [(0, 16)],
}
LISTED = {
    "/data/near": [(0, 3), (100, 40)],
    # Across the 4 GiB line, and then a run that takes several requests.
    "/data/sparse": [(5, 2), (PAGES_IN_4_GIB - 4, 12), (PAGES_IN_4_GIB + 300, 600)],
    "/data/far": [(17, 1), (200, 56)],
}
STAMP = re.compile(rb"(/data/\w+) page (\d+)\n")
# The other files that the boot needs.
SYSTEM_PROFILE = "/sbin/init\n/bin/busybox\n/etc/uses\n/dev\n/proc\n/run\n/sys\n"


def pages_of(runs_by_path):
    return [(path, page) for path, runs in runs_by_path.items()
            for first, count in runs for page in range(first, first + count)]


def page_contents(path, page):
    return f"{path} page {page}\n".encode().ljust(PAGE_BYTES, b".")


def listed_runs():
    return [(path, first, count) for path, runs in LISTED.items() for first, count in runs]


class Root:
    """The disk, with a list in it that the host's own bootwarm has built."""

    def __init__(self, folder, name):
        self.disk = empty_disk(folder / "disk")
        run("mke2fs", "-q", "-t", "ext4", "-b", PAGE_BYTES, "-O", "^has_journal", self.disk, "8G")
        self._fill(folder, name)
        profile = folder / "profile"
        profile.write_text(SYSTEM_PROFILE + "".join(
            f"{path}\t{first * PAGE_BYTES}+{count * PAGE_BYTES}\n"
            for path, first, count in listed_runs()))
        bootwarm = build_dir() / "bootwarm"
        run(bootwarm, "build", profile, "--image", self.disk, "--embed", "-o", folder / "list")
        shown = run(bootwarm, "show", "--json", folder / "list").stdout
        self.extents = json.loads(shown)["extents"]

    def _fill(self, folder, name):
        for path, runs in WRITTEN.items():
            with open(folder / Path(path).name, "wb") as file:
                for _, page in pages_of({path: runs}):
                    file.seek(page * PAGE_BYTES)
                    file.write(page_contents(path, page))
        (folder / "uses").write_text("".join("%s %d %d\n" % use for use in listed_runs()))
        (folder / "init").write_text(guest_script("init"))
        (folder / "init").chmod(0o755)
        (folder / "busybox").symlink_to(unpacked(name) / "root/usr/bin/busybox")
        folders = "\n".join(f"mkdir {top}" for top in "bin data dev etc proc run sbin sys".split())
        # The filler takes the first 4 GiB with no byte written, and pushes what follows past it.
        commands = f"""
            write near near
            write /dev/null filler
            fallocate filler 0 {PAGES_IN_4_GIB}
            {folders}
            ln near data/near
            unlink near
            write sparse data/sparse
            write far data/far
            write unlisted data/unlisted
            write uses etc/uses
            write init sbin/init
            write busybox bin/busybox
        """
        run("debugfs", "-w", "-f", "-", self.disk, input=commands.encode(), cwd=folder)

    def debugfs(self, command):
        return run("debugfs", "-R", command, self.disk).stdout.decode()

    def blocks(self, path):
        return {int(block) for block in self.debugfs(f"blocks {path}").split()}

    def inode(self, path):
        return int(self.debugfs(f"stat {path}").split()[1])

    def address(self, path, page):
        return int(self.debugfs(f"bmap {path} {page}")) * PAGE_BYTES

    def pages_in(self, blocks):
        """The (path, page) that each of the blocks holds, if it holds data."""
        with open(self.disk, "rb") as disk:
            for block in blocks:
                disk.seek(block * PAGE_BYTES)
                if stamp := STAMP.match(disk.read(PAGE_BYTES)):
                    yield stamp[1].decode(), int(stamp[2])
