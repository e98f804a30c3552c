"""The disk's log, the observer's trace, and the figures that come from them."""

import re
from collections import Counter
from typing import NamedTuple

from .host import GuestError

# The file system fills the first 40 GiB. The guest reads one block just past it for each mark;
# the rest keeps those blocks clear of programs that probe a disk's end.
FILE_SYSTEM_BYTES = 40 << 30
DISK_BYTES = FILE_SYSTEM_BYTES + (16 << 20)
MARKS = {FILE_SYSTEM_BYTES + 4096 * slot: name
         for slot, name in enumerate(("mounted", "switch", "ready"))}

REPLAYER_COMM, PROBER_COMM = "bootwarm-replay", "bootwarm-probes"
MAX_READ_GROWTH = 1.25
MAX_OBSERVER_ERROR = 0.01
SECTOR_BYTES = 512

TRACE_COUNTS = re.compile(r"entries-in-buffer/entries-written: (\d+)/(\d+)")
TRACE_READ = re.compile(r" (\d+\.\d+): block_bio_queue: \d+,\d+ R\w* (\d+) \+ (\d+) \[(.*)\]$",
                        re.MULTILINE)


class Request(NamedTuple):
    """A line of the disk's log. Times are seconds on the host's time.monotonic()."""
    arrival: float
    start: float
    end: float
    kind: str  # read, write, flush or mark
    offset: int
    length: int
    seek: bool


class ObservedRead(NamedTuple):
    """A read as the guest's kernel queued it. The time is seconds since the kernel started."""
    time: float
    comm: str
    offset: int
    length: int


class Figures(NamedTuple):
    """A boot up to its ready mark. Disk time includes the stretch, as boot time does."""
    disk_seconds: float
    seeks: int
    bytes_read: int
    boot_seconds: float


def parse_disk_log(text):
    """The requests, in order of arrival. A line still being written is left out."""
    requests = []
    for line in text.split("\n")[:-1]:
        *times, kind, offset, length, seek = line.split()
        seconds = (int(nsec) / 1e9 for nsec in times)
        requests.append(Request(*seconds, kind, int(offset), int(length), seek == "1"))
    return sorted(requests)


def parse_kept_writes(path):
    """Each write as (offset, bytes), in order. A flush has no bytes."""
    writes = []
    with open(path, "rb") as kept:
        while (line := kept.readline()).endswith(b"\n"):
            offset, length = map(int, line.split())
            data = kept.read(length)
            if len(data) < length:
                break
            writes.append((offset, data))
    return writes


def parse_trace(text):
    kept, written = TRACE_COUNTS.search(text).groups()
    if kept != written:
        raise GuestError(f"the observer kept only {kept} of {written} reads")
    return [ObservedRead(float(time), comm, int(sector) * SECTOR_BYTES, int(sectors) * SECTOR_BYTES)
            for time, sector, sectors, comm in TRACE_READ.findall(text)]


def reads_and_marks(requests):
    return [request for request in requests if request.kind in ("read", "mark")]


def between_marks(reads, after, before):
    """The reads between two named marks, without any marks. None is the start or the end."""
    def position(name):
        for index, read in enumerate(reads):
            if MARKS.get(read.offset) == name:
                return index
        raise GuestError(f"the boot has not reached its {name!r} mark")

    span = reads[position(after) if after else None:position(before) if before else None]
    return [read for read in span if read.offset not in MARKS]


def busy_seconds(requests):
    """The time during which the disk served at least one of the requests."""
    busy = covered = 0.0
    for start, end in sorted((request.start, request.end) for request in requests):
        if end > covered:
            busy += end - max(start, covered)
            covered = end
    return busy


def total_bytes(reads):
    return sum(read.length for read in reads)


def unmatched_bytes(reads, others):
    """The bytes of the reads before the ready mark that the others do not have at any time.

    A read that is queued just before the mark can reach the disk after it, and the reverse.
    """
    def sectors(span):
        return Counter(sector for read in span for sector in range(
            read.offset // SECTOR_BYTES, (read.offset + read.length) // SECTOR_BYTES))

    return SECTOR_BYTES * (sectors(between_marks(reads, None, "ready")) - sectors(others)).total()


def check_agreement(observed, served):
    """Takes the observer's whole trace and all the disk's reads, each with its marks."""
    unserved, unseen = unmatched_bytes(observed, served), unmatched_bytes(served, observed)
    if unserved + unseen > MAX_OBSERVER_ERROR * total_bytes(between_marks(served, None, "ready")):
        raise GuestError(f"the observer missed {unseen} bytes that the disk served, "
                         f"and saw {unserved} that it did not")


def share_prefetched(cold, warm):
    """1 - (bytes that others read after the root mount / the same in the cold boot).

    A boot that read over 1.25 times the cold boot's bytes has no share, and raises GuestError.
    """
    cold.check_observer()
    warm.check_observer()
    growth = warm.figures().bytes_read / cold.figures().bytes_read
    if growth > MAX_READ_GROWTH:
        raise GuestError(f"the boot read {growth:.2f} times the cold boot's bytes; "
                         f"a share counts only up to {MAX_READ_GROWTH}")
    return 1 - warm.bytes_read_by_others() / cold.bytes_read_by_others()
