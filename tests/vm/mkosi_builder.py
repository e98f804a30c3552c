"""A guest that runs mkosi on the example, since mkosi mounts too much to run on the host."""

import os
import shutil
import tempfile
from pathlib import Path

from .appliance import lay_over, write_ext4
from .ext4 import Image
from .guest import Guest
from .host import FILES, SOURCE, GuestError, cached, locked, remove_tree, run_as_root, tree_contents
from .images import write_overlay
from .initramfs import MARK
from .measures import DISK_BYTES
from .mkosi_mirror import mirror
from .recipes import BASE_PACKAGES, KERNEL_PACKAGE, Recipe
from .rootfs import root_tree

EXAMPLE = SOURCE / "examples/mkosi"
BUILDER = Recipe("mkosi", BASE_PACKAGES + (KERNEL_PACKAGE, "mkosi", "reprepro"), ("common",),
                 memory_mb=3072)
UNREAD_FILE, UNREAD_BYTES = "usr/local/unread", b"No boot reads this.\n" * 1024
BUILD_SECONDS = 3 * 3600
# /dev/vda has the repository and mkosi's cache. /dev/vdb gets the image.
BUILD = """
exec >/dev/ttyS0 2>&1
mount -o noatime /dev/vda /mnt
rm -rf /mnt/work; mkdir /mnt/work
cd /project
dpkg --install packages/*.deb
{commands}
dd if=$(echo /mnt/work/output/*.raw) of=/dev/vdb bs=1M conv=sparse,fsync
"""


def write_project(project, package):
    """Copies the example, and lays over it the guest's agent, marks and observer."""
    shutil.copytree(EXAMPLE, project, ignore=shutil.ignore_patterns(
        "boot.profile", "mkosi.cache", "mkosi.output", "packages"))
    shutil.copytree(FILES / "mkosi", project, dirs_exist_ok=True)
    (project / "packages").mkdir()
    shutil.copy(package, project / "packages")

    write_overlay(Recipe("example", (), ("common", "packaged")), project / "mkosi.extra")
    (project / "mkosi.extra/etc/fstab").unlink()
    (project / "mkosi.extra" / UNREAD_FILE).write_bytes(UNREAD_BYTES)

    initrd = project / "mkosi.images/initrd/mkosi.extra"
    units, scripts = initrd / "usr/lib/systemd/system", initrd / "usr/local/lib/guest"
    scripts.mkdir(parents=True)
    shutil.copy(MARK, scripts)
    shutil.copy(FILES / "dracut/guest-observe.sh", scripts)
    shutil.copy(FILES / "dracut/guest-mounted.service", units)
    (units / "initrd.target.wants").mkdir()
    for unit in ("guest-observe.service", "guest-mounted.service"):
        (units / "initrd.target.wants" / unit).symlink_to(f"../{unit}")


def builder_disk():
    def build(folder):
        tree = folder / "root"
        run_as_root("cp", "--archive", "--link", root_tree(BUILDER), tree)
        write_overlay(BUILDER, folder / "overlay")
        (folder / "overlay/usr/local/lib/guest/services-answer").symlink_to("/usr/bin/true")
        lay_over(tree, folder / "overlay")
        write_ext4(tree, folder / "disk", "4G")
        os.truncate(folder / "disk", DISK_BYTES)
        remove_tree(tree)

    inputs = [root_tree(BUILDER), BUILDER.masked, DISK_BYTES, tree_contents(FILES / "common")]
    return cached("mkosi-disk", inputs, build) / "disk"


def cache_disk(project):
    """It keeps mkosi's incremental cache from run to run, which spares two installs of Debian."""
    (package,) = (project / "packages").iterdir()
    packages = mirror(BUILDER, project, package)

    def build(folder):
        shutil.copytree(packages, folder / "tree/mirror")
        write_ext4(folder / "tree", folder / "disk", "8G")
        shutil.rmtree(folder / "tree")

    inputs = [packages, tree_contents(project / "mkosi.sandbox")]
    return cached("mkosi-cache", inputs, build) / "disk"


def build_image(project, disk, commands):
    """Runs shell text that calls mkosi, and writes the image to the start of a new disk."""
    cache = cache_disk(project)
    disk.write_bytes(b"")
    os.truncate(disk, DISK_BYTES)
    with (locked(cache.with_suffix(".lock")), tempfile.TemporaryDirectory() as stage,
          Guest(BUILDER, product=False, disk=builder_disk()) as guest):
        shutil.copytree(project, Path(stage, "project"), symlinks=True)
        Image(guest.disk).put_tree(Path(stage))
        with guest.boot(initramfs="plain", model="instant", observe=False, cpus=1,
                        extra_disks=(cache, disk), timeout=BUILD_SECONDS) as boot:
            status = boot.wait_ready().run(f"set -e\n{BUILD.format(commands=commands)}").status
    if status != 0:
        raise GuestError(f"mkosi failed. The console ends with:\n{boot.console[-4000:]}")
    return boot.console
