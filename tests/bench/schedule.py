"""Which boots a round holds, and in what order."""

DISKS = ("hdd", "emmc", "ssd")
ROWS = ("cold", "vmtouch", "device", "bootwarm", "unwatched", "recording", "instant")
REPLAYING_ROWS = ("device", "bootwarm", "unwatched")
USUALLY_ON_HDD_ONLY = ("unwatched", "recording")
# A pseudo disk name: the instant disk, with one CPU whose clock counts instructions.
COUNTED = "counted"
COUNTED_ROWS = ("bootwarm", "unwatched")


def round_order(number, disks, rows=None):
    """The (disk, row) pairs of a round, counted from 1. rows=None asks for the usual ones.

    A disk's rows stay together, so that they run under a similar load on the host.
    """
    order = []
    for disk in disks:
        group = [(disk, row) for row in rows or ROWS
                 if row != "instant" and (rows or row not in USUALLY_ON_HDD_ONLY or disk == "hdd")]
        if disk == disks[0] and "instant" in (rows or ROWS):
            group.append(("instant", "instant"))
        turn = (number - 1) % max(len(group), 1)
        order += group[turn:] + group[:turn]
    return order
