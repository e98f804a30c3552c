"""Which boot images enable and disable rebuild, and when they leave all as it was."""
import os
import re
import shutil

import pytest

from setup_roots import (BOOTED_IMAGE, MAY_CHROOT, OLD_IMAGE, REPLAYER_LINE, holds_replayer,
                         make_uki, put, snapshot, take_calls)


def test_the_images_that_boot_are_rebuilt(on_root, root):
    for path in ("lib/modules/6.12/modules.dep", "images/real", "lib/modules/6.13/modules.dep",
                 "boot/vmlinuz-6.13", "lib/modules/5.9/modules.dep", "lib/modules/5.10/left-over"):
        put(root, path, OLD_IMAGE)
    (root / "boot/initramfs-6.12.img").symlink_to("/images/real")
    (root / "images/real").chmod(0o600)
    images = ("boot/initrd.img-6.1", "images/real", "boot/initramfs-6.13.img")
    for verb, state in (("enable", "on"), ("disable", "off")):
        on_root(verb, wrapper=MAY_CHROOT)
        assert take_calls(root) == [f"{state}: dracut --no-uefi --kver {version} NEW"
                                    for version in ("6.1", "6.12", "6.13")]
        assert {holds_replayer(root, image) for image in images} == {verb == "enable"}
    assert (root / "images/real").stat().st_mode & 0o777 == 0o600
    assert os.listdir(root / "var/tmp") == ["other"]


def test_boot_loader_hooks_get_the_new_image(on_root, root):
    put(root, "etc/initramfs/post-update.d/flash-kernel")
    on_root("enable", wrapper=MAY_CHROOT)
    assert take_calls(root)[1:] == [
        "on: run-parts --arg 6.1 --arg /boot/initrd.img-6.1 /etc/initramfs/post-update.d"]


@pytest.mark.parametrize("verb", ["enable", "disable"])
@pytest.mark.parametrize("fault, message", [
    ({"lib/modules/broken/modules.dep": "", "boot/vmlinuz-broken": ""}, "dracut failed"),
    ({"etc/initramfs/post-update.d/hook": "", "run-parts-fails": ""}, "run-parts failed"),
    ({"lib/modules/7/modules.dep": "", "boot/initrd.img-7/in-the-way": ""}, "cannot replace"),
    ({"made-on": "init\n", "made-off": REPLAYER_LINE}, "bootwarm-replay"),
    ({"made-on": make_uki(), "made-off": make_uki()}, "not an initramfs"),
    ({"made-on": "", "made-off": ""}, "cannot read the new"),
])
def test_a_failed_rebuild_changes_nothing(on_root, root, verb, fault, message):
    for path, content in fault.items():
        put(root, path, content)
    if verb == "disable":
        on_root("enable", "--no-rebuild")
    before = snapshot(root)
    assert message in on_root(verb, wrapper=MAY_CHROOT, status=1).stderr
    take_calls(root)
    # A hook that fails for the old image too may leave the loader a wrong copy.
    if "run-parts-fails" in fault:
        (kept,) = root.glob("var/tmp/bootwarm-*")
        assert (kept / "old-0").read_text() == OLD_IMAGE
        shutil.rmtree(kept)
    assert snapshot(root) == before


@pytest.mark.parametrize("path", ["boot/efi/EFI/Linux/linux-6.1.efi", "boot/initrd.img-6.1",
                                  "efi/EFI/Linux/linux-6.1-Default-12+2-1.efi"])
def test_a_uki_of_dracuts_stays_one(on_root, root, path):
    new = make_uki(signed=True, cmdline=b"quiet root=/dev/a\0", initrd=REPLAYER_LINE)
    (root / "boot/initrd.img-6.1").unlink()
    put(root, path, make_uki(signed=True, cmdline=b" root=/dev/a  quiet\n"))
    put(root, "made-on", new)
    put(root, BOOTED_IMAGE, bytes(4) + re.sub("^(boot/efi|boot|efi)", "", path).encode("utf-16-le"))
    on_root("enable", wrapper=MAY_CHROOT)
    assert take_calls(root) == ["on: dracut --uefi --kver 6.1 NEW"]
    assert (root / path).read_bytes() == new


@pytest.mark.parametrize("old, new, message", [
    (make_uki(signed=True), make_uki(initrd=REPLAYER_LINE), "lose its signature"),
    (make_uki(pcrsig=b"{}"), make_uki(initrd=REPLAYER_LINE), "lose its section .pcrsig"),
    (make_uki(cmdline=b"root=/dev/a"), make_uki(cmdline=b"root=/dev/ab"), "option root=/dev/a;"),
    (make_uki(), make_uki(cmdline=b"init=/bin/sh"), "gain the kernel option init=/bin/sh;"),
    (make_uki(), make_uki(linux=REPLAYER_LINE), "lacks bootwarm-replay"),
    *((make_uki(), make_uki()[:n_bytes], "not be a unified") for n_bytes in (2, 70, 250, 1026)),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_worse_uki_replaces_nothing(on_root, root, old, new, message):
    put(root, "boot/initrd.img-6.1", old)
    put(root, "made-on", new)
    assert message in on_root("enable", wrapper=MAY_CHROOT, status=1).stderr
    assert (root / "boot/initrd.img-6.1").read_bytes() == old


@pytest.mark.parametrize("files, message", [
    ({"efi/EFI/BOOT/BOOTX64.EFI": make_uki(uname=b"6.1")}, "cannot rebuild /efi/EFI/BOOT/"),
    ({"efi/EFI/Linux/linux-6.1.efi": make_uki(), "efi/EFI/Linux/signed.efi": make_uki(),
      BOOTED_IMAGE: b"\6\0\0\0" + "\\EFI\\Linux\\signed.efi\0".encode("utf-16-le")},
     "cannot rebuild /efi/EFI/Linux/signed.efi"),
    ({"efi/other-os/6.1/initrd": OLD_IMAGE}, "cannot rebuild /efi/other-os/6.1/initrd"),
    ({"etc/fstab": "/dev/a /efi vfat defaults\n", "usr/lib/systemd/boot/efi/stub": ""}, "mount it"),
])
def test_an_image_that_is_out_of_reach_is_no_success(on_root, root, files, message):
    for path, content in files.items():
        put(root, path, content)
    before = snapshot(root)
    assert message in on_root("enable", wrapper=MAY_CHROOT, status=1).stderr
    assert snapshot(root) == before


def test_an_entrys_copy_is_replaced_and_another_systems_is_not(on_root, root, stand_in):
    shutil.copy(stand_in, root / "usr/bin/kernel-install")
    # As systemd 252 prints it.
    put(root, "inspection", "KERNEL_INSTALL_ENTRY_TOKEN: my os\nKERNEL_INSTALL_BOOT_ROOT: /esp\n")
    put(root, "etc/initramfs/post-update.d/systemd-boot")
    for token in ("my os", "other"):
        put(root, f"esp/{token}/6.1/initrd.img-6.1", OLD_IMAGE)
    assert "/esp/other/6.1/initrd.img-6.1 is left" in on_root("enable", wrapper=MAY_CHROOT).stderr
    assert holds_replayer(root, "esp/my os/6.1/initrd.img-6.1")
    assert not holds_replayer(root, "esp/other/6.1/initrd.img-6.1")
    generator, hooks = take_calls(root)
    assert "dracut" in generator and hooks.endswith("post-update.d (no plugins)")
