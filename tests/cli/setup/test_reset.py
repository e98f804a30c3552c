"""What reset removes, and what it says of the next boot."""
import re

from setup_roots import OWN_LIST, put


def test_reset_gets_past_a_vendors_list(on_root, root, status, add_list):
    on_root("enable", "--no-rebuild")
    add_list("usr/lib/bootwarm/boot.list")
    assert status()["next_boot"]["action"] == "replay"
    on_root("reset")
    assert status()["next_boot"]["action"] == "record"
    assert status()["list"]["path"] == "/usr/lib/bootwarm/boot.list"


def test_reset_promises_a_recording_only_if_the_next_boot_makes_one(on_root, root, add_list):
    on_root("enable", "--no-rebuild")
    add_list(OWN_LIST)
    assert "The next boot will be recorded" in on_root("reset").stdout
    add_list(OWN_LIST)
    put(root, "etc/bootwarm.conf", "enabled = no\n")
    assert re.search("will not be recorded: .*enabled", on_root("reset").stdout)
    put(root, "system-update")
    assert "will not be recorded: it installs updates offline" in on_root("reset").stdout
