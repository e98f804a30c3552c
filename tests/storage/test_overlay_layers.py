"""A writable overlay root made with lowerdir+ and datadir+, as composefs makes its own."""

import pytest

from probes import WAIT_FOR_REPLAY, resident_pages, status
from rows import add_row, assert_lists_the_used_data_alone, data_extents
from vm.appliance import MIB, Appliance, source_tree, write_ext4, write_partitioned_disk
from vm.cycle import finish_refresh, measure
from vm.host import run
from vm.sealed import ROOT_MIB, put_files, write_image, write_into
from vm.stacks import record_boot

LAYERS = "/run/layers"
# The application reads both. The second has its contents in the data layer.
IN_TOP_LAYER, REDIRECTED = "/home/application/top/used-top", "/home/application/top/used-object"
OBJECT = "/sysroot/objects/ab/cdef"
HOOK = f"""modprobe overlay
mkdir -p /run/base {LAYERS}
mount --bind "$NEWROOT" /run/base
umount "$NEWROOT"
mount -t ext4 /dev/sda3 {LAYERS}
mount -t overlay overlay "$NEWROOT" -o lowerdir+={LAYERS}/top,lowerdir+=/run/base \\
    -o datadir+={LAYERS}/objects,metacopy=on,upperdir={LAYERS}/upper,workdir={LAYERS}/work
mkdir -p "$NEWROOT/sysroot"
mount --bind {LAYERS} "$NEWROOT/sysroot"
"""


def write_layers(tree, image):
    for folder in ("upper", "work"):
        (tree / folder).mkdir(parents=True)
    put_files(tree, {f"top{IN_TOP_LAYER}": b"t" * MIB, f"top{REDIRECTED}": b"",
                     "objects/ab/cdef": b"o" * MIB, "objects/ab/spare": b"s" * MIB})
    write_ext4(tree, image, "500M")
    for command in (f"set_inode_field top{REDIRECTED} size {MIB}",
                    f'ea_set top{REDIRECTED} trusted.overlay.metacopy ""',
                    f"ea_set top{REDIRECTED} trusted.overlay.redirect /ab/cdef"):
        run("debugfs", "-w", "-R", command, image)


@pytest.fixture
def guest(tmp_path):
    disk, image = tmp_path / "disk", tmp_path / "image"
    offsets = write_partitioned_disk(disk, (ROOT_MIB, 500))
    with source_tree(product=True) as tree:
        put_files(tree, {"etc/fstab": ""})
        write_image("ext4", tree, image)
        write_into(disk, offsets[0], image)
        write_layers(tree.parent / "layers", tmp_path / "layers")
        write_into(disk, offsets[1], tmp_path / "layers")
    hooks = {"/var/lib/dracut/hooks/pre-pivot/10-overlay.sh": HOOK}
    with Appliance(disk, "root=/dev/sda2", files=hooks) as guest:
        yield guest


def test_overlay_made_with_lowerdir_plus(guest):
    measure(guest, initramfs="plain", model="instant", options="rd.bootwarm=0", observe=False)
    cold = measure(guest, initramfs="plain", options="rd.bootwarm=0")
    record_boot(guest, initramfs="plain")
    with guest.boot(initramfs="plain") as warm:
        warm.wait_ready().check(WAIT_FOR_REPLAY)
        options = warm.check("findmnt --noheadings --output FS-OPTIONS /")
        assert options.count("lowerdir+=") == 2 and "datadir+=" in options
        assert warm.check(f"head -c 3 {REDIRECTED}") == "ooo"
        paths = {extent["path"] for extent in data_extents(warm)}
        facts = status(finish_refresh(warm))
        print(facts["measured"])
        assert resident_pages(warm, f"{LAYERS}/objects/ab/spare") == 0
    share, disk_time = add_row("overlay with lowerdir+ on ext4", cold, warm)
    assert {IN_TOP_LAYER, OBJECT} <= paths and facts["healthy"]
    assert [path for path in paths if path.startswith(("/run/", "/sysroot/"))] == [OBJECT]
    assert_lists_the_used_data_alone(paths - {IN_TOP_LAYER, REDIRECTED})
    assert share >= 0.9 and disk_time < 0.75
