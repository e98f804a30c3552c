"""A profile is recorded on one release's image, and makes the next one's very first boot fast."""

import json

import pytest

from probes import WAIT_FOR_REPLAY, is_tracing, status
from rows import add_row, assert_lists_the_used_data_alone
from vm.appliance import FIRST_PARTITION, MIB, source_tree
from vm.cycle import measure
from vm.measures import PROBER_COMM, REPLAYER_COMM, total_bytes
from vm.sealed import (FSTAB, ROOT_MIB, VENDOR_LIST, bootwarm, make_earlier, make_read_only,
                       put_files, record_profile, sealed_guest, write_image)


@pytest.fixture(scope="module")
def earlier_tree():
    with source_tree(product=True) as tree:
        make_read_only(tree)
        make_earlier(tree)
        yield tree


@pytest.fixture
def tree():
    with source_tree(product=True) as tree:
        make_read_only(tree)
        yield tree


@pytest.fixture
def record_earlier(earlier_tree, tree, tmp_path):
    def record(kind, **machine):
        write_image(kind, earlier_tree, tmp_path / "earlier")
        with sealed_guest(tmp_path / "earlier", **machine) as guest:
            profile = record_profile(guest)
        paths = [line.split("\t")[0] for line in profile.splitlines()
                 if "+" in line.partition("\t")[2]]
        files = [path for path in paths if (earlier_tree / path[1:]).is_file()]
        assert_lists_the_used_data_alone(files)
        changed = [path for path in files if (tree / path[1:]).exists()
                   and (tree / path[1:]).read_bytes() != (earlier_tree / path[1:]).read_bytes()]
        assert any("libc.so" in path for path in changed) and len(changed) > 5
        (tmp_path / "profile").write_text(profile)
        return tmp_path / "profile"

    return record


def cold_boot(image, **machine):
    with sealed_guest(image, **machine) as guest:
        return measure(guest, options="rd.bootwarm=0")


def first_boot(image, **machine):
    with sealed_guest(image, **machine) as guest, guest.boot() as boot:
        boot.wait_ready().check(WAIT_FOR_REPLAY)
        assert not is_tracing(boot)
        assert status(boot)["boot"]["action"] == "replay"
    assert not [request for request in boot.requests if request.kind == "write"]
    return boot


def missed_on_root(boot):
    return total_bytes(read for read in boot.observed("mounted")
                       if read.comm not in (REPLAYER_COMM, PROBER_COMM)
                       and 0 <= read.offset // MIB - sum(FIRST_PARTITION) < ROOT_MIB)


def test_ext4_alone_and_under_dm_verity(record_earlier, tree, tmp_path):
    profile, image = record_earlier("ext4", verity=True), tmp_path / "image"
    put_files(tree, {"etc/fstab": f"/dev/root / ext4 ro 0 0\n{FSTAB}"})
    write_image("ext4", tree, image)
    bootwarm("build", profile, "--image", image, "--embed", "-o", tmp_path / "new.list")
    bootwarm("build", profile, "--image", tmp_path / "earlier", "-o", tmp_path / "earlier.list")
    new, earlier = ({(extent["path"], extent["physical"]) for extent in
                     json.loads(bootwarm("show", "--json", tmp_path / name).stdout)["extents"]
                     if extent["kind"] == "data"} for name in ("new.list", "earlier.list"))
    assert len(new & earlier) < 0.1 * len(new)

    share, disk_time = add_row("ext4, read-only", cold_boot(image), first_boot(image))
    cold, first = cold_boot(image, verity=True), first_boot(image, verity=True)
    _, verity_disk_time = add_row("ext4 on dm-verity", cold, first)
    assert share >= 0.9 and max(disk_time, verity_disk_time) < 0.75
    # The kernel's workers read the hash partition, also for the replayer.
    assert missed_on_root(first) < 0.1 * missed_on_root(cold)


@pytest.mark.parametrize("row, options", [
    ("erofs", ""), ("overlay on erofs", "systemd.volatile=overlay")])
def test_erofs(record_earlier, tree, tmp_path, row, options):
    profile, image = record_earlier("erofs", options=options), tmp_path / "image"
    bootwarm("build", profile, "--root", tree, "-o", tree / VENDOR_LIST)
    write_image("erofs", tree, image)
    share, disk_time = add_row(row, cold_boot(image, options=options),
                               first_boot(image, options=options))
    assert share >= 0.9 and disk_time < 0.75


def test_squashfs_with_and_without_a_sort_file(record_earlier, tree, tmp_path):
    profile, image = record_earlier("squashfs"), tmp_path / "image"
    bootwarm("build", profile, "--root", tree, "-o", tree / VENDOR_LIST)
    write_image("squashfs", tree, image)
    cold = cold_boot(image)
    unsorted = first_boot(image)
    share, disk_time = add_row("squashfs", cold, unsorted)

    bootwarm("build", profile, "--root", tree, "--sorted", "-o", tree / VENDOR_LIST)
    bootwarm("export", tree / VENDOR_LIST, "--sort", "-o", tmp_path / "sort")
    write_image("squashfs", tree, image, "-sort", tmp_path / "sort")
    in_order = first_boot(image)
    sorted_share, sorted_disk_time = add_row("squashfs with the sort file", cold, in_order)
    assert min(share, sorted_share) >= 0.9 and max(disk_time, sorted_disk_time) < 0.75
    # Small files that the boot uses now share their blocks with each other.
    assert in_order.figures().bytes_read < 0.96 * unsorted.figures().bytes_read
