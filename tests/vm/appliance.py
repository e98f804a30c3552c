"""The appliance guest's files as a source tree, and partitioned disks to put them on."""

import contextlib
import inspect
import os
import random
import tempfile
from pathlib import Path

from .guest import Guest
from .host import FILES, cached, remove_tree, run, run_as_root, tree_contents
from .images import write_overlay
from .measures import DISK_BYTES
from .product import staged_product
from .recipes import BASE_PACKAGES, KERNEL_PACKAGE, UNREPEATABLE_UNITS, Recipe
from .rootfs import root_tree

# This guest can run from a read-only root, and has the tools for every storage stack.
APPLIANCE = Recipe(
    name="appliance",
    packages=BASE_PACKAGES + (
        KERNEL_PACKAGE, "openssh-server", "nginx", "python3",
        "btrfs-progs", "cryptsetup-bin", "f2fs-tools", "lvm2", "systemd-cryptsetup", "xfsprogs",
    ),
    overlays=("common", "appliance"),
    masked=UNREPEATABLE_UNITS + ("e2scrub_reap.service", "lvm2-monitor.service"),
    drivers=("xfs", "btrfs", "f2fs", "crc32_generic", "erofs", "squashfs", "overlay", "dm-crypt",
             "dm-verity", "xts", "ecb"),
)

DATA_FOLDERS = ("var/lib/application", "home/application")
MIB = 2**20
# The root is never the first partition, so that a missing partition offset fails a test.
FIRST_PARTITION = (1, 63)


def write_application_data(overlay):
    """Files that the boot reads, between others that it does not. Half of each compresses."""
    generator = random.Random(5)
    for folder in DATA_FOLDERS:
        for number in range(120):
            path = overlay / folder / f"{number % 6}/{('used', 'spare')[number // 6 % 2]}-{number}"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(generator.randbytes(generator.randrange(4096, 65536)).hex().encode())


def lay_over(tree, overlay):
    """Replaces files instead of writing into them, since they are hard links into the cache."""
    run_as_root("cp", "--recursive", "--remove-destination", f"{overlay}/.", tree)


def tree_inputs():
    return [root_tree(APPLIANCE), APPLIANCE.masked, inspect.getsource(write_application_data),
            *(tree_contents(FILES / name) for name in APPLIANCE.overlays)]


@contextlib.contextmanager
def source_tree(product):
    """A folder with the whole root; with product, bootwarm is installed and enabled in it."""
    cache = root_tree(APPLIANCE).parents[1]
    with tempfile.TemporaryDirectory(suffix=".partial", dir=cache) as work:
        tree, overlay = Path(work, "root"), Path(work, "overlay")
        try:
            run_as_root("cp", "--archive", "--link", root_tree(APPLIANCE), tree)
            run_as_root("find", tree / "boot", "-mindepth", "1", "-delete")
            write_overlay(APPLIANCE, overlay)
            write_application_data(overlay)
            lay_over(tree, overlay)
            if product:
                lay_over(tree, staged_product(APPLIANCE))
            yield tree
        finally:
            remove_tree(tree)


def write_ext4(tree, image, size="1G", options=()):
    image.touch()
    run_as_root("mke2fs", "-q", "-F", "-t", "ext4", "-b", "4096", *options, "-d", tree, image, size)


def source_image():
    """The tree without bootwarm, as a cached ext4 image."""
    def build(folder):
        with source_tree(product=False) as tree:
            write_ext4(tree, folder / "disk")

    return cached("appliance-source", tree_inputs(), build) / "disk"


def write_partitioned_disk(disk, sizes_mib):
    """A GPT disk with these partitions from the second on. Returns where each begins, in bytes."""
    spans, start = [FIRST_PARTITION], sum(FIRST_PARTITION)
    for size in sizes_mib:
        spans.append((start, size))
        start += size
    disk.write_bytes(b"")
    os.truncate(disk, DISK_BYTES)
    table = "".join(f"start={start}MiB, size={size}MiB\n" for start, size in spans)
    run("sfdisk", "--quiet", "--label=gpt", disk, input=table.encode())
    return [start * MIB for start, _ in spans[1:]]


class Appliance(Guest):
    """A guest on a copy of the disk, with what its storage needs of the initramfs."""

    def __init__(self, disk, options, modules=(), files=None):
        super().__init__(APPLIANCE, disk=disk)
        self.options = options
        self.modules = modules
        self.files = files or {}

    def boot(self, options="", initramfs="systemd", initramfs_files=None, cpus=1, **settings):
        return super().boot(options=f"{self.options} {options}", cpus=cpus,
                            initramfs="+".join([initramfs, *self.modules]),
                            initramfs_files={**self.files, **(initramfs_files or {})}, **settings)
