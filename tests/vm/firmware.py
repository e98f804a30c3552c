"""Guests that boot through their firmware and a boot loader, from a GPT disk."""

import contextlib
import inspect
import os
import shutil
import tempfile
from pathlib import Path

from .appliance import lay_over
from .boot import BOOT_OPTIONS, OBSERVER_BUFFER_KB, Boot
from .ext4 import Image
from .guest import Guest
from .host import (FILES, cached, content_bytes, progress, remove_tree, run_as_root,
                   tree_contents)
from .images import MKFS_OPTIONS, SETUP_SECONDS, write_overlay
from .initramfs import dracut_image, write_initramfs
from .launcher import KERNEL_OPTIONS, Hardware
from .measures import DISK_BYTES, FILE_SYSTEM_BYTES
from .packaged import GENERATOR_FILES
from .product import install_product
from .recipes import BASE_PACKAGES, KERNEL_PACKAGE, STOCK, Recipe
from .rootfs import kernel_image, kernel_release, root_tree

FIRMWARE = Recipe("firmware", BASE_PACKAGES + (
    KERNEL_PACKAGE, "nginx", "grub2-common", "grub-pc-bin", "systemd-boot", "systemd-boot-efi",
    "systemd-ukify", "sbsigntool", "binutils", "openssl", "ovmf", "dosfstools", "fdisk", "zstd",
), ("common", "packaged"))

MIB = 2**20
ROOT_OFFSET = 512 * MIB
ROOT_BYTES = FILE_SYSTEM_BYTES - ROOT_OFFSET
PARTITIONS = f"""label: gpt
start=1MiB, size=1MiB, type="BIOS boot"
start=2MiB, size=510MiB, type=uefi
start={ROOT_OFFSET // MIB}MiB, size={ROOT_BYTES // MIB}MiB, type=linux
"""
ROOT_OPTION = "root=/dev/sda3"
OPTIONS = (f"{KERNEL_OPTIONS} {BOOT_OPTIONS.replace('root=/dev/sda', ROOT_OPTION)} "
           f"guest.observe={OBSERVER_BUFFER_KB // 2}")
LOADER_SCRIPTS = FILES / "loaders"

# OVMF's test key, whose certificate is enrolled in its "snakeoil" variables.
KEY, CERTIFICATE = "/etc/kernel/snakeoil.key", "/usr/share/ovmf/PkKek-1-snakeoil.pem"
UKIFY_SIGNS = f"[UKI]\nSecureBootPrivateKey={KEY}\nSecureBootCertificate={CERTIFICATE}\n"
DRACUT_SIGNS = f"uefi_secureboot_key={KEY}\nuefi_secureboot_cert={CERTIFICATE}\n"


class Tree:
    """A private root made of hard links to the cached one, so files are replaced, never edited."""

    def __init__(self, path):
        self.path = path

    def put(self, files):
        with tempfile.TemporaryDirectory() as overlay:
            for path, content in files.items():
                target = Path(overlay, path.lstrip("/"))
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(content_bytes(content))
                target.chmod(0o755)
            lay_over(self.path, overlay)

    def check(self, script):
        """Runs shell text in a chroot, and returns its stdout."""
        return run_as_root("unshare", "--mount", f"--root={self.path}", "--mount-proc", "env", "-i",
                           "PATH=/usr/sbin:/usr/bin", "sh", "-ec", script).stdout.decode()


@contextlib.contextmanager
def private_tree():
    """With a small dracut configuration and the key, but no initramfs and no bootwarm."""
    cache = root_tree(FIRMWARE).parents[1]
    with tempfile.TemporaryDirectory(suffix=".partial", dir=cache) as work:
        tree = Tree(Path(work, "root"))
        try:
            run_as_root("cp", "--archive", "--link", root_tree(FIRMWARE), tree.path)
            tree.put({**GENERATOR_FILES["dracut"], "/etc/kernel/cmdline": OPTIONS + "\n"})
            tree.check("openssl rsa -passin pass:snakeoil -in /usr/share/ovmf/PkKek-1-snakeoil.key "
                       f"-out {KEY}")
            yield tree
        finally:
            remove_tree(tree.path)


def write_partitions(disk, work):
    with private_tree() as tree:
        write_overlay(FIRMWARE, work / "overlay")
        lay_over(tree.path, work / "overlay")
        tree.put({"/etc/fstab": "/dev/sda3 / ext4 errors=remount-ro 0 1\n",
                  f"/boot/initrd.img-{kernel_release(FIRMWARE)}":
                      dracut_image(FIRMWARE, STOCK, "systemd", None)})
        tree.check(f"truncate --size={DISK_BYTES} /disk; echo '{PARTITIONS}' | sfdisk /disk")
        run_as_root("mv", tree.path / "disk", disk)
        run_as_root("chown", os.getuid(), disk)
        *options, extended = MKFS_OPTIONS
        run_as_root("mke2fs", "-F", *options, f"{extended},nodiscard,offset={ROOT_OFFSET}",
                    "-d", tree.path, disk, f"{ROOT_BYTES // 1024}k")


def loader_disk(loader):
    """The cached disk, on which a guest has run that script of files/loaders."""
    script = (f"key={KEY} certificate={CERTIFICATE}\n" + (LOADER_SCRIPTS / loader).read_text())
    inputs = [root_tree(FIRMWARE), script, OPTIONS, PARTITIONS, inspect.getsource(write_partitions),
              [(path, content_bytes(file)) for path, file in GENERATOR_FILES["dracut"].items()],
              *(tree_contents(FILES / name) for name in FIRMWARE.overlays)]

    def build(folder):
        progress(f"Installing {loader} from inside a guest (once; a few minutes)")
        with tempfile.TemporaryDirectory(prefix="bootwarm-image-") as name:
            work = Path(name)
            write_partitions(folder / "disk", work)
            write_initramfs(work / "initramfs", FIRMWARE, STOCK, "systemd")
            with Boot(work, Hardware(folder / "disk"), kernel_image(FIRMWARE, STOCK), ROOT_OPTION,
                      timeout=SETUP_SECONDS) as boot:
                boot.wait_ready().check(script)

    return cached(f"firmware-{loader}", inputs, build) / "disk"


def secure_boot_options(folder):
    ovmf = root_tree(FIRMWARE) / "usr/share/OVMF"
    variables = shutil.copyfile(ovmf / "OVMF_VARS_4M.snakeoil.fd", folder / "variables")
    return ("-machine", "smm=on", "-global", "driver=cfi.pflash01,property=secure,value=on",
            "-drive", f"if=pflash,format=raw,readonly=on,file={ovmf / 'OVMF_CODE_4M.secboot.fd'}",
            "-drive", f"if=pflash,format=raw,file={variables}")


class FirmwareGuest(Guest):
    """A guest with bootwarm installed but not enabled. loader is "grub" or "signed-uki"."""

    def __init__(self, loader):
        super().__init__(FIRMWARE, product=False, disk=loader_disk(loader))
        self._firmware = secure_boot_options(self.folder) if loader == "signed-uki" else ()
        self._image().put_tree(install_product())

    def _image(self):
        self._require_off()
        return Image(f"{self.disk}?offset={ROOT_OFFSET}")

    def boot(self, model="hdd", timeout=2400):
        self._require_off()
        folder = Path(tempfile.mkdtemp(prefix="boot-", dir=self.folder))
        hardware = Hardware(self.disk, model, qemu_options=self._firmware)
        self._last_boot = Boot(folder, hardware, None, observe=True, timeout=timeout)
        return self._last_boot
