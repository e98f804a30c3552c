"""A/B slots whose file systems have one UUID, with an initramfs and a state partition in common."""

import pytest

from probes import WAIT_FOR_REPLAY
from rows import report
from vm.appliance import Appliance, source_tree, write_partitioned_disk
from vm.host import run
from vm.measures import share_prefetched
from vm.sealed import FSTAB, ROOT_MIB, bootwarm, make_earlier, put_files, write_image, write_into
from vm.stacks import record_boot

UUID = "b0070000-0000-4000-8000-0000000000ab"
SLOT_A, SLOT_B = "root=/dev/sda2", "root=/dev/sda3"


def write_slot(image, version, earlier):
    with source_tree(product=True) as tree:
        if earlier:
            make_earlier(tree)
        put_files(tree, {
            "etc/fstab": f"{FSTAB}/dev/sda4 /srv ext4 x-initrd.mount 0 0\n",
            "etc/bootwarm.conf": "state = /srv/bootwarm\n",
            "usr/lib/os-release": f'ID=debian\nIMAGE_VERSION="{version}"\n'})
        write_image("ext4", tree, image)
    run("tune2fs", "-U", UUID, image)


@pytest.fixture
def guest(tmp_path):
    disk = tmp_path / "disk"
    offsets = write_partitioned_disk(disk, (ROOT_MIB, ROOT_MIB, 100))
    for offset, version in zip(offsets, ("1", "2")):
        write_slot(tmp_path / "slot", version, earlier=version == "1")
        write_into(disk, offset, tmp_path / "slot")
    run("mke2fs", "-q", "-F", "-t", "ext4", "-E", f"offset={offsets[2]}", disk, "100M")
    with Appliance(disk, "") as guest:
        yield guest


def prefetched(guest, slot, **settings):
    with guest.boot(options=slot, **settings) as boot:
        boot.wait_ready().check(WAIT_FOR_REPLAY)
        boot.report = report(boot)
    assert boot.report["action"] == "replay"
    return boot


def test_each_slot_uses_the_list_that_fits_it(guest, tmp_path):
    def export(boot):
        (tmp_path / "profile").write_text(boot.check("bootwarm export"))

    # A recorded boot reads what a cold one does.
    recording_a = record_boot(guest, options=SLOT_A, then=export)

    lists = {number: tmp_path / f"{number}.list" for number in (2, 3)}
    for number, path in lists.items():
        bootwarm("build", tmp_path / "profile", "--image", guest.disk, "--partition", number,
                 "-o", path)
    uuid_b = run("sfdisk", "--part-uuid", guest.disk, 3).stdout.decode().strip().lower()
    from_initramfs = prefetched(guest, SLOT_B, initramfs_files={
        "/usr/lib/bootwarm/boot.list": lists[2], "/usr/lib/bootwarm/boot-1.list": lists[2],
        f"/usr/lib/bootwarm/boot-{uuid_b}.list": lists[3]})
    assert from_initramfs.report["list"] == f"initramfs:/usr/lib/bootwarm/boot-{uuid_b}.list"

    # With no list for it, the second slot is recorded, and the first one's list is left alone.
    recording_b = record_boot(guest, options=SLOT_B)
    rolled_back, switched = prefetched(guest, SLOT_A), prefetched(guest, SLOT_B)
    assert rolled_back.report["list"] != switched.report["list"]
    assert rolled_back.report["changed_files"] == switched.report["changed_files"] == "0"
    assert share_prefetched(recording_a, rolled_back) >= 0.9
    assert share_prefetched(recording_b, switched) >= 0.9
    assert share_prefetched(recording_b, from_initramfs) >= 0.85
