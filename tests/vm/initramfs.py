"""Initramfs images, made by the guest's own dracut and topped up with an appended archive."""

import re
import shutil
import tempfile
from pathlib import Path

from .host import (FILES, GuestError, cached, content_bytes, progress, remove_tree, run,
                   run_as_root, tree_contents)
from .product import REPLAYER
from .rootfs import kernel_release, root_tree

BASE_MODULES = "base fs-lib kernel-modules rootfs-block udev-rules guest"
MODULE_OPTIONS = {
    "plain": ("--modules", BASE_MODULES, "--omit", "systemd systemd-initrd dracut-systemd"),
    "systemd": ("--modules", f"{BASE_MODULES} systemd systemd-initrd dracut-systemd"),
}
DRIVERS = "virtio_pci virtio_scsi virtio_blk virtio_console sd_mod ext4 crc32c_generic"
MARK = FILES / "common/usr/local/lib/guest/mark"
# The staged files that dracut reads. The replayer is left out, since it is appended.
PRODUCT_INPUTS = ("etc", "usr/lib/dracut", "usr/lib/systemd", "usr/lib/bootwarm/59-bootwarm.rules")


def run_dracut(root, options, stage, folder):
    """Runs dracut in a hard-linked copy of the root, which leaves the cached one as it was."""
    work = folder / "root"
    module = work / "usr/lib/dracut/modules.d/49guest"
    run_as_root("cp", "--archive", "--link", root, work)
    try:
        run_as_root("cp", "--recursive", FILES / "dracut", module)
        run_as_root("cp", MARK, module)
        if stage:
            run_as_root("cp", "--recursive", "--remove-destination", f"{stage}/.", work)
        run_as_root("unshare", "--mount", f"--root={work}", "--mount-proc", "env", "-i",
                    "PATH=/usr/sbin:/usr/bin", "dracut", *options, "/initramfs")
        run_as_root("install", "--mode=644", work / "initramfs", folder / "initramfs")
    finally:
        remove_tree(work)


def dracut_image(recipe, kernel, kind, stage):
    """The cached image; with bootwarm's module if stage is the staged product.

    kind may name further dracut modules, as in "systemd+resume".
    """
    kind, *added_modules = kind.split("+")
    if kind not in MODULE_OPTIONS:
        raise GuestError(f"an initramfs is 'systemd' or 'plain', not {kind!r}")
    root = root_tree(recipe)
    options = [
        "--kver", kernel_release(recipe, kernel), *MODULE_OPTIONS[kind],
        "--drivers", " ".join([DRIVERS, *recipe.drivers]),
        "--filesystems", "ext4", "--no-hostonly", "--no-compress", "--nostrip", "--nohardlink",
        "--no-early-microcode", *(f"--add={module}" for module in added_modules),
    ]
    inputs = [root, options, tree_contents(FILES / "dracut"), tree_contents(MARK)]
    if stage:
        inputs += [tree_contents(stage / part) for part in PRODUCT_INPUTS]

    def build(folder):
        progress(f"Running dracut: {kernel} kernel, {kind}{', with bootwarm' if stage else ''}")
        run_dracut(root, options, stage, folder)
        # Appending the replayer would hide a module that forgot to install it.
        if stage and f"{REPLAYER}\0".encode() not in (folder / "initramfs").read_bytes():
            raise GuestError(f"dracut did not put /{REPLAYER} into the initramfs")

    return cached(f"initramfs-{kernel}-{kind}", inputs, build) / "initramfs"


def archive(files):
    """A cpio archive of executable files, from {path: bytes, text or a host file's Path}."""
    with tempfile.TemporaryDirectory() as work:
        for path, content in files.items():
            # A folder named /lib in the archive would replace the link to /usr/lib.
            target = Path(work, re.sub(r"^(?=(s?bin|lib|lib64)/)", "usr/", path.lstrip("/")))
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content_bytes(content))
        entries = sorted(Path(work).rglob("*"))
        for entry in entries:
            entry.chmod(0o755)
        names = b"".join(bytes(entry.relative_to(work)) + b"\0" for entry in entries)
        return run("cpio", "--create", "--null", "--format=newc", "--owner=0:0",
                   input=names, cwd=work).stdout


def write_initramfs(target, recipe, kernel, kind, stage=None, files=None):
    shutil.copyfile(dracut_image(recipe, kernel, kind, stage), target)
    appended = {REPLAYER: stage / REPLAYER} if stage else {}
    appended.update(files or {})
    with open(target, "ab") as image:
        image.write(archive(appended))
