"""The one place that starts QEMU, and the simulated disk behind it."""

import contextlib
import ctypes
import os
import re
import signal
import socket
import subprocess
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from .emulator import emulator_command
from .host import GuestError, build_dir, tool, uses_kvm
from .measures import FILE_SYSTEM_BYTES

# panic=-1 and QEMU's -no-reboot make a panic end the guest. The two timer options keep a busy
# host from being taken for broken hardware. With fixed addresses QEMU can reuse translated
# code from one process to the next.
KERNEL_OPTIONS = ("console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests "
                  "no_timer_check tsc=reliable norandmaps")
POWERED_OFF = "reboot: Power down"
INITRAMFS_GAVE_UP = "rdsosreport.txt"
POLL_SECONDS = 0.1
DEFAULT_CPUS = int(os.environ.get("BOOTWARM_CPUS", 2))
START_TRIES = 6
FIRMWARE_READS = 20  # at most, in all tries together
PR_SET_PDEATHSIG = 1
UNUSED_MARK = FILE_SYSTEM_BYTES + 8 * 4096


@dataclass(frozen=True)
class DiskFaults:
    """Where the root disk goes wrong, each as (offset, length) pairs. Reads first."""
    fail: tuple = ()
    slow: tuple = ()
    stall: tuple = ()  # until the stall is ended
    # By number, from 0: these writes fail, and so does every later write to their blocks.
    break_writes: tuple = ()
    spoil: tuple = ()  # where a write that fails leaves rubbish
    garble: tuple = ()  # where writes succeed, but leave rubbish...
    garble_writes: tuple = ()  # ...if they have these numbers among the writes there

    def parameters(self):
        return [f"{fault}={offset}+{length}"
                for fault, ranges in vars(self).items() for offset, length in ranges]


@dataclass(frozen=True)
class Hardware:
    disk: Path
    model: str = "instant"
    stretch: float = 1
    memory_mb: int = 1024
    cpus: int = DEFAULT_CPUS
    extra_disks: tuple = ()  # raw images; /dev/vda, /dev/vdb and so on in the guest
    qemu_options: tuple = ()
    faults: DiskFaults = DiskFaults()
    keep_writes: bool = False
    # Other SCSI disks, as raw images. Those before the simulated one take its name, /dev/sda.
    disks_before: tuple = ()
    disks_after: tuple = ()
    says_it_rotates: bool = None  # None to follow the model
    counted: bool = False  # the clock counts 2 ns for an instruction, whatever the host takes


def die_with_parent():
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, int(signal.SIGKILL))


def option_text(path):
    return str(path).replace(",", ",,")


def scsi_disks(name, images):
    for number, image in enumerate(images):
        yield from ("-drive", f"if=none,id={name}{number},format=raw,file={option_text(image)}",
                    "-device", f"scsi-hd,drive={name}{number}")


def qemu_devices(hardware, disk_socket):
    if hardware.counted:
        cpu = ["-accel", "tcg", "-icount", "shift=1", "-cpu", "qemu64,+rdrand"]
    elif uses_kvm():
        cpu = ["-accel", "kvm", "-cpu", "host"]
    else:
        # Without rdrand, services wait an unrepeatable time for entropy.
        cpu = ["-accel", "tcg,thread=multi", "-cpu", "qemu64,+rdrand"]
    rotates = hardware.says_it_rotates
    rotation_rate = 5400 if (hardware.model == "hdd" if rotates is None else rotates) else 1
    devices = [
        *cpu, "-machine", "q35,sata=off,smbus=off,i8042=off", "-nodefaults", "-nic", "none",
        "-display", "none", "-m", hardware.memory_mb, "-smp", hardware.cpus,
        # One queue as deep as the disk's, so that the guest schedules I/O as it does for SATA.
        "-device", "virtio-scsi-pci,num_queues=1,cmd_per_lun=16",
        "-blockdev", f"nbd,node-name=root,server.type=unix,server.path={option_text(disk_socket)}",
        *scsi_disks("before", hardware.disks_before),
        "-device", f"scsi-hd,id=disk,drive=root,rotation_rate={rotation_rate}",
        *scsi_disks("after", hardware.disks_after),
    ]
    for disk in hardware.extra_disks:
        devices += ["-drive", f"if=virtio,format=raw,cache=unsafe,file={option_text(disk)}"]
    return [*devices, *hardware.qemu_options]


def direct_boot(kernel, initramfs, options):
    """With no kernel, the firmware boots what is on the disk."""
    if not kernel:
        return []
    return ["-kernel", kernel, "-initrd", initramfs, "-append", f"{KERNEL_OPTIONS} {options}"]


