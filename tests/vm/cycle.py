"""The three boots that show what bootwarm does: cold, recording, prefetched."""

from typing import NamedTuple

from .boot import Boot
from .host import GuestError

LIST = "/var/lib/bootwarm/boot.list"
WAIT_FOR_RECORDER = "until test -e /run/bootwarm/recording; do sleep 0.5; done"
WAIT_FOR_PASS = ("systemctl is-system-running --wait >/dev/null || :; "
                 "while pgrep -f 'bootwarm refres[h]' >/dev/null; do sleep 0.5; done")


class Cycle(NamedTuple):
    cold: Boot
    recording: Boot
    prefetched: Boot


def finish_recording(boot):
    """Ends a running boot's recording, and waits until its list is written."""
    boot.wait_ready()
    boot.check("bootwarm done --wait")
    if boot.run(f"test -s {LIST}").status != 0:
        journal = boot.run("journalctl --boot --no-pager | grep -i bootwarm").stdout
        raise GuestError(f"the recording boot left no {LIST}:\n{journal}")


def finish_pass(boot):
    """Ends the watching of a prefetched boot, and waits for the pass that follows it."""
    boot.wait_ready().check(f"bootwarm done --wait; {WAIT_FOR_PASS}")
    return boot


def record(guest, **settings):
    """Boots a guest that has no list, which leaves it with one. settings go to Guest.boot()."""
    with guest.boot(**settings) as boot:
        finish_recording(boot)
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
