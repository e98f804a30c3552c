"""A real update for the server guest: other versions of its packages, and a new kernel."""

import fnmatch
import re
import shutil

from .host import cached, progress, run, run_as_root
from .recipes import BACKPORTS
from .rootfs import kernel_release, root_tree

# The packages of a group must have the same version.
GROUPS = (
    ("libc6", "libc-bin"),
    ("systemd", "systemd-sysv", "libsystemd0", "libsystemd-shared", "udev", "libudev1"),
    ("libssl3t64", "openssl-provider-legacy"),
    ("postgresql-17", "postgresql-client-17", "libpq5"),
    ("openssh-server", "openssh-client", "openssh-sftp-server"),
    ("nginx", "nginx-common"),
)

# The guest comes with both kernels, so the newer is first taken away. Services are not restarted,
# and the tests bring their own initramfs.
PREPARE = """
ls -d /usr/lib/modules/* | grep -vF $(uname -r) | xargs rm -r
printf '#!/bin/sh\\nexit 101\\n' >/usr/sbin/policy-rc.d; chmod +x /usr/sbin/policy-rc.d
mount -o ro /dev/vda /mnt
"""
INSTALL = """
INITRD=No DEBIAN_FRONTEND=noninteractive apt-get --yes --allow-downgrades --reinstall \\
    -o Dpkg::Options::=--force-confold -o Dpkg::Use-Pty=0 install /mnt/*.deb 2>&1
"""


def apt_options(root, work):
    for folder in ("lists/partial", "cache/archives/partial"):
        (work / folder).mkdir(parents=True)
    return [f"-o{name}={value}" for name, value in {
        "Dir::State::Lists": work / "lists", "Dir::Cache": work / "cache",
        "Dir::State::status": root / "var/lib/dpkg/status", "APT::Architecture": "amd64",
        "Dir::Etc::SourceList": root / "etc/apt/sources.list",
        "Dir::Etc::SourceParts": root / "etc/apt/sources.list.d",
    }.items()]


def other_version(apt, package):
    """The newest version that is not installed, even an older one; or else the installed one."""
    policy = run("apt-cache", *apt, "policy", package, env={"LC_ALL": "C"}).stdout.decode()
    others = re.findall(r"^ {5}(\S+) 500$", policy, re.MULTILINE)
    return others[0] if others else re.search(r"Installed: (\S+)", policy)[1]


def kernel_packages(recipe):
    """Debian splits a kernel into several, whose names end with its release."""
    installed = (root_tree(recipe) / "var/lib/dpkg/status").read_text()
    release = re.escape(kernel_release(recipe, BACKPORTS))
    return re.findall(rf"^Package: (linux-.*-{release})$", installed, re.MULTILINE)


def repack(package, left_out, target):
    """Drops the compression and the files that dpkg would skip, which cost a guest minutes."""
    tree = package.with_suffix("")
    run_as_root("dpkg-deb", "--raw-extract", package, tree)
    skipped = [path for path in tree.rglob("*") if not path.is_dir() and any(
        fnmatch.fnmatch(f"/{path.relative_to(tree)}", pattern) for pattern in left_out)]
    if skipped:
        run_as_root("rm", *skipped)
    run_as_root("dpkg-deb", "-Znone", "--build", tree, target)
    run_as_root("rm", "-r", tree)


def update_disk(recipe):
    """A cached image that holds the packages, for a guest's first extra disk."""
    root = root_tree(recipe)

    def build(folder):
        progress("Fetching the packages of an update (once; a minute or two)")
        work = folder / "work"
        apt = apt_options(root, work)
        run("apt-get", *apt, "update")
        wanted = [f"{package}={other_version(apt, group[0])}"
                  for group in GROUPS for package in group]
        run("apt-get", *apt, "download", *wanted, *kernel_packages(recipe), cwd=work)
        (work / "packages").mkdir()
        for package in work.glob("*.deb"):
            repack(package, recipe.left_out, work / "packages" / package.name)
        run("mke2fs", "-t", "ext4", "-d", work / "packages", folder / "disk", "600M")
        shutil.rmtree(work)

    return cached("update", [root, GROUPS], build) / "disk"
