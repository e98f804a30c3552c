"""Tiny guests of arm and other architectures, with Debian's kernel for each.

Their packages are only unpacked on the host. Whatever has to run, runs in a guest. The arm guests
boot through dracut, and the others through a hand-made initramfs.
"""

import contextlib
import functools
import lzma
import shutil
import tarfile
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from .cross import MERGE_USR, make_in
from .host import FILES, build_dir, cached, progress, run, tree_contents
from .initramfs import archive
from .launcher import Hardware, Machine, option_text
from .measures import DISK_BYTES, MARKS, parse_disk_log
from .product import REPLAYER

PAGE_BYTES = 4096
KERNEL_OPTIONS = "quiet panic=-1 mitigations=off cryptomgr.notests norandmaps"
DRACUT_PACKAGES = tuple(
    "dracut-core busybox-static util-linux-extra base-files bash coreutils dash findutils "
    "grep libc-bin mawk mount sed tar util-linux".split())
BUSYBOX_PACKAGES = ("busybox-static", "util-linux-extra")
MODULES = ("virtio_mmio", "virtio_blk", "ext4", "jbd2", "mbcache", "crc16", "crc32c_generic")
PCI_MODULES = ("virtio_pci", "virtio_pci_legacy_dev", "virtio_pci_modern_dev", "virtio",
               "virtio_ring")
ROOT_FLAGS = "inode_readahead_blks=0"
HOOKS = "usr/lib/dracut/hooks/pre-pivot"


@dataclass(frozen=True)
class Architecture:
    debian: str
    kernel_package: str
    emulator: str
    cpu: str
    board: str = "virt,highmem=off"
    disk_device: str = "virtio-blk-device"
    options: str = "console=ttyAMA0"
    suite: str = "bookworm"
    packages: tuple = DRACUT_PACKAGES
    modules: tuple = MODULES


ARCHITECTURES = {
    "arm64": Architecture("arm64", "linux-image-arm64", "qemu-system-aarch64", "cortex-a53"),
    "arm": Architecture("armhf", "linux-image-armmp", "qemu-system-arm", "cortex-a15"),
    # Debian 12 is the last release with a kernel for i386, and 13 the first for riscv64.
    "i386": Architecture("i386", "linux-image-686-pae", "qemu-system-i386", "qemu32", "q35",
                         "virtio-blk-pci", "console=ttyS0 no_timer_check tsc=reliable",
                         packages=BUSYBOX_PACKAGES, modules=MODULES + PCI_MODULES),
    "riscv64": Architecture("riscv64", "linux-image-riscv64", "qemu-system-riscv64", "rv64", "virt",
                            options="console=ttyS0", suite="trixie", packages=BUSYBOX_PACKAGES),
}


class ArmMachine(Machine):
    """A guest with one CPU, the simulated disk as /dev/vda, and no agent."""

    def __init__(self, folder, name, hardware, initramfs, options, timeout):
        architecture = ARCHITECTURES[name]
        self.folder = folder
        self.timeout = timeout
        self.deadline = time.monotonic() + timeout
        for log in ("console.log", "disk.log", "host.log"):
            (folder / log).touch()

        with contextlib.ExitStack() as self._cleanup:
            self._start_disk(hardware)
            self._qemu = self._spawn(
                architecture.emulator, "-machine", architecture.board, "-cpu", architecture.cpu,
                "-accel", "tcg,thread=single", "-m", hardware.memory_mb, "-nodefaults",
                "-nic", "none", "-display", "none", "-no-reboot",
                "-blockdev", "nbd,node-name=root,server.type=unix,"
                f"server.path={option_text(folder / 'disk.sock')}",
                "-device", f"{architecture.disk_device},drive=root",
                "-serial", f"file:{folder / 'console.log'}",
                "-kernel", unpacked(name) / "vmlinuz", "-initrd", initramfs,
                "-append", f"{architecture.options} {KERNEL_OPTIONS} {options}")
            self._cleanup = self._cleanup.pop_all()


@dataclass(frozen=True)
class Boot:
    console: str
    requests: list

    def lines(self, label):
        """What the guest printed as "label: ..."."""
        return [line.partition(f"{label}: ")[2] for line in self.console.splitlines()
                if line.startswith(f"{label}: ")]


def run_to_power_off(name, hardware, initramfs, options, timeout):
    """initramfs is the image's bytes."""
    with tempfile.TemporaryDirectory(prefix="bootwarm-arm-") as work:
        folder = Path(work)
        (folder / "initramfs").write_bytes(initramfs)
        machine = ArmMachine(folder, name, hardware, folder / "initramfs", options, timeout)
        with contextlib.closing(machine):
            machine.wait_power_off()
        return Boot(machine.console, parse_disk_log((folder / "disk.log").read_text()))


