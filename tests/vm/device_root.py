"""The arm64 root of a small device, as Buildroot or Yocto would lay it out, and its kernel.

Debian's packages are only unpacked. They are those of the host's release, as in a cross build.
"""

import shutil
import tempfile
from pathlib import Path

from .arm import MERGE_USR, tree_archive
from .debian import host_suite
from .host import FILES, cached, progress, run

APPLICATION = "busybox python3 nginx curl".split()
# Of Debian's arm64 kernels, only this one has a disk driver (NVMe) and ext4 built in.
KERNEL = "linux-image-cloud-arm64"
# Debian's own start-up files, and what no device would ship.
UNWANTED = ("etc/init.d", "etc/nginx", "usr/lib/systemd", "usr/share/doc", "usr/share/locale",
            "usr/share/man")
APPLETS = ("cat dd dmesg grep init kill ln ls mkdir mount poweroff rm sh sleep switch_root sync "
           "tr umount ip").split()


def unpack(packages, folder):
    run("mmdebstrap", "--mode=chrootless", "--variant=extract", "--architectures=arm64",
        f"--include={','.join(packages)}", f"--setup-hook={MERGE_USR}", host_suite(), folder)


def unpacked():
    """A folder with vmlinuz, sysvinit's init and halt, and root. Treat it as read-only."""
    def build(folder):
        progress("Unpacking Debian for the BusyBox guest (once)")
        root, others = folder / "root", folder / "others"
        unpack([KERNEL, "sysvinit-core"], others)
        for pattern, name in (("boot/vmlinuz-*", "vmlinuz"), ("sbin/init", "init"),
                              ("sbin/halt", "halt")):
            next(others.glob(pattern)).rename(folder / name)
        shutil.rmtree(others)
        unpack(APPLICATION, root)
        for path in UNWANTED:
            shutil.rmtree(root / path, ignore_errors=True)
        run("/usr/bin/python3", "-m", "compileall", "-q", "-s", root, "-p", "/",
            *root.glob("usr/lib/python3.*"))

    return cached("device-root", (host_suite(), KERNEL, APPLICATION, UNWANTED), build)


def link_applets(root):
    for applet in APPLETS:
        for folder in ("usr/sbin", "usr/bin"):
            (root / folder / applet).unlink(missing_ok=True)
        (root / "usr/bin" / applet).symlink_to("busybox")


def write_tree(root, layout):
    """layout is "buildroot", "yocto" or "hand-made", whose start-up files are in files/device."""
    run("cp", "--archive", unpacked() / "root", root)
    for folder in ("dev", "proc", "sys", "run", "tmp", "var/lib/meter"):
        (root / folder).mkdir(parents=True, exist_ok=True)
    for files in ("common", layout):
        run("cp", "--recursive", "--remove-destination", f"{FILES}/device/{files}/.", root)
    link_applets(root)
    if layout == "yocto":
        for program in ("init", "halt"):
            shutil.copy(unpacked() / program, root / "usr/sbin")
    else:
        (root / "usr/sbin/init").symlink_to("../bin/busybox")
    if layout == "hand-made":
        shutil.rmtree(root / "run")
        (root / "run").symlink_to("tmp/run")


def hand_made_initramfs(line):
    """BusyBox and a script, with the line just before its switch_root."""
    source = unpacked() / "root"
    with tempfile.TemporaryDirectory() as work:
        root = Path(work)
        for folder in ("usr/bin", "usr/lib", "dev", "proc", "sys", "newroot"):
            (root / folder).mkdir(parents=True)
        for folder in ("bin", "lib"):
            (root / folder).symlink_to(f"usr/{folder}")
        shutil.copy(source / "usr/bin/busybox", root / "usr/bin")
        for library in ("ld-linux-aarch64.so.1", "libc.so.6", "libresolv.so.2"):
            shutil.copy(source / "usr/lib/aarch64-linux-gnu" / library, root / "usr/lib")
        link_applets(root)
        script = (FILES / "device/initramfs-init").read_text()
        (root / "init").write_text(script.replace("exec switch_root", f"{line}exec switch_root"))
        (root / "init").chmod(0o755)
        return tree_archive(root)
