"""Runs of real boots: services that come and go, lost events, short memory, a late remount."""

import pytest

from probes import (INSTANCE, blocks_read, listed_blocks, replayer_bytes, replayer_reads,
                    shown_list, status)
from vm.cycle import finish_refresh, finish_recording
from vm.guest import Guest

MIB = 2**20
UNITS = "/etc/systemd/system"
# The recorded boot ran sleep while it waited for its services, and faster boots do not. Running it
# here keeps it from being dropped as unused, which would rewrite the list.
NEW_SERVICE = """[Service]
Type=oneshot
ExecStart=sleep 0
ExecStart=/usr/bin/sha224sum /srv/new-service
[Install]
WantedBy=multi-user.target
"""
# Takes all but a few MiB, early, and gives them back before the boot goes on.
HOG = """[Unit]
DefaultDependencies=no
Before=sysinit.target
[Service]
Type=oneshot
ExecStart=sh -c 'dd if=/dev/zero of=/dev/null count=1 iflag=fullblock \\
    bs=$$(($$(grep MemAvailable /proc/meminfo | tr -dc 0-9) - 8192))K'
"""


def boot_once(guest, script=":", options="", **settings):
    """Runs the script when the refresh is over. The boot gains its status."""
    with guest.boot(model="instant", options=f"rd.bootwarm.wait=all {options}", **settings) as boot:
        boot.status = status(finish_refresh(boot))
        boot.check(script)
    return boot


def data_of(guest, path):
    return listed_blocks(extent for extent in shown_list(guest)["extents"]
                         if extent.get("path") == path)


def test_services_come_and_go(recorded):
    with recorded.clone() as guest:
        guest.put("/srv/new-service", b"x" * MIB)
        guest.put(f"{UNITS}/new.service", NEW_SERVICE)
        boot_once(guest, "systemctl enable new; systemctl disable ssh\n"
                         "sed -i '/\\/22$/d; /greeting/d' /usr/local/lib/guest/services-answer")
        assert data_of(guest, "/usr/sbin/sshd") and not data_of(guest, "/srv/new-service")

        boot_once(guest)
        second = boot_once(guest)
        for path in ("/srv/new-service", "/usr/bin/sha224sum"):
            assert data_of(guest, path) and data_of(guest, path) <= blocks_read(
                replayer_reads(second))
        assert len(data_of(guest, "/srv/new-service")) == 256

        third = boot_once(guest)
        assert {boot.status["refresh"]["state"] for boot in (second, third)} == {"unchanged"}
        assert data_of(guest, "/usr/sbin/sshd")
        boot_once(guest)
        assert not data_of(guest, "/usr/sbin/sshd") and data_of(guest, "/usr/sbin/nginx")


def test_later_boots_fill_the_gap_of_an_overflow(cycle):
    shrink = {"/var/lib/dracut/hooks/cleanup/10-shrink.sh": f"echo 16 >{INSTANCE}/buffer_size_kb\n"}
    with Guest() as guest:
        with guest.boot(model="instant", initramfs_files=shrink) as boot:
            finish_recording(boot)
            assert status(boot)["recording"]["lost_events"] > 1000
        shares = [1 - boot_once(guest).bytes_read_by_others() / cycle.cold.bytes_read_by_others()
                  for _ in range(3)]
    print("\nShares after an overflow:", shares)
    assert shares[0] < 0.9 and shares[2] >= 0.95


def test_short_memory_shows_in_status_and_bootwarm_backs_off(recorded):
    with recorded.clone() as guest:
        guest.put(f"{UNITS}/hog.service", HOG)
        guest.symlink(f"{UNITS}/sysinit.target.wants/hog.service", "../hog.service")
        first, second, third = (boot_once(guest, memory_mb=320) for _ in range(3))
    for boot in (first, second):
        measured = boot.status["measured"]
        print("\nShort of memory:", measured)
        assert measured["pages_evicted"] > measured["pages_evicted_unused"] > 2000
        assert measured["direct_reclaims"] > 0
        assert measured["direct_reclaim_us"] >= measured["direct_reclaim_max_us"] > 0
    assert first.status["backoff"] is None
    backoff = second.status["backoff"]
    assert backoff["cause"] == "evicted" and "evicted" in second.status["next_boot"]["reason"]
    # Finding and reading the list is no prefetch.
    assert replayer_bytes(third) <= backoff["limit_bytes"] + MIB < 0.8 * replayer_bytes(second)
    print(replayer_bytes(second), replayer_bytes(third), third.status["measured"])


@pytest.mark.parametrize("fstab_options", ["defaults", "ro"])
def test_read_only_root_is_recorded_only_if_it_is_to_become_writable(fstab_options):
    with Guest() as guest:
        guest.put("/etc/fstab", f"/dev/sda / ext4 {fstab_options} 0 1\n")
        # The services that the guest waits for cannot start on a read-only root.
        options = "systemd.mask=systemd-remount-fs.service systemd.mask=guest-ready.service"
        with guest.boot(model="instant", observe=False, options=options) as boot:
            boot.check("systemctl is-system-running --wait || :; bootwarm done --wait")
            facts = status(boot)
            if fstab_options == "ro":
                assert "read-only" in facts["boot"]["reason"] and facts["recording"] is None
                assert boot.run(f"test -d {INSTANCE}").status == 1
            else:
                assert facts["recording"]["state"] == "waiting" and facts["list"] is None
                boot.check("mount -o remount,rw /; while pgrep -x bootwarm; do sleep 0.5; done")
                assert status(boot)["list"]["files"] > 300
