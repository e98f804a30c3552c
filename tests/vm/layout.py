"""Where a guest's root lies on its disk: all of it, or one of an installer's partitions."""

import os
import tempfile

from .host import run
from .measures import DISK_BYTES, FILE_SYSTEM_BYTES

MIB = 2**20
UUID = "b0070000-0000-4000-8000-000000000001"
MKFS_OPTIONS = ("-q", "-t", "ext4", "-b", "4096", "-U", UUID,
                "-E", f"hash_seed={UUID},assume_storage_prezeroed=1")
ROOT_OFFSET = 512 * MIB
SWAP_OFFSET = FILE_SYSTEM_BYTES - 1024 * MIB
PARTITIONS = f"""label: gpt
start=1MiB, size={ROOT_OFFSET // MIB - 1}MiB, type=uefi
start={ROOT_OFFSET // MIB}MiB, size={(SWAP_OFFSET - ROOT_OFFSET) // MIB}MiB, type=linux
start={SWAP_OFFSET // MIB}MiB, size={(FILE_SYSTEM_BYTES - SWAP_OFFSET) // MIB}MiB, type=swap
"""
PARTITIONED_FSTAB = "/dev/sda2 / ext4 errors=remount-ro 0 1\n/dev/sda3 none swap sw 0 0\n"


def root_offset(recipe):
    return ROOT_OFFSET if recipe.partitioned else 0


def root_option(recipe):
    return "root=/dev/sda2" if recipe.partitioned else "root=/dev/sda"


def root_path(recipe, disk):
    """The root file system, as the programs of e2fsprogs name it."""
    return f"{disk}?offset={ROOT_OFFSET}" if recipe.partitioned else disk


def write_swap(disk):
    with tempfile.NamedTemporaryFile() as swap, open(disk, "r+b") as target:
        swap.truncate(FILE_SYSTEM_BYTES - SWAP_OFFSET)
        run("mkswap", swap.name)
        target.seek(SWAP_OFFSET)
        target.write(swap.read(4096))


def make_disk(recipe, disk):
    """A new disk, with an empty root."""
    disk.touch()
    os.truncate(disk, DISK_BYTES)
    if not recipe.partitioned:
        run("mke2fs", *MKFS_OPTIONS, disk, f"{FILE_SYSTEM_BYTES // 1024}k")
        return
    run("sfdisk", disk, input=PARTITIONS.encode())
    write_swap(disk)
    run("mke2fs", "-F", *MKFS_OPTIONS[:-1], f"{MKFS_OPTIONS[-1]},offset={ROOT_OFFSET}", disk,
        f"{(SWAP_OFFSET - ROOT_OFFSET) // 1024}k")
