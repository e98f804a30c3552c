"""The appliance on writable storage stacks, each made and filled by the guest's own kernel."""

import base64
import tempfile
from pathlib import Path
from typing import NamedTuple

from .appliance import APPLIANCE, Appliance, source_image, write_partitioned_disk
from .cycle import measure
from .host import FILES, cached, copy_disk, progress, run, tree_contents
from .images import SETUP_SECONDS
from .initramfs import write_initramfs
from .launcher import Hardware, Machine
from .product import staged_product
from .recipes import STOCK
from .rootfs import kernel_image

KEY = "a test guest's key"


class Stack(NamedTuple):
    options: str = "root=/dev/sda2"
    sizes_mib: tuple = (40000,)
    modules: tuple = ()  # of dracut
    files: dict = {}  # for the initramfs


# files/stacks/make has a function for each.
STACKS = {
    "ext4": Stack("root=LABEL=root"),
    "xfs": Stack(),
    "btrfs": Stack("root=/dev/sda2 rootflags=subvol=@,compress=zstd:1"),
    "f2fs": Stack(),
    "encrypted": Stack("root=/dev/mapper/guest-root rd.lvm.lv=guest/root",
                       modules=("crypt", "systemd-cryptsetup", "lvm"),
                       files={"/etc/crypttab": "vault /dev/sda2 /key luks\n", "/key": KEY}),
    "separate": Stack(sizes_mib=(10000,) * 4, modules=("usrmount",)),
}


def fill(name, disk, work):
    progress(f"Making the {name} stack from inside a guest (once; a minute or two)")
    write_initramfs(work / "initramfs", APPLIANCE, STOCK, "plain", files={
        "/start": FILES / "stacks/start", "/make": FILES / "stacks/make", "/key": KEY})
    copy_disk(source_image(), work / "source")
    machine = Machine(work, Hardware(disk, cpus=1, extra_disks=(work / "source",)),
                      kernel_image(APPLIANCE, STOCK), work / "initramfs",
                      f"rdinit=/start stack={name}", SETUP_SECONDS)
    try:
        machine.wait_console("guest: filled")
        machine.wait_power_off()
    finally:
        machine.close()


def stack_guest(name):
    """A guest that has booted once, with bootwarm in its initramfs but not yet on its disk."""
    stack = STACKS[name]

    def on(disk):
        return Appliance(disk, stack.options, stack.modules, stack.files)

    def build_filled(folder):
        write_partitioned_disk(folder / "disk", stack.sizes_mib)
        with tempfile.TemporaryDirectory(prefix="bootwarm-image-") as work:
            fill(name, folder / "disk", Path(work))

    def build_booted(folder):
        with on(filled / "disk") as guest:
            measure(guest, model="instant", options="rd.bootwarm=0", observe=False)
            copy_disk(guest.disk, folder / "disk")

    inputs = [source_image(), stack.sizes_mib, tree_contents(FILES / "stacks")]
    filled = cached(f"stack-{name}-filled", inputs, build_filled)
    return on(cached(f"stack-{name}", filled, build_booted) / "disk")


def install_product(boot):
    """Installs into a running guest, since the host cannot write most of these file systems."""
    archive = run("tar", "--create", "--gzip", "--owner=0", "--group=0",
                  f"--directory={staged_product(APPLIANCE)}", "etc", "usr").stdout
    boot.check("base64 --decode <<END | tar --extract --gzip --no-overwrite-dir --directory=/\n"
               f"{base64.encodebytes(archive).decode()}END")


def cold_boot(guest):
    """Measures a boot without bootwarm, and then installs bootwarm."""
    with guest.boot(options="rd.bootwarm=0") as boot:
        install_product(boot.wait_ready())
    return boot


def record_boot(guest, then=lambda boot: None, **settings):
    with guest.boot(**settings) as boot:
        boot.wait_ready().check("bootwarm done --wait; grep -x state=saved /run/bootwarm/recording")
        print(boot.check("cat /run/bootwarm/recording"))
        then(boot)
    return boot
