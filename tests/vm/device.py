"""Boots a small arm64 device from an image, with no initramfs unless it is given one.

The kernel's own options start the observer, so it sees every read since the kernel started.
"""

import contextlib
import os
import re
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from . import measures
from .arm import ARCHITECTURES, KERNEL_OPTIONS, PAGE_BYTES
from .device_root import unpacked
from .host import GuestError
from .launcher import Hardware, Machine, option_text

# The emulated CPU is slower than a real one by more than this.
STRETCH = 4
TIMEOUT_SECONDS = 1200
READY_MARK = next(offset for offset, name in measures.MARKS.items() if name == "ready")
# The guest reads its commands from the disk, past the image and the marks.
COMMANDS_OFFSET = measures.FILE_SYSTEM_BYTES + (1 << 20)
OPTIONS = (f"{KERNEL_OPTIONS} root=/dev/nvme0n1 rootwait ro trace_event=block:block_bio_queue "
           f"trace_buf_size=2M ready_page={READY_MARK // PAGE_BYTES} "
           f"commands_page={COMMANDS_OFFSET // PAGE_BYTES}")


class DeviceMachine(Machine):
    """One CPU, the simulated disk as /dev/nvme0n1, and no agent."""

    def __init__(self, folder, hardware, initramfs, options):
        architecture = ARCHITECTURES["arm64"]
        self.folder = folder
        self.timeout = TIMEOUT_SECONDS
        self.deadline = time.monotonic() + self.timeout
        for log in ("console.log", "disk.log", "host.log"):
            (folder / log).touch()
        if initramfs:
            (folder / "initramfs").write_bytes(initramfs)

        with contextlib.ExitStack() as self._cleanup:
            self._start_disk(hardware)
            self._qemu = self._spawn(
                architecture.emulator, "-machine", "virt", "-cpu", architecture.cpu,
                "-accel", "tcg,thread=single", "-m", hardware.memory_mb, "-nodefaults",
                "-nic", "none", "-display", "none", "-no-reboot",
                "-blockdev", "nbd,node-name=root,server.type=unix,"
                f"server.path={option_text(folder / 'disk.sock')}",
                "-device", "nvme,serial=root,drive=root",
                "-serial", f"file:{folder / 'console.log'}", "-kernel", unpacked() / "vmlinuz",
                *(["-initrd", folder / "initramfs"] if initramfs else []),
                "-append", f"{OPTIONS} {options}")
            self._cleanup = self._cleanup.pop_all()


@dataclass(frozen=True)
class DeviceBoot:
    """A boot that is over. share_prefetched() takes it, and then counts from the kernel's start."""
    console: str
    requests: list

    def section(self, name):
        return re.search(f"guest: {name} begins\n(.*)guest: {name} ends", self.console, re.S)[1]

    @property
    def output(self):
        return self.section("output")

    def _whole_trace(self):
        return measures.parse_trace(self.section("trace"))

    def observed(self):
        return measures.between_marks(self._whole_trace(), None, "ready")

    def figures(self):
        reads = measures.between_marks(measures.reads_and_marks(self.requests), None, "ready")
        return measures.Figures(
            measures.busy_seconds(reads), sum(read.seek for read in reads),
            measures.total_bytes(reads), float(re.search(r"ready after ([\d.]+)", self.console)[1]))

    def bytes_read_by_others(self):
        return measures.total_bytes(
            read for read in self.observed() if read.comm != measures.REPLAYER_COMM)

    def check_observer(self):
        measures.check_agreement(self._whole_trace(), measures.reads_and_marks(self.requests))


def boot(image, commands="", options="", initramfs=None):
    """Runs the commands once init's scripts are through, and shuts down. The image is the disk."""
    os.truncate(image, measures.DISK_BYTES)
    with open(image, "r+b") as disk:
        disk.seek(COMMANDS_OFFSET)
        disk.write(commands.encode().ljust(PAGE_BYTES, b"\n"))
    with tempfile.TemporaryDirectory(prefix="bootwarm-device-") as work:
        folder = Path(work)
        hardware = Hardware(image, "emmc", STRETCH, memory_mb=512)
        with contextlib.closing(DeviceMachine(folder, hardware, initramfs, options)) as machine:
            machine.wait_power_off()
        if "guest: the commands succeeded" not in machine.console:
            shown = machine.console.partition("guest: trace begins")[0][-6000:]
            raise GuestError(f"{commands!r} failed. The console has:\n{shown}")
        return DeviceBoot(machine.console,
                          measures.parse_disk_log((folder / "disk.log").read_text()))
