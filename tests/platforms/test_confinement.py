"""The units' sandboxes, on systemd 252 and 257: how tight they are, and that they change no result.

Run with -s for the figures.
"""

import json
import re
from types import SimpleNamespace

import pytest

from probes import status
from vm import BACKPORTS, DEBIAN_12_SERVER, SERVER, STOCK, Guest, finish_recording
from vm.cycle import LIST, finish_refresh
from vm.host import SOURCE

MOST_EXPOSURE = {"record": 3.2, "finished": 0.9, "refresh": 2.0}
KEPT_UNCONFINED = re.compile(
    r"\[|(Description|DefaultDependencies|Condition\w+|After|Before|Conflicts|Type|"
    r"RemainAfterExit|Exec\w+|Nice|IOSchedulingClass|WantedBy)=")
# A refused call then kills the unit, where it would else fail unseen. Refresh does without these
# two, since its unit has already lowered its priority.
REFUSALS_KILL = "[Service]\nSystemCallErrorNumber=\n"
LOWERING_PRIORITY = "SystemCallFilter=setpriority ioprio_set\n"
MOUNT_NAMESPACES = ("readlink /proc/1/ns/mnt "
                    "/proc/$(systemctl show --value -p MainPID bootwarm-record)/ns/mnt")
UNHURRIED = {"options": "rd.bootwarm.settle=600", "timeout": 1800}
IMA_POLICY = "/sys/kernel/security/ima/policy"
UPDATE = "cp -p /usr/sbin/nginx /usr/sbin/nginx.new; mv /usr/sbin/nginx.new /usr/sbin/nginx; sync"
# build lists the modules of every kernel, and a refresh only those of kernels that are new.
HIDE_OTHER_KERNELS = ('find /usr/lib/modules -mindepth 1 -maxdepth 1 ! -name "$(uname -r)" '
                      "-exec mv -t /usr/share {} +")


def set_units(guest, confined):
    for name in MOST_EXPOSURE:
        unit = f"bootwarm-{name}.service"
        if confined:
            guest.put(f"/etc/systemd/system/{unit}.d/test.conf",
                      REFUSALS_KILL + (LOWERING_PRIORITY if name == "refresh" else ""))
            continue
        lines = (SOURCE / "integration/systemd" / unit).read_text().splitlines(True)
        guest.put(f"/usr/lib/systemd/system/{unit}",
                  "".join(filter(KEPT_UNCONFINED.match, lines)).replace("@PREFIX@", "/usr"))


def exposure(boot, name):
    report = boot.check(f"systemd-analyze security --no-pager bootwarm-{name}.service")
    return float(re.search(r"Overall exposure level for \S+ ([\d.]+)", report)[1])


def unit_results(boot):
    return boot.check("systemctl show --value -p Result " + " ".join(
        f"bootwarm-{name}" for name in MOST_EXPOSURE)).split()


def extents(boot, list_path=LIST):
    return json.loads(boot.check(f"bootwarm show --json {list_path}"))["extents"]


def system_data(listed):
    return {(extent["path"], extent["physical"] - extent["offset"]) for extent in listed
            if extent["kind"] == "data" and extent["path"].startswith(("/usr/", "/etc/"))}


def listed_bytes(listed, kind):
    return sum(extent["length"] for extent in listed if extent["kind"] == kind)


