"""Which boots a round holds, and in what order."""

DISKS = ("hdd", "emmc", "ssd")
ROWS = ("cold", "vmtouch", "sweep", "device", "bootwarm", "gathered", "regathered", "image",
        "unwatched", "recording", "instant")
PEER_ROWS = ("vmtouch", "sweep")
REPLAYING_ROWS = ("device", "bootwarm", "unwatched")
# Each of these boots the disk of the stage of that name, on which the list's blocks have moved.
GATHERED_ROWS = ("gathered", "regathered", "image")
USUAL_DISK = {**dict.fromkeys(("sweep", "gathered", "regathered", "unwatched", "recording"), "hdd"),
              "image": "emmc"}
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
                 if row != "instant" and (rows or USUAL_DISK.get(row, disk) == disk)]
        if disk == disks[0] and "instant" in (rows or ROWS):
            group.append(("instant", "instant"))
        turn = (number - 1) % max(len(group), 1)
        order += group[turn:] + group[:turn]
    return order
