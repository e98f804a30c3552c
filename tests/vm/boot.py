"""One boot of a guest: commands while it runs, and its measurements during and after."""

import re

from . import measures
from .agent import Agent
from .host import GuestError
from .launcher import Machine

# A kernel option starts the agent, so that it runs under any target, even in emergency mode.
BOOT_OPTIONS = "root=/dev/sda ro systemd.wants=guest-agent.service"
READY = r"guest: ready after ([\d.]+) s"
OBSERVER_BUFFER_KB = 8192  # for all CPUs together; about 130,000 reads
READ_TRACE = """unshare --mount sh -ec '
    mount -t tracefs tracefs /run/guest-tracefs
    cat /run/guest-tracefs/instances/observer/trace'"""


class Boot:
    """A context manager. Leaving it powers the guest off: cleanly, unless there was an error."""

    def __init__(self, folder, hardware, kernel, options="", observe=False, timeout=600):
        """folder holds the initramfs, and gets the logs."""
        words = [BOOT_OPTIONS, options]
        if observe:
            words.append(f"guest.observe={OBSERVER_BUFFER_KB // hardware.cpus}")
        self._launch = (folder, hardware, kernel, folder / "initramfs", " ".join(words), timeout)
        self._folder = folder
        self._observe = observe
        self._trace = None
        self._logs = None
        self._machine = None
        self._agent = None

    def __enter__(self):
        self._machine = Machine(*self._launch)
        self._agent = Agent(self._machine)
        return self

    def __exit__(self, error_type, error, traceback):
        try:
            if not error_type and self.running:
                self.power_off()
        finally:
            self.cut_power()

    @property
    def running(self):
        return self._machine is not None and self._logs is None

    def power_off(self):
        if self._observe:
            self._read_trace()
        self.start("exec systemctl poweroff --no-block")
        self.wait_power_off()

    def wait_power_off(self):
        """For a guest that turns itself off."""
        self._machine.wait_power_off()
        self.cut_power()

    def cut_power(self):
        self._agent.close()
        self._machine.close()
        # Kept in memory, so that a boot's figures outlive its guest's folder.
        self._logs = (self.console, self.requests)
        (self._folder / "initramfs").unlink(missing_ok=True)

    def wait_ready(self):
        """Waits until multi-user.target is reached and the recipe's services answer."""
        self.wait_console(READY)
        return self

    def wait_console(self, pattern):
        return self._machine.wait_console(pattern)

    def wait_until(self, condition, what):
        return self._machine.wait_until(condition, what)

    def end_stall(self):
        """Lets the disk serve the reads that its faults have stalled."""
        self._machine.end_stall()

    def start(self, script):
        """Starts shell text that ends with the power off. No other command can follow it."""
        self._agent.send(script)

    def run(self, script):
        """Runs shell text as root, and returns (status, stdout, stderr)."""
        return self._agent.run(script)

    def check(self, script):
        """Runs shell text that must succeed in every step, and returns its stdout."""
        status, stdout, stderr = self.run(f"set -e\n{script}")
        if status != 0:
            raise GuestError(f"{script!r} failed with status {status}:\n{stdout}{stderr}")
        return stdout

    @property
    def console(self):
        return self._logs[0] if self._logs else self._machine.console

    @property
    def requests(self):
        """The disk's whole log: reads, writes, flushes, marks and faults, in order of arrival."""
        if self._logs:
            return self._logs[1]
        return measures.parse_disk_log((self._folder / "disk.log").read_text())

    @property
    def writes(self):
        """With keep_writes, every write so far as (offset, bytes), in order."""
        return [write for write in measures.parse_kept_writes(self._folder / "writes") if write[1]]

    @property
    def reads(self):
        return self.reads_between(None, None)

    @property
    def marks(self):
        """When "mounted", "switch" and "ready" came, on the clock of the disk's log."""
        return {measures.MARKS[request.offset]: request.arrival
                for request in reversed(self.requests) if request.offset in measures.MARKS}

    def reads_between(self, after, before):
        """The disk's reads between two marks; None is the start or the end of the log."""
        return measures.between_marks(self._reads_and_marks(), after, before)

    def _reads_and_marks(self):
        return measures.reads_and_marks(self.requests)

    def figures(self):
        """The boot's figures up to the ready mark. Waits for that mark if the guest still runs."""
        if self.running:
            self.wait_ready()
        reads = self.reads_between(None, "ready")
        return measures.Figures(
            disk_seconds=measures.busy_seconds(reads),
            seeks=sum(read.seek for read in reads),
            bytes_read=measures.total_bytes(reads),
            boot_seconds=float(re.search(READY, self.console)[1]))

    def _read_trace(self):
        self._trace = measures.parse_trace(self.check(READ_TRACE))

    def _whole_trace(self):
        if self._observe and self.running:
            self._read_trace()
        if self._trace is None:
            raise GuestError("no trace: the boot was not observed, or its power was cut")
        return self._trace

    def observed(self, after=None, before="ready"):
        """The observer's reads between two marks, each with the name of its process."""
        return measures.between_marks(self._whole_trace(), after, before)

    def bytes_read_by_others(self, awaited_only=False):
        """What all but bootwarm read, from the root mount to the ready mark.

        Nothing waits for khugepaged, which reads whatever a list leaves of a large mapped file.
        """
        left_out = {measures.REPLAYER_COMM, measures.PROBER_COMM,
                    *(["khugepaged"] if awaited_only else [])}
        return measures.total_bytes(
            read for read in self.observed("mounted") if read.comm not in left_out)

    def check_observer(self):
        measures.check_agreement(self._whole_trace(), self._reads_and_marks())
