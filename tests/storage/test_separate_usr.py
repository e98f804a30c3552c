"""The very first boot of a disk whose /usr is a partition of its own, with the list in it."""

import pytest

from probes import WAIT_FOR_REPLAY, status
from rows import add_row
from vm.appliance import Appliance, source_tree, write_ext4, write_partitioned_disk
from vm.cycle import measure
from vm.host import copy_disk, run, run_as_root
from vm.sealed import FSTAB, ROOT_MIB, bootwarm, put_files, record_profile, write_into

ROOT_TYPE, USR_TYPE = "4f68bce3-e8cd-4db1-96e7-fbcaf984b709", "8484680c-9521-48c6-9c11-b0720656f69e"
OPTIONS = "root=/dev/sda2 mount.usr=/dev/sda3 mount.usrflags=ro"
SIZES_MIB = (128, ROOT_MIB)


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    """Holds the disk, and a profile that was recorded on it."""
    folder = tmp_path_factory.mktemp("separate-usr")
    offsets = write_partitioned_disk(folder / "disk", SIZES_MIB)
    with source_tree(product=True) as tree:
        put_files(tree, {"etc/fstab": f"/dev/root / ext4 ro 0 0\n{FSTAB}"})
        write_ext4(tree / "usr", folder / "usr", f"{SIZES_MIB[1]}M", ("-O", "^has_journal"))
        run_as_root("find", tree / "usr", "-mindepth", "1", "-delete")
        write_ext4(tree, folder / "root", f"{SIZES_MIB[0]}M", ("-O", "^has_journal"))
    for number, name, kind in ((2, "root", ROOT_TYPE), (3, "usr", USR_TYPE)):
        write_into(folder / "disk", offsets[number - 2], folder / name)
        run("sfdisk", "--quiet", "--part-type", folder / "disk", str(number), kind)
    with Appliance(folder / "disk", OPTIONS) as guest:
        (folder / "profile").write_text(record_profile(guest))
    return folder


@pytest.fixture(scope="module")
def cold(work):
    with Appliance(work / "disk", OPTIONS) as guest:
        return measure(guest, options="rd.bootwarm=0")


# The application's data is on the root, so a list for /usr alone leaves that to the boot.
@pytest.mark.parametrize("row, options, least_share", [
    ("ext4 root and /usr, gathered", ["--gather"], 0.9), ("ext4 /usr alone", ["--usr"], 0.7)])
def test_the_embedded_list_is_found_and_used(row, options, least_share, work, cold, tmp_path):
    disk = tmp_path / "disk"
    copy_disk(work / "disk", disk)
    bootwarm("build", work / "profile", "--image", disk, "--embed", *options,
             "-o", tmp_path / "list")
    with Appliance(disk, OPTIONS) as guest, guest.boot() as boot:
        boot.wait_ready().check(WAIT_FOR_REPLAY)
        replayed = status(boot)["boot"]
    assert replayed["list"] == "/usr/lib/bootwarm/boot.list" and replayed["changed_files"] == 0
    assert not [request for request in boot.requests if request.kind == "write"]
    share, disk_time = add_row(row, cold, boot)
    assert share >= least_share and disk_time < 0.75
