"""The facts that status gives on a scratch root."""
import os
import re

import pytest

from setup_roots import OBEYS_MODES, OWN_LIST, put


def test_status_follows_the_life_of_a_list(on_root, root, status, add_list):
    fresh = status()
    assert fresh.pop("next_boot")["action"] == "none" and fresh.pop("enabled") is False
    assert "not enabled" in fresh.pop("summary")
    assert (fresh.pop("healthy"), fresh.pop("soft_reboot")) == (False, False)
    assert not any(fresh.pop("gathering").values())
    assert fresh.pop("history") == [] and set(fresh.values()) == {None}

    on_root("enable", "--no-rebuild")
    assert status()["next_boot"]["action"] == "record"
    assert "did not run" in on_root("status").stdout

    add_list(OWN_LIST)
    assert status()["next_boot"]["action"] == "replay" and status()["list"]["files"] == 1

    os.truncate(root / OWN_LIST, 100)
    damaged = status()
    assert damaged["next_boot"]["action"] == "record"
    assert damaged["list"]["usable"] is False and damaged["list"]["files"] is None
    assert damaged["list"]["reason"] in on_root("status").stdout

    assert "bootwarm reset" in on_root("disable", "--no-rebuild").stdout
    on_root("reset")
    assert os.listdir((root / OWN_LIST).parent) == []


def test_a_closed_list_is_unknown(on_root, root, status, add_list):
    on_root("enable", "--no-rebuild")
    add_list(OWN_LIST)
    (root / OWN_LIST).chmod(0)
    facts = status(wrapper=OBEYS_MODES)
    assert facts["list"]["usable"] is facts["list"]["files"] is facts["next_boot"]["action"] is None
    assert "unknown" in on_root("status", wrapper=OBEYS_MODES).stdout


def test_status_reads_the_boots_status_file(on_root, root, status):
    put(root, "run/bootwarm/boot", "action=replay\nstate=running\nfiles=1\nnoise\nbatches=-1\n"
        "reason=\x1b[2J\nstate=finished\nfiles=12\nheld_ms=0\ndata_bytes=3145728")
    assert {key: value for key, value in status()["boot"].items() if value is not None} == {
        "action": "replay", "state": "finished", "files": 12, "held_ms": 0, "data_bytes": 3145728,
        "reason": "\x1b[2J"}
    text = on_root("status").stdout
    assert "3.0 MiB" in text and "\x1b" not in text and "Batches" not in text


def test_status_follows_a_recording(on_root, root, status):
    put(root, "run/bootwarm/boot", "action=record\n")
    os.mkfifo(root / "run/bootwarm/tracing")
    assert status()["recording"]["state"] == "running"
    (root / "run/bootwarm/tracing").unlink()
    assert status()["recording"]["state"] == "unsaved"
    put(root, "run/bootwarm/recording", "state=saved\nlost_events=7\n")
    assert status()["recording"]["state"] == "saved" and status()["recording"]["lost_events"] == 7
    assert "Lost events:" in on_root("status").stdout


def test_status_shows_settings(on_root, root, status):
    on_root("enable", "--no-rebuild")
    put(root, "etc/bootwarm.conf", "enabled=0\nmode=sideways\n")
    assert status()["next_boot"]["action"] == "none"
    assert "sideways" in status()["bad_setting"] and "sideways" in on_root("status").stdout


def test_status_tells_recent_boots_and_why_it_backs_off(on_root, root, add_list, status):
    add_list(OWN_LIST)
    on_root("enable", "--no-rebuild")
    put(root, "var/lib/bootwarm/limit", "0\n")
    put(root, "var/lib/bootwarm/history",
        "cause=2 limit_bytes=0 boots_left=3\nrecorded=1 boot_ms=9000\nrecorded=0 boot_ms=9900\n")
    put(root, "run/bootwarm/figures", "recorded=0 missed_bytes=4096\n")
    put(root, "run/bootwarm/boot", "action=replay\n")
    facts, text = status(), on_root("status").stdout
    assert [(boot["kind"], boot["boot_ms"]) for boot in facts["history"]] == [
        ("recorded", 9000), ("prefetched", 9900)]
    assert facts["backoff"]["cause"] == "slower" and facts["next_boot"]["action"] == "none"
    assert "slower with it than without" in text and "after 3 boots" in text
    assert re.search(r"\n  WHEN +KIND +TIME .*\n  unknown +recorded +9.0 s +- +- +-\n", text)

    assert facts["measured"]["missed_bytes"] == 4096
    assert {facts["measured"][key] for key in ("used_bytes", "direct_reclaims")} == {None}
    assert "Data used:      unknown\n" in text and "Direct reclaim: unknown\n" in text
    on_root("reset")
    assert (status()["history"], status()["backoff"]) == ([], None)


@pytest.mark.parametrize("fstab, action", [
    ("UUID=1 / ext4 errors=remount-ro 0 1\n/dev/sr0 /media auto ro\n", "record"),
    ("# UUID=1 / ext4 ro\n", "record"),
    ("UUID=1 / ext4 ro,rw\n", "record"),
    ("\r\n  UUID=1\t/  ext4  noatime,ro \r\n", "none"),
])
def test_a_root_that_stays_read_only_is_not_recorded(on_root, root, status, fstab, action):
    on_root("enable", "--no-rebuild")
    put(root, "etc/fstab", fstab)
    assert status()["next_boot"]["action"] == action
