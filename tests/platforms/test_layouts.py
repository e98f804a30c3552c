"""enable and disable with the real dracut, kernel-install and ukify, in a guest root's chroot."""

import os
import subprocess

import pytest

from vm.appliance import lay_over
from vm.firmware import CERTIFICATE, DRACUT_SIGNS, FIRMWARE, UKIFY_SIGNS, private_tree
from vm.host import build_dir
from vm.product import install_product
from vm.rootfs import kernel_release

SIGNING = "/etc/dracut.conf.d/signing.conf"
MAKE_PLAIN = "dracut --quiet --no-uefi /boot/initrd.img-$V $V"
ADD_KERNEL = "kernel-install add $V /boot/vmlinuz-$V"
BOOT_FILES = "find /boot /efi /var/tmp -type f | sort | xargs md5sum"
COMMON_FILES = {"/etc/kernel/entry-token": "my-os\n", "/etc/machine-id": "ab" * 16 + "\n",
                "/efi/loader/entries.srel": "type1\n"}

# For each: its configuration, what installs the kernel, and the images that it then boots from.
LAYOUTS = {
    "uefi=yes beside an initramfs": (
        {"/etc/dracut.conf.d/uefi.conf": "uefi=yes\n", SIGNING: DRACUT_SIGNS},
        f"{MAKE_PLAIN}; dracut --quiet --kver $V",
        ["/boot/initrd.img-$V", f"/boot/EFI/Linux/linux-$V-{'ab' * 16}.efi"]),
    "entry": (
        {"/etc/kernel/install.conf": "layout=bls\nBOOT_ROOT=/efi\n"},
        f"{MAKE_PLAIN}; {ADD_KERNEL}",
        ["/boot/initrd.img-$V", "/efi/my-os/$V/initrd", "/efi/my-os/$V/initrd.img-$V"]),
    "ukify": (
        {"/etc/kernel/install.conf": "layout=uki\nBOOT_ROOT=/efi\n", "/etc/kernel/tries": "3\n",
         "/etc/kernel/uki.conf": UKIFY_SIGNS},
        ADD_KERNEL, ["/efi/EFI/Linux/my-os-$V+3.efi"]),
    "kernel-install with dracut's UKI": (
        {"/etc/kernel/install.conf": "layout=uki\nuki_generator=dracut\nBOOT_ROOT=/efi\n",
         SIGNING: DRACUT_SIGNS},
        f"{MAKE_PLAIN}; {ADD_KERNEL}", ["/boot/initrd.img-$V", "/efi/EFI/Linux/my-os-$V.efi"]),
}


@pytest.fixture
def tree():
    with private_tree() as tree:
        lay_over(tree.path, install_product())
        yield tree


def shell(tree, script):
    return tree.check(f"V={kernel_release(FIRMWARE)}\n{script}")


def bootwarm(tree, verb, status=0):
    result = subprocess.run(
        [*(["sudo"] if os.geteuid() else []), "unshare", "--mount",
         f"--mount-proc={tree.path}/proc", build_dir() / "bootwarm", verb, "--root", tree.path],
        capture_output=True, text=True)
    assert result.returncode == status, result.stderr
    return result.stderr


def describe(tree, image):
    """Whether it is a signed UKI, and whether it holds the replayer. The images are unpacked."""
    return shell(tree, f"""
        if sbverify --cert {CERTIFICATE} {image} >/dev/null 2>&1; then echo signed
        elif test "$(head -c 2 {image})" = MZ; then echo unsigned; else echo initramfs; fi
        if grep -q bootwarm/bootwarm-replay {image}; then echo with; else echo without; fi
        """).split()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_image_that_boots_is_changed_and_keeps_its_kind(tree, layout):
    files, install_kernel, images = LAYOUTS[layout]
    kinds = ["signed" if image.endswith(".efi") else "initramfs" for image in images]
    others = "find /boot /efi /var/tmp | sort; find /efi -name '*.conf' -exec cat {} +"
    tree.put({**COMMON_FILES, **files})
    shell(tree, install_kernel)
    before = shell(tree, others)
    # As in a rescue system's chroot, where kernel-install would give entries the wrong options.
    if layout == "entry":
        tree.put({"/etc/kernel/cmdline": "root=/dev/elsewhere\n"})

    for verb, replayer in (("enable", "with"), ("disable", "without")):
        bootwarm(tree, verb)
        assert [describe(tree, image) for image in images] == [[kind, replayer] for kind in kinds]
        assert shell(tree, others) == before


@pytest.mark.parametrize("change, message", [
    ({SIGNING: ""}, "would lose its signature"),
    ({"/etc/dracut.conf.d/root.conf": ""}, "would lose the kernel option root=/dev/sda3"),
    ({"/etc/dracut.conf.d/omit.conf": 'omit_dracutmodules+=" bootwarm "\n'},
     "lacks bootwarm-replay"),
])
def test_a_worse_image_replaces_nothing(tree, change, message):
    tree.put({**COMMON_FILES, SIGNING: DRACUT_SIGNS,
              "/etc/dracut.conf.d/root.conf": "kernel_cmdline=root=/dev/sda3\n"})
    shell(tree, "dracut --quiet --uefi --kver $V")
    before = shell(tree, BOOT_FILES)
    tree.put(change)
    assert message in bootwarm(tree, "enable", status=1)
    assert shell(tree, BOOT_FILES) == before


def test_ukify_without_its_key_replaces_nothing(tree):
    files, install_kernel, _ = LAYOUTS["ukify"]
    tree.put({**COMMON_FILES, **files})
    shell(tree, install_kernel)
    before = shell(tree, BOOT_FILES)
    tree.put({"/etc/kernel/uki.conf": ""})
    assert "would lose its signature" in bootwarm(tree, "enable", status=1)
    assert shell(tree, BOOT_FILES) == before
