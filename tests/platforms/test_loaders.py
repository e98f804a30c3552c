"""From `enable` to `disable` in guests that boot through firmware. Run with -s for the figures."""

from types import SimpleNamespace

import pytest

from probes import status
from vm.cycle import finish_refresh, record
from vm.firmware import CERTIFICATE, FirmwareGuest
from vm.measures import total_bytes

SECURE_BOOT = "od -An -tu1 -j4 /sys/firmware/efi/efivars/SecureBoot-*"
STATE = "systemctl is-system-running --wait; systemctl --failed --no-legend"


def live(loader):
    """Four boots: to enable, recorded, prefetched and then disabled, and cold."""
    seen = SimpleNamespace(loader=loader)
    with FirmwareGuest(loader) as guest:
        with guest.boot(model="instant") as boot:
            boot.wait_ready().check("bootwarm enable")
        record(guest)

        with guest.boot() as seen.prefetched:
            boot = finish_refresh(seen.prefetched)
            seen.cmdline = boot.check("cat /proc/cmdline")
            seen.table = boot.check("lsblk --nodeps --noheadings --output PTTYPE /dev/sda")
            if loader == "signed-uki":
                seen.secure_boot = boot.check(SECURE_BOOT)
                seen.signature = boot.check(f"sbverify --cert {CERTIFICATE} /efi/EFI/Linux/*.efi")
            boot.check("bootwarm disable")

        with guest.boot() as seen.cold:
            seen.state = seen.cold.wait_ready().run(STATE).stdout
            seen.disabled = status(seen.cold)
    return seen


@pytest.fixture(scope="module")
def grub():
    return live("grub")


@pytest.fixture(scope="module")
def uki():
    return live("signed-uki")


@pytest.fixture(params=["grub", "uki"])
def life(request):
    return request.getfixturevalue(request.param)


def reads_of_the_root(boot):
    """By the disk's log, which the observer must agree with. The loader's reads come earlier."""
    reads = boot.reads_between("mounted", "ready")
    assert total_bytes(boot.observed("mounted")) == pytest.approx(total_bytes(reads), rel=0.01)
    return reads


def test_the_boot_is_prefetched(life):
    cold, warm = reads_of_the_root(life.cold), reads_of_the_root(life.prefetched)
    share = 1 - life.prefetched.bytes_read_by_others() / life.cold.bytes_read_by_others()
    cold_seeks, warm_seeks = (sum(read.seek for read in reads) for reads in (cold, warm))
    print(f"\n{life.loader}: share {share:.1%}, {warm_seeks} seeks against {cold_seeks}, "
          f"{total_bytes(warm) / total_bytes(cold):.2f} of the cold boot's bytes")
    assert life.table == "gpt\n"
    assert share >= 0.90 and warm_seeks <= 0.75 * cold_seeks
    assert total_bytes(warm) <= 1.25 * total_bytes(cold)


def test_disable_leaves_it_booting_without_the_replayer(life):
    assert life.state == "running\n"
    assert not life.disabled["enabled"] and life.disabled["boot"] is None


def test_grub_loaded_the_kernel(grub):
    assert grub.cmdline.startswith("BOOT_IMAGE=/boot/vmlinuz-")


def test_secure_boot_is_on(uki):
    assert uki.secure_boot.split() == ["1"] and "verification OK" in uki.signature
