"""Booting mkosi's disk as a device does: through UEFI, from the unified kernel image on it."""

import itertools
import shutil
import tempfile
from pathlib import Path

from .boot import Boot
from .firmware import FIRMWARE
from .launcher import KERNEL_OPTIONS, Hardware
from .rootfs import root_tree

BOOT_SECONDS = 1800
# A guest has no network to wait for, and on a busy host it needs over 90 s to find its disk.
OPTIONS = (f"{KERNEL_OPTIONS} systemd.wants=guest-agent.service "
           "systemd.mask=systemd-networkd-wait-online.service "
           "systemd.default_device_timeout_sec=900 systemd.default_timeout_start_sec=900")
# The firmware reads the partition table in sectors, and Linux in pages.
KERNELS_FIRST_READ = (0, 4096)


class DeviceBoot(Boot):
    """The UKI's stub adds the options to its own, which it takes from SMBIOS."""

    def __init__(self, disk, options=""):
        folder = Path(tempfile.mkdtemp(prefix="boot-", dir=disk.parent))
        ovmf = root_tree(FIRMWARE) / "usr/share/OVMF"
        variables = shutil.copyfile(ovmf / "OVMF_VARS_4M.fd", folder / "variables")
        hardware = Hardware(disk, "hdd", cpus=1, qemu_options=(
            "-drive", f"if=pflash,format=raw,readonly=on,file={ovmf / 'OVMF_CODE_4M.fd'}",
            "-drive", f"if=pflash,format=raw,file={variables}",
            "-smbios", f"type=11,value=io.systemd.stub.kernel-cmdline-extra={OPTIONS} {options}"))
        super().__init__(folder, hardware, None, observe=True, timeout=BOOT_SECONDS)

    def _reads_and_marks(self):
        """Without the firmware's reads, which the observer cannot see."""
        return list(itertools.dropwhile(
            lambda read: (read.offset, read.length) != KERNELS_FIRST_READ,
            super()._reads_and_marks()))