@functools.cache
def replayer(name):
    make_in(build_dir(), "WERROR=-Werror", f"replayer-{name}")
    return build_dir() / name / "bootwarm-replay"


def unpacked(name):
    """A folder with the kernel as vmlinuz, and the packages in root. Treat it as read-only."""
    architecture = ARCHITECTURES[name]
    options = ["--mode=chrootless", "--variant=extract", f"--architectures={architecture.debian}",
               f"--include={architecture.kernel_package},{','.join(architecture.packages)}",
               f"--setup-hook={MERGE_USR}", architecture.suite]

    def build(folder):
        progress(f"Unpacking Debian for the {name} guest (once)")
        root = folder / "root"
        run("mmdebstrap", *options, root)
        next(root.glob("boot/vmlinu[xz]-*")).rename(folder / "vmlinuz")
        for module in list(root.glob("usr/lib/modules/**/*.ko*")):
            if module.name.partition(".")[0] not in architecture.modules:
                module.unlink()
            elif module.suffix == ".xz":
                module.with_suffix("").write_bytes(lzma.decompress(module.read_bytes()))
                module.unlink()
        for unused in (root / "usr/share", *root.glob("usr/lib/linux-image-*")):
            shutil.rmtree(unused)

    return cached(f"{name}-root", (options, architecture.modules), build)


def tree_archive(root):
    names = b"".join(bytes(entry.relative_to(root)) + b"\0" for entry in sorted(root.rglob("*")))
    return run("cpio", "--create", "--null", "--format=newc", "--owner=0:0",
               input=names, cwd=root).stdout


def empty_disk(path):
    with open(path, "wb") as disk:
        disk.truncate(DISK_BYTES)
    return path


@functools.cache
def dracut_image(name):
    """What the guest's own dracut makes with bootwarm's module."""
    with tempfile.TemporaryDirectory(prefix="bootwarm-stage-") as work:
        stage = Path(work)
        make_in(build_dir(), "install", f"DESTDIR={stage}", "PREFIX=/usr")
        shutil.copy(replayer(name), stage / REPLAYER)
        root = unpacked(name) / "root"
        script = FILES / "arm/run-dracut"

        def build(folder):
            progress(f"Running dracut in the {name} guest (once; a few minutes)")
            disk = empty_disk(folder / "disk")
            system = tree_archive(root) + tree_archive(stage) + archive({"init": script})
            run_to_power_off(name, Hardware(disk), system, "", timeout=1800)
            with tarfile.open(disk) as results:
                (folder / "initramfs").write_bytes(results.extractfile("initramfs").read())
            disk.unlink()

        inputs = [root, tree_contents(script), tree_contents(stage / "usr/lib/dracut"),
                  tree_contents(stage / "usr/lib/bootwarm/59-bootwarm.rules")]
        return cached(f"{name}-initramfs", inputs, build) / "initramfs"


def guest_script(name):
    """With each @mark@ replaced by the page whose read makes that mark in the disk's log."""
    text = (FILES / "arm" / name).read_text()
    for offset, mark in MARKS.items():
        text = text.replace(f"@{mark}@", str(offset // PAGE_BYTES))
    return text


def boot(name, hardware, options="", replayer_name=None):
    """Boots the disk's root through dracut, with today's replayer appended to the image."""
    image = dracut_image(name).read_bytes()
    # Appending the replayer would hide a module that forgot to install it.
    assert f"{REPLAYER}\0".encode() in image
    appended = archive({REPLAYER: replayer(replayer_name or name),
                        f"{HOOKS}/00-before-replay.sh": guest_script("before-replay.sh"),
                        f"{HOOKS}/99-after-replay.sh": guest_script("after-replay.sh")})
    root = f"root=/dev/vda ro rootfstype=ext4 rootflags={ROOT_FLAGS}"
    return run_to_power_off(name, hardware, image + appended, f"{root} {options}", timeout=600)


def boot_without_dracut(name, hardware, options, program):
    """Boots the disk's root through a hand-made initramfs, whose replayer is the program."""
    files = {script: guest_script(script) for script in ("before-replay.sh", "after-replay.sh")}
    image = tree_archive(unpacked(name) / "root") + archive(
        {**files, "init": guest_script("hand-made-init"), REPLAYER: program})
    return run_to_power_off(name, hardware, image, f"flags={ROOT_FLAGS} {options}", timeout=600)
