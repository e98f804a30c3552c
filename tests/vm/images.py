"""A recipe's disk: made on the host, filled by the guest's own kernel, and booted once."""

import os
import shutil
import tempfile
from pathlib import Path

from .aging import aging_files
from .boot import Boot
from .host import FILES, cached, content_bytes, progress, run, run_as_root, tree_contents
from .initramfs import write_initramfs
from .launcher import Hardware, Machine
from .layout import MKFS_OPTIONS, PARTITIONED_FSTAB, PARTITIONS, make_disk, root_option
from .measures import DISK_BYTES
from .recipes import STOCK
from .rootfs import kernel_image, root_tree

SETUP_SECONDS = 1200


def write_overlay(recipe, overlay):
    for name in recipe.overlays:
        shutil.copytree(FILES / name, overlay, symlinks=True, dirs_exist_ok=True)
    if recipe.partitioned:
        (overlay / "etc/fstab").write_text(PARTITIONED_FSTAB)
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


def run_as_init(recipe, hardware, work, script, files, last_words):
    """Boots a guest whose PID 1 is the script, one of the files for its initramfs."""
    write_initramfs(work / "initramfs", recipe, STOCK, "plain", files=files)
    machine = Machine(work, hardware, kernel_image(recipe, STOCK), work / "initramfs",
                      f"rdinit={script} guest_{root_option(recipe)}", SETUP_SECONDS)
    try:
        machine.wait_console(last_words)
        machine.wait_power_off()
    finally:
        machine.close()


def fill(recipe, disk, work):
    progress("Filling its disk from inside a guest (once; a minute or two)")
    hardware = Hardware(disk, extra_disks=(write_archive(recipe, work),))
    run_as_init(recipe, hardware, work, "/fill", {"/fill": FILES / "fill"}, "guest: filled")


def age(recipe, disk, work):
    if recipe.reinstall_rounds:
        progress("Aging it by reinstalling packages (once; a few minutes)")
        run_as_init(recipe, Hardware(disk), work, "/age", aging_files(recipe), "guest: aged")


def first_boot(recipe, disk, work):
    progress("Booting it once, since a first boot is not typical")
    write_initramfs(work / "initramfs", recipe, STOCK, "plain")
    hardware = Hardware(disk, memory_mb=recipe.memory_mb, qemu_options=recipe.qemu_options)
    with Boot(work, hardware, kernel_image(recipe, STOCK), root_option(recipe),
              timeout=SETUP_SECONDS) as boot:
        boot.wait_ready()


def disk_image(recipe):
    """The cached disk, without bootwarm. Boot only copies of it."""
    inputs = [root_tree(recipe), recipe.masked, MKFS_OPTIONS, DISK_BYTES,
              *(tree_contents(FILES / name) for name in (*recipe.overlays, "fill"))]
    if recipe.partitioned:
        inputs += [PARTITIONS, PARTITIONED_FSTAB]
    if recipe.reinstall_rounds:
        inputs += [content_bytes(content) for content in aging_files(recipe).values()]

    def build(folder):
        disk = folder / "disk"
        make_disk(recipe, disk)
        for step in (fill, age, first_boot):
            with tempfile.TemporaryDirectory(prefix="bootwarm-image-") as work:
                step(recipe, disk, Path(work))

    return cached(f"{recipe.name}-disk", inputs, build) / "disk"
