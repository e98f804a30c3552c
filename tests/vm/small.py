"""A guest that boots in seconds, for tests that need hundreds of boots: a shell and some files."""

import functools
import lzma
import random
import re
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

from .ext4 import Image
from .host import FILES, build_dir, run
from .initramfs import archive
from .launcher import Hardware, Machine
from .measures import parse_disk_log, parse_kept_writes
from .recipes import SERVER, STOCK
from .rootfs import kernel_image, kernel_release, root_tree

LIBRARIES = "usr/lib/x86_64-linux-gnu"
SHELL = ("usr/bin/dash", f"{LIBRARIES}/libc.so.6", f"{LIBRARIES}/ld-linux-x86-64.so.2")
LINKS = {"bin": "usr/bin", "sbin": "usr/bin", "lib": "usr/lib", "lib64": LIBRARIES,
         "usr/bin/sh": "dash"}
DRIVERS = ("virtio_scsi", "sd_mod", "crc32c_generic", "ext4")
STATE = "/var/lib/bootwarm"
KIB = 1024
BOOT_SECONDS = 300
# Version 2, effective, with CAP_NET_RAW permitted.
CAPABILITY = r"\001\000\000\002\000\040" + r"\000" * 14


def write_tree(tree):
    """Returns the profile. Between the listed files lie others, so that those are scattered."""
    dice, ranges = random.Random(1), {}
    for folder in ("proc", "run", "etc", "home/user", LIBRARIES, "usr/bin", STATE[1:]):
        (tree / folder).mkdir(parents=True)
    for path in SHELL:
        shutil.copy(root_tree(SERVER) / path, tree / path)
        ranges[path] = ["whole"]
    shutil.copy(FILES / "small-init", tree / "usr/bin/init")
    for path, target in LINKS.items():
        (tree / path).symlink_to(target)
    for number in range(560):
        path = f"usr/share/{number % 20}/{number}"
        (tree / path).parent.mkdir(parents=True, exist_ok=True)
        (tree / path).write_bytes(dice.randbytes(dice.randrange(1, 12 * KIB)))
        (tree / f"{path}-unused").write_bytes(dice.randbytes(5 * KIB))
        ranges[path] = ["whole"]
    for path in ("etc/written", "home/user/notes", "usr/bin/users", "usr/bin/immutable",
                 "usr/bin/setuid", "usr/bin/capable"):
        (tree / path).write_bytes(dice.randbytes(50_000))
        ranges[path] = ["whole", *(["written"] if path == "etc/written" else [])]
    # Used in so many places that the leaves of its extent tree fill and split.
    (tree / "usr/lib/large").write_bytes(dice.randbytes(8192 * KIB + 5))
    ranges["usr/lib/large"] = [f"{at * KIB}+{4 * KIB}" for at in range(0, 8192, 32)]
    with open(tree / "usr/lib/sparse", "wb") as sparse:
        for at in (0, 40, 200):
            sparse.seek(at * KIB)
            sparse.write(dice.randbytes(6 * KIB))
    ranges["usr/lib/sparse"] = ["whole"]
    paths = dice.sample(sorted(ranges), len(ranges))
    return "".join("\t".join([f"/{path}", *ranges[path]]) + "\n" for path in paths)


def write_disk(disk, features=()):
    """A root whose next boot gathers."""
    with tempfile.TemporaryDirectory() as work:
        tree, listed = Path(work, "tree"), Path(work, "list")
        profile = write_tree(tree)
        run("mke2fs", "-qF", "-t", "ext4", "-b", "4096", "-E", "assume_storage_prezeroed=1",
            *features, "-d", tree, disk, "256M")
        requests = [f"sif {line.split()[0]} uid 0" for line in profile.splitlines()] + [
            "sif /usr/bin/users uid 1000", "sif /usr/bin/immutable flags 0x80010",
            "sif /usr/bin/setuid mode 0106755", "sif /usr/bin/setuid gid 42",
            f'ea_set /usr/bin/capable security.capability "{CAPABILITY}"']
        run("debugfs", "-w", "-f", "-", disk, input="\n".join(requests).encode())
        run(build_dir() / "bootwarm", "build", "-", "--image", disk, "-o", listed,
            input=profile.encode())
        Image(disk).put(f"{STATE}/boot.list", listed.read_bytes(), 0o600)
        Image(disk).put(f"{STATE}/gather-next-boot", b"", 0o644)


def unpacked_modules(kernel):
    """In the order to load them in. The guest would take seconds to unpack them."""
    folder = root_tree(SERVER) / "usr/lib/modules" / kernel_release(SERVER, kernel)
    paths = []
    for line in (folder / "modules.dep").read_text().splitlines():
        module, *needed = line.replace(":", "").split()
        if Path(module).name.partition(".")[0] in DRIVERS:
            paths += [*reversed(needed), module]
    return [lzma.decompress((folder / path).read_bytes()) for path in dict.fromkeys(paths)]


@functools.cache
def initramfs(kernel):
    with tempfile.TemporaryDirectory() as work:
        start = Path(work, "start")
        run("cc", "-D_GNU_SOURCE", "-static", "-s", "-o", start,
            Path(__file__).with_name("small_start.c"))
        return archive({"/init": start, "/bootwarm-replay": build_dir() / "bootwarm-replay",
                        **{f"/modules/{number:02}": module
                           for number, module in enumerate(unpacked_modules(kernel))}})


class SmallBoot(NamedTuple):
    console: str
    requests: list
    writes: list  # with keep_writes: (offset, bytes), and no bytes for a flush

    @property
    def status(self):
        """The replayer's status file, as it was at the root switch."""
        return dict(re.findall(r"^(\w+)=(.*)$", self.console, re.MULTILINE))


def boot(disk, kernel=STOCK, options="", until="guest: up", model="instant", **hardware):
    """Cuts the power once the console shows `until`. hardware holds fields of Hardware."""
    with tempfile.TemporaryDirectory(prefix="bootwarm-small-") as work:
        folder = Path(work)
        (folder / "initramfs").write_bytes(initramfs(kernel))
        (folder / "writes").touch()
        machine = Machine(folder, Hardware(disk, model, memory_mb=256, cpus=1, **hardware),
                          kernel_image(SERVER, kernel), folder / "initramfs", options, BOOT_SECONDS)
        try:
            machine.wait_console(until)
        finally:
            machine.close()
        return SmallBoot(machine.console, parse_disk_log((folder / "disk.log").read_text()),
                         parse_kept_writes(folder / "writes"))
