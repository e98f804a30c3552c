"""Reads and extents as sets of 4 KiB blocks."""

import math

from vm.measures import PROBER_COMM, REPLAYER_COMM

BLOCK_BYTES = 4096
PEER_COMM = "@vmtouch"


def is_prefetch(read):
    return read.comm in (REPLAYER_COMM, PEER_COMM, "@sweep", PROBER_COMM)


def block_range(offset, length):
    return range(offset // BLOCK_BYTES, (offset + length - 1) // BLOCK_BYTES + 1)


def blocks_read(reads):
    return {block for read in reads for block in block_range(read.offset, read.length)}


def blocks_listed(listing, kinds=("data", "metadata")):
    """listing is what `bootwarm show --json` prints."""
    return {block for extent in listing["extents"]
            if extent["kind"] in kinds and extent["physical"] is not None
            for block in block_range(extent["physical"], extent["length"])}


def files_by_first_use(listing):
    """The paths of the files whose data the list holds, by the first use of that data."""
    def first_use(extent):
        return math.inf if extent["first_use_ms"] is None else extent["first_use_ms"]

    data = [extent for extent in listing["extents"]
            if extent["kind"] == "data"]
    return list(dict.fromkeys(extent["path"] for extent in sorted(data, key=first_use)))


def sorted_ranges(listing):
    """The listed data by address, as sweep.c takes it."""
    data = sorted((extent["physical"], extent["offset"], extent["length"], extent["path"])
                  for extent in listing["extents"]
                  if extent["kind"] == "data" and extent["physical"] is not None)
    return "".join(f"{offset} {length} {path}\n" for _, offset, length, path in data)
