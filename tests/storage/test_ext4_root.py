"""An ext4 root on a partition, on a machine whose disks mislead or whose kernel measures files."""

import json

import pytest

from probes import WAIT_FOR_REPLAY, blocks_read, listed_blocks, log_lines, replayer_reads
from rows import add_row, report
from vm.appliance import FIRST_PARTITION, MIB, write_partitioned_disk
from vm.cycle import LIST, finish_refresh, measure
from vm.host import run
from vm.stacks import cold_boot, record_boot, stack_guest

ROOT_DEVICE = "findmnt --noheadings --output SOURCE /"
ROOT_OFFSET = sum(FIRST_PARTITION) * MIB
IN_ORDER = "scsi_mod.scan=sync"  # or else two disks race for their names
NEVER_READ = "/home/application/0/spare-6"


@pytest.fixture(scope="module")
def other_disk(tmp_path_factory):
    disk = tmp_path_factory.mktemp("other") / "disk"
    (offset,) = write_partitioned_disk(disk, (100,))
    run("mke2fs", "-q", "-F", "-t", "ext4", "-E", f"offset={offset}", disk, "100M")
    return disk


@pytest.fixture(scope="module")
def recorded_second(other_disk):
    """The cold boot, and the guest after it was recorded as the second disk."""
    def note_root(boot):
        assert boot.check(ROOT_DEVICE).strip() == "/dev/sdb2"

    with stack_guest("ext4") as guest:
        cold = cold_boot(guest)
        record_boot(guest, then=note_root, disks_before=(other_disk,), observe=False,
                    options=IN_ORDER)
        yield cold, guest


def test_root_is_found_by_identity_after_device_names_swap(recorded_second, other_disk):
    cold, recorded = recorded_second
    with recorded.clone() as guest, guest.boot(disks_after=(other_disk,), options=IN_ORDER) as warm:
        assert warm.wait_ready().check(ROOT_DEVICE).strip() == "/dev/sda2"
        warm.check(WAIT_FOR_REPLAY)
        extents = json.loads(warm.check("bootwarm show --json"))["extents"]
    share, disk_time = add_row("ext4", cold, warm)
    assert share >= 0.9 and disk_time < 0.5
    on_disk = {block + ROOT_OFFSET // 4096 for block in listed_blocks(
        extent for extent in extents if extent["kind"] == "metadata")}
    assert len(on_disk) > 200 and on_disk <= blocks_read(warm.reads)


def test_setting_overrides_a_wrong_rotational_flag(recorded_second):
    def boot_with(options):
        with recorded_second[1].clone() as guest:
            return measure(guest, says_it_rotates=False, options=options, observe=False).figures()

    assert boot_with("rd.bootwarm.disk=hdd").seeks < 0.6 * boot_with("").seeks


def test_under_ima_no_listed_file_is_opened(recorded_second):
    with recorded_second[1].clone() as guest:
        with guest.boot(model="instant", options="rd.bootwarm=0 systemd.unit=basic.target",
                        observe=False) as boot:
            boot.check("systemctl start basic.target; "
                       f"(bootwarm export; echo {NEVER_READ}) | bootwarm build - -o {LIST}")
        with guest.boot(model="instant", options="ima_policy=tcb") as boot:
            finish_refresh(boot).check("bootwarm refresh; bootwarm replay")
            boot.check(f"""echo {NEVER_READ} | bootwarm build - --name unread
                bootwarm run --name unread -- true
                while grep -qsx bootwarm-run /proc/[0-9]*/comm; do sleep 1; done""")
            measured = boot.check("cat /sys/kernel/security/ima/ascii_runtime_measurements")
            assert "/usr/sbin/nginx" in measured and NEVER_READ not in measured
            assert any("IMA" in line for line in log_lines(boot))
            assert report(boot)["data_bytes"] == "0"
            # As another user, since root's own look would have the file measured.
            assert boot.check(f"chown nobody {NEVER_READ}; setpriv --reuid=nobody fincore "
                              f"--noheadings --output PAGES {NEVER_READ}").strip() == "0"
    assert len(blocks_read(replayer_reads(boot))) > 200