def live(recipe, kernel, confined):
    """A recording, and a prefetched boot whose pass finds a program replaced."""
    seen = SimpleNamespace()
    with Guest(recipe) as guest:
        set_units(guest, confined)
        with guest.boot(kernel, **UNHURRIED) as seen.recording:
            boot = seen.recording.wait_ready()
            seen.namespaces = boot.check(MOUNT_NAMESPACES).split()
            finish_recording(boot)
            seen.recorded, seen.results = extents(boot), unit_results(boot)
            seen.recording_report = boot.check("cat /run/bootwarm/recording").split()
        with guest.boot(kernel, **UNHURRIED) as seen.prefetched:
            boot = seen.prefetched.wait_ready()
            boot.check(f"chown nobody {LIST} $(dirname {LIST}); {UPDATE}")
            finish_refresh(boot)
            boot.check("while systemctl --quiet is-active bootwarm-refresh; do sleep 0.5; done")
            seen.results += unit_results(boot)
            seen.measured = status(boot)["measured"]
            seen.pass_report = boot.check("cat /run/bootwarm/refresh").split()
            seen.owner = boot.check(f"stat -c %U {LIST}")
            boot.check(f"{HIDE_OTHER_KERNELS}; "
                       "bootwarm export | bootwarm build - -o /run/again.list")
            seen.refreshed, seen.built_again = extents(boot), extents(boot, "/run/again.list")
            seen.exposures = {name: exposure(boot, name) for name in MOST_EXPOSURE}
            seen.under_ima = replay_after_a_policy_was_seen(boot)
    return seen


def replay_after_a_policy_was_seen(boot):
    """Debian's kernels never show their IMA policy, so a file stands in for it."""
    return boot.check(f"""
        echo 'measure func=FILE_CHECK' >/run/policy
        mount --bind /run/policy {IMA_POLICY}
        bootwarm replay >/dev/null
        umount {IMA_POLICY}
        bootwarm replay""")


@pytest.fixture(scope="module", params=[(SERVER, BACKPORTS), (DEBIAN_12_SERVER, STOCK)],
                ids=["systemd-257", "systemd-252"])
def lives(request):
    return live(*request.param, confined=True), live(*request.param, confined=False)


def test_each_unit_scores_as_the_docs_say(lives):
    confined, unconfined = lives
    print("\nexposure:", confined.exposures, "unconfined:", unconfined.exposures)
    assert min(unconfined.exposures.values()) > 9
    assert all(confined.exposures[name] <= most for name, most in MOST_EXPOSURE.items())


def test_no_unit_makes_a_call_that_is_refused(lives):
    assert lives[0].results == ["success"] * 6


def test_the_recorder_sees_the_systems_own_mounts(lives):
    systems, recorders = lives[0].namespaces
    assert systems == recorders


def test_the_recording_is_the_same(lives):
    confined, unconfined = (system_data(life.recorded) for life in lives)
    print("\nonly confined:", confined - unconfined, "only unconfined:", unconfined - confined)
    assert len(confined & unconfined) >= 0.97 * len(confined | unconfined) > 300
    for kind in ("data", "metadata"):
        assert listed_bytes(lives[0].recorded, kind) == pytest.approx(
            listed_bytes(lives[1].recorded, kind), rel=0.05)
    assert {"state=saved", "lost_events=0"} <= set(lives[0].recording_report)


def test_the_prefetched_boot_is_the_same(lives):
    confined, unconfined = (life.prefetched.figures() for life in lives)
    print("\nconfined:", confined, lives[0].measured, "\nunconfined:", unconfined,
          lives[1].measured)
    assert confined.bytes_read == pytest.approx(unconfined.bytes_read, rel=0.05)
    known, known_unconfined = ({key for key, value in life.measured.items() if value is not None}
                               for life in lives)
    assert known == known_unconfined >= {"prefetched_bytes", "missed_bytes"}


def test_the_pass_maps_as_root_does_and_keeps_the_lists_owner(lives):
    for life in lives:
        assert {"after=boot", "state=rewritten"} <= set(life.pass_report)
        assert system_data(life.refreshed) == system_data(life.built_again)
        assert system_data(life.refreshed) - system_data(life.recorded)
        assert listed_bytes(life.refreshed, "metadata") == pytest.approx(
            listed_bytes(life.built_again, "metadata"), rel=0.02)
    assert lives[0].owner == lives[1].owner


def test_an_ima_policy_is_known_to_those_who_cannot_read_it(lives):
    assert "IMA" in lives[0].under_ima
