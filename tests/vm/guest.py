"""A guest: a private copy of a recipe's disk, which keeps its changes from boot to boot."""

import copy
import shutil
import tempfile
import weakref
from pathlib import Path

from .boot import Boot
from .ext4 import Image
from .host import GuestError, content_bytes, copy_disk
from .images import disk_image
from .initramfs import write_initramfs
from .launcher import DEFAULT_CPUS, DiskFaults, Hardware
from .layout import root_option, root_path
from .product import staged_product
from .recipes import RECIPES, STOCK
from .rootfs import kernel_image


class Guest:
    """Its disk is deleted by close(), at the end of a with block, or when Python exits."""

    def __init__(self, recipe="server", product=True, disk=None):
        """With product, bootwarm is installed and enabled, on the disk and in the initramfs.

        disk is the saved disk of an earlier guest. Its copy stays as it is.
        """
        self.recipe = RECIPES[recipe] if isinstance(recipe, str) else recipe
        self._stage = staged_product(self.recipe) if product else None
        self._take_copy(disk or disk_image(self.recipe))
        if self._stage and not disk:
            self.install_product()

    def install_product(self):
        self._image().put_tree(self._stage)

    def _take_copy(self, disk):
        self.folder = Path(tempfile.mkdtemp(prefix="bootwarm-guest-"))
        self.close = weakref.finalize(self, shutil.rmtree, self.folder)
        self.disk = self.folder / "disk"
        self._last_boot = None
        copy_disk(disk, self.disk)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.close()

    def _require_off(self):
        if self._last_boot and self._last_boot.running:
            raise GuestError("the guest is running; use its boot's run(), or power it off first")

    def _image(self):
        self._require_off()
        image = Image(root_path(self.recipe, self.disk))
        image.replay_journal()
        return image

    def clone(self):
        self._require_off()
        twin = copy.copy(self)
        twin._take_copy(self.disk)
        return twin

    def put(self, path, content, mode=0o644):
        """Writes bytes, text or a host file's Path, making folders as needed."""
        self._image().put(path, content_bytes(content), mode)

    def symlink(self, path, target):
        self._image().symlink(path, target)

    def get(self, path):
        """A file's bytes; raises FileNotFoundError."""
        return self._image().get(path)

    def exists(self, path):
        return self._image().exists(path)

    def remove(self, path):
        """Removes a file or link, if it is there."""
        self._image().remove(path)

    def boot(self, kernel=STOCK, initramfs="systemd", model="hdd", stretch=1, options="",
             memory_mb=None, cpus=DEFAULT_CPUS, extra_disks=(), initramfs_files=None,
             observe=True, timeout=600, faults=DiskFaults(), **machine):
        """A Boot, for a with block. timeout covers all of it, from power on to power off.

        initramfs_files maps paths to contents as put() takes them. They become executable, and
        replace what the initramfs has. machine holds further fields of Hardware.
        """
        self._require_off()
        folder = Path(tempfile.mkdtemp(prefix="boot-", dir=self.folder))
        write_initramfs(folder / "initramfs", self.recipe, kernel, initramfs, self._stage,
                        initramfs_files)
        hardware = Hardware(self.disk, model, stretch, memory_mb or self.recipe.memory_mb, cpus,
                            tuple(extra_disks), self.recipe.qemu_options, faults, **machine)
        self._last_boot = Boot(folder, hardware, kernel_image(self.recipe, kernel),
                               f"{root_option(self.recipe)} {options}", observe, timeout)
        # In `with Guest().boot():` nothing else keeps the disk from being deleted.
        self._last_boot.guest = self
        return self._last_boot
