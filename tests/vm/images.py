"""A recipe's disk: made on the host, filled by the guest's own kernel, and booted once."""

import os
import shutil
import tempfile
from pathlib import Path

from .boot import Boot
from .host import FILES, cached, progress, run, run_as_root, tree_contents
from .initramfs import write_initramfs
from .launcher import Hardware, Machine
from .measures import DISK_BYTES, FILE_SYSTEM_BYTES
from .recipes import STOCK
from .rootfs import kernel_image, root_tree

SETUP_SECONDS = 1200
UUID = "b0070000-0000-4000-8000-000000000001"
MKFS_OPTIONS = ("-q", "-t", "ext4", "-b", "4096", "-U", UUID,
                "-E", f"hash_seed={UUID},assume_storage_prezeroed=1")


def write_overlay(recipe, overlay):
    for name in recipe.overlays:
        shutil.copytree(FILES / name, overlay, symlinks=True, dirs_exist_ok=True)
    units = overlay / "etc/systemd/system"
    (units / "multi-user.target.wants").mkdir(exist_ok=True)
    (units / "multi-user.target.wants/guest-ready.service").symlink_to("../guest-ready.service")
    for unit in recipe.masked:
        (units / unit).symlink_to("/dev/null")


def write_archive(recipe, work):
    archive = work / "root.tar"
    write_overlay(recipe, work / "overlay")
    run_as_root("tar", "--create", "--sort=name", "--numeric-owner", f"--file={archive}",
                f"--directory={root_tree(recipe)}", ".")
    run_as_root("chown", os.getuid(), archive)
    run("tar", "--append", "--sort=name", "--owner=0", "--group=0", "--mode=go=u-w",
        f"--file={archive}", f"--directory={work / 'overlay'}", *os.listdir(work / "overlay"))
    # The guest reads whole records of 1 MiB.
    os.truncate(archive, (archive.stat().st_size // 2**20 + 1) * 2**20)
    return archive


def fill(recipe, disk, work):
    progress("Filling its disk from inside a guest (once; a minute or two)")
    write_initramfs(work / "initramfs", recipe, STOCK, "plain",
                    files={"/fill": FILES / "fill"})
    hardware = Hardware(disk, extra_disks=(write_archive(recipe, work),))
    machine = Machine(work, hardware, kernel_image(recipe, STOCK), work / "initramfs",
                      "rdinit=/fill", SETUP_SECONDS)
    try:
        machine.wait_console("guest: filled")
        machine.wait_power_off()
    finally:
        machine.close()


def first_boot(recipe, disk, work):
    progress("Booting it once, since a first boot is not typical")
    write_initramfs(work / "initramfs", recipe, STOCK, "plain")
    hardware = Hardware(disk, memory_mb=recipe.memory_mb, qemu_options=recipe.qemu_options)
    with Boot(work, hardware, kernel_image(recipe, STOCK), timeout=SETUP_SECONDS) as boot:
        boot.wait_ready()


def disk_image(recipe):
    """The cached disk, without bootwarm. Boot only copies of it."""
    inputs = [root_tree(recipe), recipe.masked, MKFS_OPTIONS, DISK_BYTES,
              *(tree_contents(FILES / name) for name in (*recipe.overlays, "fill"))]

    def build(folder):
        disk = folder / "disk"
        disk.touch()
        os.truncate(disk, DISK_BYTES)
        run("mke2fs", *MKFS_OPTIONS, disk, f"{FILE_SYSTEM_BYTES // 1024}k")
        for step in (fill, first_boot):
            with tempfile.TemporaryDirectory(prefix="bootwarm-image-") as work:
                step(recipe, disk, Path(work))

    return cached(f"{recipe.name}-disk", inputs, build) / "disk"
