"""A desktop that comes up long after the default target. Run with -s to see the figures."""

from probes import status
from vm import BACKPORTS, Guest, measure, share_prefetched
from vm.cycle import target_seconds, wait_for_recording, wait_for_trace

# The login screen is idle for longer than the settling time, and then the session is busy.
LOGIN_SCREEN = "[Seat:*]\nautologin-user-timeout=30\n"
SETTINGS = {"kernel": BACKPORTS, "stretch": 2.5, "timeout": 1800}


def test_late_desktop_is_recorded_and_watched_to_its_end():
    with Guest("desktop") as guest:
        guest.put("/etc/lightdm/lightdm.conf.d/late.conf", LOGIN_SCREEN)
        cold = measure(guest, options="rd.bootwarm=0", **SETTINGS)
        with guest.boot(**SETTINGS) as recording:
            wait_for_recording(recording)
            late_seconds = recording.figures().boot_seconds - target_seconds(recording)
            assert status(recording)["recording"]["end"] == "settled"
        with guest.boot(**SETTINGS) as prefetched:
            watched_seconds = wait_for_trace(prefetched)
    share = share_prefetched(cold, prefetched)
    print(f"\nUp {late_seconds:.0f} s after the target; {share:.1%} prefetched\n"
          f"{cold.figures()}\n{prefetched.figures()}")
    assert late_seconds >= 60
    assert share >= 0.95
    # Or learning would take the session's files for unused.
    assert watched_seconds > prefetched.figures().boot_seconds
