"""Guests that install bootwarm as a user would, and boot from an initramfs of their own making."""

import gzip
import re
import shutil
import tempfile
from pathlib import Path

from .guest import Guest
from .host import FILES, SOURCE, run
from .initramfs import BASE_MODULES, DRIVERS, MARK, dracut_image
from .recipes import BASE_PACKAGES, STOCK, Recipe
from .rootfs import kernel_release

KERNEL = STOCK
PACKAGES = (*(name for name in BASE_PACKAGES if name != "dracut"), "linux-image-amd64", "nginx")
OVERLAYS = ("common", "packaged")
RECIPES = {
    "dracut": Recipe("packaged-dracut", (*PACKAGES, "dracut"), OVERLAYS),
    # dracut-core makes only the image that a new disk is filled and first booted with.
    "initramfs-tools": Recipe("packaged-tools",
                              (*PACKAGES, "initramfs-tools", "dracut-core", "cpio"), OVERLAYS),
}

# Few drivers and little compression, since an emulated CPU takes minutes over a usual image.
GENERATOR_FILES = {
    "dracut": {
        "/etc/dracut.conf.d/guest.conf": (
            f'dracutmodules+=" {BASE_MODULES} systemd systemd-initrd dracut-systemd "\n'
            f'drivers+=" {DRIVERS} "\nfilesystems+=" ext4 "\n'
            "hostonly=no compress=cat do_strip=no do_hardlink=no early_microcode=no\n"),
        **{f"/usr/lib/dracut/modules.d/49guest/{file.name}": file
           for file in (*(FILES / "dracut").iterdir(), MARK)},
    },
    "initramfs-tools": {
        "/etc/initramfs-tools/conf.d/guest":
            "MODULES=list COMPRESS=gzip COMPRESSLEVEL=1 RESUME=none\n",
        "/etc/initramfs-tools/modules": DRIVERS.replace(" ", "\n") + "\n",
        "/usr/local/lib/guest/observe.sh": FILES / "dracut/guest-observe.sh",
        "/etc/initramfs-tools/hooks/guest": FILES / "initramfs-tools/hook",
        "/etc/initramfs-tools/scripts/local-bottom/guest": FILES / "initramfs-tools/local-bottom",
    },
}


class FreshGuest(Guest):
    """A guest without bootwarm. Each boot uses the current initramfs in the guest's /boot."""

    def __init__(self, generator, recipe=None, disk=None):
        """disk is the saved disk of an earlier FreshGuest. Its copy stays as it is."""
        super().__init__(recipe or RECIPES[generator], product=False, disk=disk)
        self.image_path = f"/boot/initrd.img-{kernel_release(self.recipe, KERNEL)}"
        if disk:
            return
        self.put(self.image_path, dracut_image(self.recipe, KERNEL, "systemd", None))
        for path, content in GENERATOR_FILES[generator].items():
            self.put(path, content, 0o755)

    def boot(self, **settings):
        image = self.get(self.image_path)
        boot = super().boot(KERNEL, **{"timeout": 1800, **settings})
        (boot._folder / "initramfs").write_bytes(image)
        return boot

    def put_tree(self, tree):
        self._image().put_tree(tree)

    def in_initramfs(self, pattern):
        """The files of its initramfs whose path matches, as {path: bytes}."""
        image = self.get(self.image_path)
        # initramfs-tools may put a plain archive of modules before its compressed one.
        packed = re.search(rb"(?:\A|TRAILER!!!\0+)(\x1f\x8b.*)", image, re.DOTALL)
        archive = gzip.decompress(packed[1]) if packed else image
        work = Path(tempfile.mkdtemp(dir=self.folder))
        run("cpio", "--extract", "--make-directories", pattern, input=archive, cwd=work)
        return {f"/{path.relative_to(work)}": path.read_bytes()
                for path in work.rglob("*") if path.is_file() and not path.is_symlink()}


def build_package(folder):
    run("make", "-C", SOURCE, "deb", f"BUILD={folder}")
    (package,) = folder.glob("*.deb")
    return package


def install_from_clone(folder):
    """Returns the DESTDIR of a `make install` from a clone of HEAD, which is deleted again."""
    checkout, stage = folder / "checkout", folder / "stage"
    run("git", "clone", SOURCE.as_uri(), checkout)
    run("make", "-C", checkout, "install", f"DESTDIR={stage}", "BUILD=build", umask=0o022)
    shutil.rmtree(checkout)
    return stage
