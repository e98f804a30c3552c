"""The three boots that show what bootwarm does: cold, recording, prefetched."""

from typing import NamedTuple

from .boot import Boot
from .host import GuestError

LIST = "/var/lib/bootwarm/boot.list"
WAIT_FOR_RECORDER = "until test -e /run/bootwarm/recording; do sleep 0.5; done"
WAIT_FOR_TRACE = "while test -p /run/bootwarm/tracing; do sleep 0.5; done"
WAIT_FOR_UNIT = "while systemctl --quiet is-active bootwarm-{}.service; do sleep 0.5; done"
WAIT_FOR_REFRESH = ("systemctl is-system-running --wait >/dev/null || :; "
                    + WAIT_FOR_UNIT.format("refresh"))
# After the caches are dropped, it reads megabytes of mapped files again, at nice 19.
PAUSE_KHUGEPAGED = ("echo 86400000 >/sys/kernel/mm/transparent_hugepage/khugepaged/"
                    "scan_sleep_millisecs")


class Cycle(NamedTuple):
    cold: Boot
    recording: Boot
    prefetched: Boot


def target_seconds(boot):
    """When the default target was reached, since the kernel's start."""
    return int(boot.check("systemctl show --value --property=ActiveEnterTimestampMonotonic "
                          "default.target")) / 1e6


def wait_for_trace(boot):
    """Lets the boot's trace end by itself. Returns when that was, since the kernel's start."""
    boot.wait_ready()
    return float(boot.check(f"{WAIT_FOR_TRACE}; read -r now _ </proc/uptime; echo $now"))


def check_list_was_written(boot):
    if boot.run(f"test -s {LIST}").status != 0:
        journal = boot.run("journalctl --boot --no-pager | grep -i bootwarm").stdout
        raise GuestError(f"the recording boot left no {LIST}:\n{journal}")


def wait_for_recording(boot):
    """As wait_for_trace(), and then waits until the list is written."""
    ended_seconds = wait_for_trace(boot)
    boot.check(WAIT_FOR_UNIT.format("record"))
    check_list_was_written(boot)
    return ended_seconds


def finish_recording(boot):
    """Ends a running boot's recording, and waits until its list is written."""
    boot.wait_ready().check("bootwarm done --wait")
    check_list_was_written(boot)


def finish_refresh(boot):
    """Ends the watching of a prefetched boot, and waits for the refresh after boot."""
    boot.wait_ready().check(f"bootwarm done --wait; {WAIT_FOR_REFRESH}")
    return boot


def record(guest, **settings):
    """Boots a guest that has no list, which leaves it with one. settings go to Guest.boot()."""
    with guest.boot(**settings) as boot:
        boot.ended_seconds = wait_for_recording(boot)
        boot.settling_seconds = boot.ended_seconds - target_seconds(boot)
        boot.read_ahead_kib = int(boot.check("cat /sys/block/sda/queue/read_ahead_kb"))
    return boot


def measure(guest, **settings):
    """Boots until ready, and powers off."""
    with guest.boot(**settings) as boot:
        boot.wait_ready()
    return boot


def run_cycle(guest, announce=lambda step: None, options="", **settings):
    """Runs the three boots on a guest with no list, and calls announce(name) before each."""
    announce("cold")
    cold = measure(guest, options=f"{options} rd.bootwarm=0", **settings)
    announce("recording")
    recording = record(guest, options=options, **settings)
    announce("prefetched")
    return Cycle(cold, recording, measure(guest, options=options, **settings))
