"""The worker and the guard outlive the initramfs's units without complaint, and end at shutdown."""

import pytest

from vm import DEBIAN_12_SERVER, SERVER, Guest
from vm.host import run

# An overlay is asked for, so the unit leaves the work to the hook. No module mounts one.
BY_HOOK = "rd.overlay"


@pytest.mark.parametrize("recipe, options", [(SERVER, ""), (SERVER, BY_HOOK),
                                             (DEBIAN_12_SERVER, "")],
                         ids=["unit", "hook", "unit on Debian 12"])
def test_nothing_is_left_in_a_stopped_unit(recipe, options):
    with Guest(recipe) as guest:
        # With no recorder, only the shutdown can end the guard.
        with guest.boot(model="instant", observe=False, timeout=1200, says_it_rotates=True,
                        options=f"{options} systemd.mask=bootwarm-record.service") as boot:
            journal = boot.wait_ready().check("journalctl --boot --no-pager --output=cat")
            cgroup = boot.check("cat /proc/$(pgrep -x bootwarm-guard)/cgroup")
        assert "Stopped bootwarm-replay.service" in journal
        assert "remains running" not in journal and "left-over process" not in journal
        assert cgroup == "0::/init.scope\n"
        assert (journal.index("recording this boot") > journal.index("initrd-root-fs.target")
                ) == (options == BY_HOOK)
        assert "Waiting for process" not in boot.console
        assert b"needs_recovery" not in run("dumpe2fs", "-h", guest.disk).stdout
