"""Names the reads that a prefetched boot still sends to the disk."""

import collections
import re

from vm.host import run
from vm.layout import root_offset, root_path
from vm.measures import Request
from vm.recipes import DESKTOP

from .blocks import BLOCK_BYTES, block_range, blocks_listed, is_prefetch
from .figures import saved_reads
from .report import aligned
from .store import BenchError

RESERVED_INODES = {7: "reserved for resizing", 8: "journal"}
NO_OWNER = "no file's (a probe of the device, or a new file)"
NUMBERS_IN_A_COMMAND = 500
GROUP_PART = re.compile(
    r"(superblock|Group descriptors|Block bitmap|Inode bitmap|Inode table) at (\d+)(?:-(\d+))?")


def debugfs(disk, commands):
    return run("debugfs", "-f", "-", disk,
               input="\n".join(commands).encode()).stdout.decode(errors="backslashreplace")


def look_up(disk, command, numbers):
    """What icheck or ncheck says of each number that it knows."""
    numbers = [str(number) for number in sorted(numbers)]
    output = debugfs(disk, [" ".join([command, *numbers[start:start + NUMBERS_IN_A_COMMAND]])
                            for start in range(0, len(numbers), NUMBERS_IN_A_COMMAND)])
    return {int(number): answer
            for number, answer in re.findall(r"^(\d+)\t([^<].*)$", output, re.MULTILINE)}


def fixed_blocks(layout, blocks):
    """{block: (kind, its inodes)} for those in the tables that dumpe2fs describes."""
    in_block = BLOCK_BYTES // int(re.search(r"Inode size:\s*(\d+)", layout)[1])
    found, next_inode = {}, 1
    for kind, first, last in GROUP_PART.findall(layout):
        part = range(int(first), int(last or first) + 1)
        n_inodes = in_block if kind == "Inode table" else 0
        for block in blocks.intersection(part):
            inode = next_inode + (block - part.start) * n_inodes
            found[block] = (kind.lower(), range(inode, inode + n_inodes))
        next_inode += len(part) * n_inodes
    return found


def owned_blocks(disk, blocks):
    """As fixed_blocks(), for blocks that belong to an inode."""
    owners = {block: int(inode) for block, inode in look_up(disk, "icheck", blocks).items()}
    stats = debugfs(disk, [f"stat <{inode}>" for inode in set(owners.values())])
    types = dict(re.findall(r"^Inode: (\d+) +Type: (\w+)", stats, re.MULTILINE))
    kinds = {int(block): "extent tree" for block in re.findall(r"\(ETB\d+\):(\d+)", stats)}
    for block, inode in owners.items():
        kind = RESERVED_INODES.get(inode, types[str(inode)])
        kinds.setdefault(block, "file data" if kind == "regular" else kind)
    return {block: (kinds[block], [inode]) for block, inode in owners.items()}


def name_blocks(disk, blocks):
    """{block: (kind, a path that it serves)}."""
    found = fixed_blocks(run("dumpe2fs", disk).stdout.decode(), blocks)
    found.update(owned_blocks(disk, blocks - found.keys()))
    paths = look_up(disk, "ncheck", {inode for _, inodes in found.values() for inode in inodes})
    names = dict.fromkeys(blocks, (NO_OWNER, "-"))
    for block, (kind, inodes) in found.items():
        path = next((paths[inode] for inode in inodes if inode in paths), "-")
        names[block] = (kind, re.sub("^//", "/", path))
    return names


def group_misses(reads, names, listed, waits):
    """[((kind, state), totals, [((process, path), totals)])], with the longest wait first.

    A read is named after its first block. waits has the seconds that each block took to come.
    """
    groups = collections.defaultdict(lambda: collections.defaultdict(collections.Counter))
    for read in reads:
        block = read.offset // BLOCK_BYTES
        kind, path = names[block]
        state = "listed but late" if block in listed else "not listed"
        groups[kind, state][read.comm, path].update(
            reads=1, bytes=read.length, seconds=waits.get(block, 0))

    def longest_first(items):
        return sorted(items, key=lambda item: (-item[1]["seconds"], -item[1]["bytes"]))

    return longest_first((key, sum(parts.values(), collections.Counter()),
                          longest_first(parts.items())) for key, parts in groups.items())


def columns(totals):
    return str(totals["reads"]), f"{totals['bytes'] / 1024:.0f}", f"{totals['seconds']:.2f}"


def print_misses(store, disk):
    boots = [name for name in store.boot_names() if name.startswith(f"boots/{disk}-bootwarm-")]
    if not boots:
        raise BenchError(f"{store.folder} holds no boot of the bootwarm row on {disk}")
    name = sorted(boots, key=lambda name: store.read(name)["boot_seconds"])[len(boots) // 2]
    reads = [read for read in saved_reads(store, name)[store.read(name)["reads_before_mount"]:]
             if not is_prefetch(read)]
    requests = [Request(*request) for request in store.read(name, "disk-log.json")]
    waits = {block: request.end - request.arrival for request in requests if request.kind == "read"
             for block in block_range(request.offset, request.length)}
    start = root_offset(DESKTOP) // BLOCK_BYTES
    blocks = {read.offset // BLOCK_BYTES for read in reads}
    in_root = name_blocks(root_path(DESKTOP, store.folder / "learnt/disk"),
                          {block - start for block in blocks if block >= start})
    names = {block: in_root.get(block - start, (NO_OWNER, "-")) for block in blocks}
    listed = {block + start for block in blocks_listed(store.read(".", "list.json"))}
    groups = group_misses(reads, names, listed, waits)

    print(f"Reads by other processes after the root mount, in {name}. Waits are from arrival at "
          "the disk,\nand may overlap. A wait for a read that the prefetcher sent is not seen.\n"
          "A block of an inode table is named after the first file in it.\n")
    print(aligned([("Reads", "KiB", "Wait, s", "Kind", "State"),
                   *((*columns(totals), *key) for key, totals, _ in groups)]))
    for (kind, state), _, parts in groups:
        print(f"\n{kind.capitalize()}, {state}:")
        print(aligned([(*columns(totals), *key) for key, totals in parts]))
