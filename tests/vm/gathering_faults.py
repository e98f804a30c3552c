"""Power cuts and write errors during a live gathering on the small guest, and their verdict."""

import os
import random
import re
import subprocess
from pathlib import Path

from . import small
from .ext_contents import blocks_of, contents, e2fsck_complaints
from .host import GuestError, copy_disk, tool
from .launcher import DiskFaults
from .recipes import STOCK

N_POWER_CUTS, N_FAILURES = 200, 20
FOLDERS = ("usr", "etc", "home")
ENDED = r"bootwarm: gathering (finished|stopped|failed|refused).*\n"
# All that e2fsck may say: that it replays the journal and frees the donor, and its summary.
HARMLESS = (r"recovering journal|check forced|\d+/\d+ blocks$|Deleted inode \d+ has zero dtime"
            r"|Clearing orphaned inode \d+ \(uid=0, gid=0, mode=0100600")
SECTOR_BYTES, BLOCK_BYTES = 512, 4096


def after_power_cut(writes, n_sent, dice):
    """What a disk with a write cache may hold once it has been sent that many writes.

    All before the last flush is there. Each later write is there, is missing, or is cut short.
    Only the superblock is never torn: ext4 needs e2fsck after that, whatever was going on.
    """
    n_flushed = max((n for n in range(n_sent) if not writes[n][1]), default=0)
    yield from writes[:n_flushed]
    for offset, data in writes[n_flushed:n_sent]:
        n_sectors = len(data) // SECTOR_BYTES
        kept = dice.choice((0, n_sectors, n_sectors, dice.randrange(n_sectors + 1)))
        yield offset, data[:(kept if offset > 0 else n_sectors * (kept > 2)) * SECTOR_BYTES]


class Gathering:
    """One gathering that nothing disturbs, from which the disturbed ones are derived."""

    def __init__(self, folder, kernel=STOCK):
        self.kernel = kernel
        self.before, self.after, self.scratch = (
            Path(folder, name) for name in ("before", "after", "scratch"))
        small.write_disk(self.before)
        self.contents = contents(self.before, FOLDERS)
        copy_disk(self.before, self.after)
        self.boot = small.boot(self.after, kernel, keep_writes=True)
        self.n_writes = sum(bool(data) for _, data in self.boot.writes)

    def moved_blocks(self):
        """Those of the many small files, as the gathering left them."""
        return blocks_of(self.after, [path for path in self.contents
                                      if path[-1].isdigit() and path.count("/") == 4])

    def damage(self, disk):
        """What is wrong with a disk whose journal has been replayed; "" if nothing is."""
        found = contents(disk, FOLDERS)
        changed = [path for path in self.contents | found
                   if found.get(path) != self.contents.get(path)]
        return e2fsck_complaints(disk) + "".join(f"{path} has changed\n" for path in changed)

    def damage_after_boot(self):
        """The boot replays the journal, and fails by itself if init does not run."""
        small.boot(self.scratch, self.kernel)
        return self.damage(self.scratch)

    def damage_after_write_error(self):
        """ext4 then asks for a check, and leaves the donor for it to free. An initramfs runs it."""
        done = subprocess.run([tool("e2fsck"), "-p", self.scratch], capture_output=True, text=True)
        print(done.stdout)
        repairs = [line for line in done.stdout.splitlines() if not re.search(HARMLESS, line)]
        donors = set(re.findall(r"inode (\d+)", done.stdout))
        if done.returncode > 1 or repairs or len(donors) > 1:
            return done.stdout + done.stderr
        return self.damage_after_boot()

    def write_scratch(self, writes):
        copy_disk(self.before, self.scratch)
        with open(self.scratch, "r+b") as disk:
            for offset, data in writes:
                os.pwrite(disk.fileno(), data, offset)

    def cut_power(self, point):
        """The points are spread evenly over the writes and flushes."""
        n_sent = 1 + point * len(self.boot.writes) // N_POWER_CUTS
        self.write_scratch(after_power_cut(self.boot.writes, n_sent, random.Random(point)))

    def new_place(self):
        """The bytes that hold the moved data, in which a failed write leaves rubbish."""
        first = min(self.moved_blocks())
        return first * BLOCK_BYTES, int(self.boot.status["gathered_bytes"])

    def fail_writes(self, point):
        """At even points one write's blocks go bad; at odd ones every write fails from there on."""
        # The number of writes varies a little, so a point near the end may have to step back.
        for n_writes in range(self.n_writes, self.n_writes * 8 // 10, -1 - self.n_writes // 50):
            first = point * (n_writes - 1) // (N_FAILURES - 1)
            boot = self.disturb(DiskFaults(break_writes=((first, 10**6 if point % 2 else 1),),
                                           spoil=(self.new_place(),)))
            if any(request.kind == "error" for request in boot.requests):
                return
        raise GuestError(f"the gathering ended before its write number {first}")

    def disturb(self, faults):
        """Gathers on the scratch disk, until that has ended. An aborted journal ends the boot."""
        copy_disk(self.before, self.scratch)
        boot = small.boot(self.scratch, self.kernel, until=ENDED, faults=faults)
        print(re.search(ENDED, boot.console)[0])
        return boot