class Machine:
    """A running guest, with its logs in folder. Every wait ends at the time limit."""

    def __init__(self, folder, hardware, kernel, initramfs, options, timeout):
        self.folder = folder
        self.timeout = timeout
        self.deadline = time.monotonic() + timeout
        for name in ("console.log", "disk.log", "host.log", "stall"):
            (folder / name).touch()

        with contextlib.ExitStack() as self._cleanup:
            self._start_disk(hardware)
            self.port, guest_end = socket.socketpair()
            self._cleanup.enter_context(self.port)
            with guest_end:
                self._start_qemu(
                    hardware.cpus, *emulator_command(),
                    *qemu_devices(hardware, folder / "disk.sock"),
                    "-chardev", f"socket,id=agent,fd={guest_end.fileno()}",
                    "-monitor", f"unix:{option_text(folder / 'monitor')},server=on,wait=off",
                    "-device", "virtio-serial-pci,max_ports=2",
                    "-device", "virtserialport,chardev=agent",
                    "-serial", f"file:{folder / 'console.log'}", "-no-reboot",
                    *direct_boot(kernel, initramfs, options), pass_fds=[guest_end.fileno()])
            if hardware.faults.stall:
                threading.Thread(target=self._keep_replies_coming, daemon=True).start()
            self._cleanup = self._cleanup.pop_all()

    def _start_qemu(self, cpus, *command, **options):
        """Retries, since QEMU 10.0 with several CPUs can abort while PCI is set up.

        Linux has not used the disk by then.
        """
        for _ in range(START_TRIES):
            self._qemu = self._spawn(*command, **options)
            while (cpus > 1 and self.running and time.monotonic() < self.deadline
                   and not self.console
                   and (self.folder / "disk.log").read_text().count("\n") <= FIRMWARE_READS):
                time.sleep(POLL_SECONDS)
            if self._qemu.poll() not in (-signal.SIGABRT, -signal.SIGSEGV):
                return

    def _keep_replies_coming(self):
        """While a read stalls, QEMU 7.2 can hold a finished one back until the next reply."""
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as monitor:
            while self.running and monitor.connect_ex(str(self.folder / "monitor")):
                time.sleep(POLL_SECONDS)
            while (self.folder / "stall").exists() and monitor.recv(2**16):
                monitor.sendall(f'qemu-io -d disk "aio_read -q {UNUSED_MARK} 512"\n'.encode())
                time.sleep(POLL_SECONDS)

    def _spawn(self, program, *arguments, **options):
        with open(self.folder / "host.log", "ab") as log:
            process = subprocess.Popen(
                [tool(program), *map(str, arguments)], stdin=subprocess.DEVNULL, stdout=log,
                stderr=log, preexec_fn=die_with_parent, **options)
        self._cleanup.callback(process.wait)
        self._cleanup.callback(process.kill)
        return process

    def _start_disk(self, hardware):
        plugin = build_dir() / "simdisk.so"
        if not plugin.exists():
            raise GuestError(f"{plugin} is missing; `make demo` and `make check` build it")
        pid_file = self.folder / "disk.pid"
        writes = [f"writes={self.folder / 'writes'}"] if hardware.keep_writes else []
        nbdkit = self._spawn(
            "nbdkit", "--foreground", "--unix", self.folder / "disk.sock", "--pidfile", pid_file,
            plugin, f"file={hardware.disk}", f"model={hardware.model}",
            f"stretch={hardware.stretch}", f"log={self.folder / 'disk.log'}",
            f"marks={FILE_SYSTEM_BYTES}", f"while={self.folder / 'stall'}",
            *hardware.faults.parameters(), *writes)
        self._wait(pid_file.exists, nbdkit, "the simulated disk to start")

    def _wait(self, condition, process, what):
        while True:
            ended = process.poll() is not None
            result = condition()
            if result:
                return result
            if ended:
                raise self.error(f"{Path(process.args[0]).name} ended while waiting for {what}")
            if INITRAMFS_GAVE_UP in self.console:
                raise self.error(f"the initramfs gave up while waiting for {what}")
            if time.monotonic() > self.deadline:
                raise self.time_limit_error(what)
            time.sleep(POLL_SECONDS)

    def error(self, message):
        host_log = (self.folder / "host.log").read_text(errors="replace")
        return GuestError(f"{message}\n{host_log}The console ends with:\n{self.console[-4000:]}")

    def time_limit_error(self, what):
        return self.error(f"the time limit of {self.timeout} s passed while waiting for {what}")

    @property
    def console(self):
        return (self.folder / "console.log").read_text(errors="replace")

    @property
    def running(self):
        return self._qemu.poll() is None

    def end_stall(self):
        (self.folder / "stall").unlink()

    def wait_until(self, condition, what):
        return self._wait(condition, self._qemu, what)

    def wait_console(self, pattern):
        """Waits for a regular expression to show on the console, and returns its match."""
        return self.wait_until(lambda: re.search(pattern, self.console), repr(pattern))

    def wait_power_off(self):
        self.wait_console(POWERED_OFF)
        self.wait_until(lambda: not self.running, "the power to go off")

    def close(self):
        """Cuts the power, if it is still on, and reaps the processes."""
        self._cleanup.close()
