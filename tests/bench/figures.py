"""From saved boots to the figures of each row."""

from statistics import median

from vm.layout import root_offset
from vm.measures import MAX_READ_GROWTH, ObservedRead
from vm.recipes import DESKTOP

from .blocks import BLOCK_BYTES, blocks_listed, blocks_read, is_prefetch
from .schedule import COUNTED, DISKS, GATHERED_ROWS, PEER_ROWS, REPLAYING_ROWS, ROWS

ROW_ORDER = [(disk, row) for disk in (*DISKS, "instant", COUNTED) for row in ROWS]


def saved_reads(store, name):
    return [ObservedRead(*read) for read in store.read(name, "reads.json")]


def waste(reads, used, data):
    """What was prefetched but not used. used, and data if known, are sets of blocks."""
    fetched = blocks_read(filter(is_prefetch, reads))
    figures = {"prefetched_bytes": len(fetched) * BLOCK_BYTES,
               "unused_bytes": len(fetched - used) * BLOCK_BYTES}
    if fetched & data:
        figures["unused_data_bytes"] = len((fetched & data) - used) * BLOCK_BYTES
        figures["unused_data_share"] = len((fetched & data) - used) / len(fetched & data)
    return figures


def share_prefetched(boot, cold_boots):
    """None for a boot that read so much more than a cold one that its share does not count."""
    if boot["bytes_read"] > MAX_READ_GROWTH * median(cold["bytes_read"] for cold in cold_boots):
        return None
    return 1 - boot["others_bytes"] / median(cold["others_bytes"] for cold in cold_boots)


def load_rows(store):
    """{(disk, row): [boot]}, in the table's order."""
    used = set(store.read("usage", "blocks.json") or ())
    data = {block + root_offset(DESKTOP) // BLOCK_BYTES for block
            in blocks_listed(store.read(".", "list.json") or {"extents": []}, ["data"])}
    rows = {key: [] for key in ROW_ORDER}
    for name in store.boot_names():
        boot = {"name": name, **store.read(name)}
        if used and boot["row"] in (*PEER_ROWS, *REPLAYING_ROWS):
            # vmtouch reads whole files, so the list cannot tell its data from its metadata.
            known_data = data if boot["row"] in REPLAYING_ROWS else set()
            boot.update(waste(saved_reads(store, name), used, known_data))
        rows[boot["disk"], boot["row"]].append(boot)

    for (disk, row), boots in rows.items():
        if row in (*PEER_ROWS, *REPLAYING_ROWS, *GATHERED_ROWS) and rows[disk, "cold"]:
            for boot in boots:
                boot["share_prefetched"] = share_prefetched(boot, rows[disk, "cold"])
    return {key: boots for key, boots in rows.items() if boots}


def spread(boots, field):
    """The median, least and greatest of a field; None unless every boot has it."""
    values = [boot.get(field) for boot in boots]
    if not values or None in values:
        return None
    return {"median": median(values), "min": min(values), "max": max(values)}
