"""The replayer's I/O class under each scheduler, in boots with and without other reading."""

import bisect
from dataclasses import replace

from vm import SERVER, Guest, record
from vm.host import progress
from vm.images import disk_image

from .blocks import is_prefetch
from .runner import TIMEOUT_SECONDS, digest, product_digest
from .store import BenchError

RECIPE = replace(SERVER, drivers=("bfq",))
# The server's list is small. At this stretch its replay lasts as long as the desktop's.
STRETCH = 5
# Without a scheduler the class has no effect.
CHOICES = (("mq-deadline", "idle"), ("mq-deadline", "normal"), ("bfq", "idle"), ("bfq", "normal"),
           ("none", "normal"))
LOADS = ("quiet", "busy")
SET_SCHEDULER = 'KERNEL=="sda", ATTR{{queue/scheduler}}="{}"\n'
# Two readers far apart, as from a database's recovery, so that one always has a read waiting. They
# start just before the root switch, outlive it, and go on for half a minute.
OTHER_READING = {"/var/lib/dracut/hooks/cleanup/50-read.sh": """
    for gib in 5 30; do (
        trap '' TERM HUP
        dd if=/dev/sda of=/dev/null iflag=direct bs=1M skip=$((gib << 10)) count=200 &
    ) </dev/null >/dev/null 2>&1; done
    """}


def longest_hold(boot):
    """The longest time that the guest queued a replayer's read before sending it to the disk."""
    reads = boot.observed("mounted", None)
    to_guest_clock = boot.figures().boot_seconds - boot.marks["ready"]
    arrivals = sorted((read.offset, read.arrival + to_guest_clock)
                      for read in boot.reads_between("mounted", None))
    holds = []
    for read in filter(is_prefetch, reads):
        offset, arrival = arrivals[min(bisect.bisect(arrivals, (read.offset,)), len(arrivals) - 1)]
        if offset == read.offset:
            holds.append(arrival - read.time)
    # The quickest read gives the offset between the two clocks.
    return max(holds) - min(holds)


def measure_boot(recorded, kernel, load, scheduler, priority):
    files = {"/etc/udev/rules.d/10-scheduler.rules": SET_SCHEDULER.format(scheduler),
             **(OTHER_READING if load == "busy" else {})}
    with recorded.clone() as guest, guest.boot(kernel, options=f"rd.bootwarm.priority={priority}",
                                               stretch=STRETCH, initramfs_files=files,
                                               timeout=TIMEOUT_SECONDS) as boot:
        figures = {**boot.figures()._asdict(), "hold_seconds": longest_hold(boot)}
        if f"[{scheduler}]" not in boot.check("cat /sys/block/sda/queue/scheduler"):
            raise BenchError(f"the disk did not take the scheduler {scheduler}")
        boot.cut_power()
    return figures


def measure_schedulers(store, settings):
    conditions = {"guest": digest([disk_image(RECIPE).parent.name, settings.kernel]),
                  "product": product_digest(RECIPE)}
    store.settle_stale(["schedulers"], conditions, settings.discard_stale)
    if store.read("schedulers"):
        return
    cases = [(load, *choice) for load in LOADS for choice in CHOICES]
    with Guest(RECIPE) as guest, store.saving("schedulers", conditions) as (_, summary):
        record(guest, kernel=settings.kernel, stretch=STRETCH, timeout=TIMEOUT_SECONDS)
        summary["rows"] = rows = {" ".join(case): [] for case in cases}
        for number in range(1, settings.rounds + 1):
            for case in cases if number % 2 else reversed(cases):
                boot = measure_boot(guest, settings.kernel, *case)
                rows[" ".join(case)].append(boot)
                progress(f"Round {number}, {', '.join(case)}: {boot['boot_seconds']:.1f} s, "
                         f"longest hold {boot['hold_seconds']:.1f} s")
