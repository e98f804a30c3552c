"""An OSTree guest: two releases of the Debian server as commits, of which the first is deployed."""

import functools
import re
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from .guest import Guest
from .host import cached, progress, remove_tree, run, run_as_root
from .images import write_overlay
from .initramfs import write_initramfs
from .layout import MKFS_OPTIONS
from .measures import DISK_BYTES, FILE_SYSTEM_BYTES
from .product import staged_product
from .recipes import BACKPORTS, SERVER, STOCK
from .rootfs import kernel_release, root_tree, version_numbers
from .update import GROUPS, apt_options, other_version

# The guest has two kernels of Debian's own series. The harness knows the later one as BACKPORTS.
FIRST_KERNEL, SECOND_KERNEL = STOCK, BACKPORTS
INITRAMFS = "systemd+ostree"
STATEROOT = "/ostree/deploy/debian"
LIBRARIES = "/usr/lib/x86_64-linux-gnu"
# Debian renames no library within a release, so the second release does that to this one itself.
RENAMED_LINK, RENAMED_LIBRARY = "libz.so.1", "libz.so.1.9.9"

INSTALL_UPDATE = f"""
printf '#!/bin/sh\\nexit 101\\n' >/usr/sbin/policy-rc.d; chmod +x /usr/sbin/policy-rc.d
INITRD=No DEBIAN_FRONTEND=noninteractive dpkg --install --force-confold /packages/*.deb
rm -r /packages /usr/sbin/policy-rc.d
cd {LIBRARIES}
mv "$(readlink {RENAMED_LINK})" {RENAMED_LIBRARY}
ldconfig
"""

# Takes a tree, its kernel's release, a repository and a date. The tree's files are the cache's own,
# so none is written.
COMMIT = """
cd "$1"
ostree init --mode=bare --repo="$3"
cp --remove-destination "boot/vmlinuz-$2" "usr/lib/modules/$2/vmlinuz"
mv initramfs "usr/lib/modules/$2/initramfs.img"
find usr/lib/modules -mindepth 1 -maxdepth 1 ! -name "$2" -exec rm -r {} +
rm -rf boot/* dev/* run/* vmlinuz* initrd.img* etc/fstab
mv root var/roothome; ln -s var/roothome root
for name in home mnt opt srv; do rmdir $name; mkdir -p var/$name; ln -s var/$name $name; done
mv etc usr/etc
mkdir sysroot; ln -s sysroot/ostree ostree
ostree commit --repo="$3" --branch=debian --fsync=false --no-xattrs --timestamp="$4" .
"""

DEPLOY = """
ostree admin init-fs --modern /work/sysroot
ostree admin os-init --sysroot=/work/sysroot debian
cd /work/sysroot/ostree/repo
ostree config --repo=. set sysroot.bootloader none
ostree config --repo=. set sysroot.readonly true
ostree remote add --repo=. --no-gpg-verify vendor file:///run/update
ostree pull-local --repo=. --disable-fsync --remote=vendor /work/first debian
ostree admin deploy --sysroot=/work/sysroot --os=debian --karg=rw vendor:debian
"""

MOUNT_UPDATE = "mkdir /run/update; mount -o ro /dev/vda /run/update"


@functools.cache
def ostree_recipe():
    """The server with OSTree, and with the kernel that came before its own as well."""
    server = root_tree(SERVER)

    def build(folder):
        apt = apt_options(server, folder / "apt")
        run("apt-get", *apt, "update")
        newest = version_numbers(kernel_release(SERVER))
        names = run("apt-cache", *apt, "pkgnames", "linux-image-").stdout.decode().split()
        (folder / "package").write_text(max(
            (name for name in names if re.fullmatch(r"linux-image-[\d.]+\+deb\d+-amd64", name)
             and version_numbers(name) < newest), key=version_numbers))
        shutil.rmtree(folder / "apt")

    kernel = (cached("earlier-kernel", server, build) / "package").read_text()
    return replace(SERVER, name="ostree", backports=False,
                   packages=(*SERVER.packages, kernel, "ostree", "ostree-boot"))


def run_in(root, script, *arguments):
    """ostree would freeze this machine's file system and make folders immutable, if it could."""
    run_as_root("unshare", "--mount", f"--root={root}", "--mount-proc",
                "setpriv", "--bounding-set=-sys_admin,-linux_immutable",
                "env", "-i", "PATH=/usr/sbin:/usr/bin", "sh", "-ec", script, "sh", *arguments)


def updated_tree():
    """The packages of the second release: other versions of those that the archive has two of."""
    root = root_tree(ostree_recipe())

    def build(folder):
        progress("Updating a copy of the OSTree guest's root (once; a minute or two)")
        apt = apt_options(root, folder / "apt")
        run("apt-get", *apt, "update")
        (folder / "packages").mkdir()
        run("apt-get", *apt, "download", cwd=folder / "packages",
            *(f"{package}={other_version(apt, group[0])}" for group in GROUPS for package in group))
        shutil.rmtree(folder / "apt")
        run_as_root("cp", "--archive", root, folder / "root")
        run_as_root("mv", folder / "packages", folder / "root")
        run_in(folder / "root", INSTALL_UPDATE)

    return cached("ostree-updated-root", [root, GROUPS, INSTALL_UPDATE], build) / "root"


class Releases:
    """The disk of the first release, and a disk with a repository that holds the second."""

    def __init__(self):
        self._recipe = ostree_recipe()
        self._root = root_tree(self._recipe)
        # Beside the cached trees, since hard links cannot cross file systems.
        self.folder = Path(tempfile.mkdtemp(suffix=".partial", dir=self._root.parents[1]))
        self.disk, self.update_disk = self.folder / "disk", self.folder / "update"
        self._tools = self.folder / "tools"
        self._work = self._tools / "work"
        self.sysroot = self._work / "sysroot"

    def __enter__(self):
        try:
            self._build()
        except BaseException:
            remove_tree(self.folder)
            raise
        return self

    def __exit__(self, *error):
        remove_tree(self.folder)

    def _commit(self, name, packages, kernel, date):
        tree, additions = self._work / f"{name}-tree", self.folder / f"{name}-additions"
        stage = staged_product(self._recipe)
        write_overlay(self._recipe, additions)
        shutil.copytree(stage, additions, symlinks=True, dirs_exist_ok=True)
        additions.chmod(0o755)
        write_initramfs(additions / "initramfs", self._recipe, kernel, INITRAMFS, stage)
        run_as_root("cp", "--archive", "--link", packages, tree)
        run_as_root("cp", "--recursive", "--remove-destination", f"{additions}/.", tree)
        run_in(self._tools, COMMIT, f"/work/{name}-tree", kernel_release(self._recipe, kernel),
               f"/work/{name}", date)

    def _build(self):
        progress("Committing two releases, and deploying the first")
        run_as_root("cp", "--archive", "--link", self._root, self._tools)
        run_as_root("mkdir", "--parents", self.sysroot)
        self._commit("first", self._root, FIRST_KERNEL, "2026-01-01")
        self._commit("second", updated_tree(), SECOND_KERNEL, "2026-02-01")
        run_in(self._tools, DEPLOY)
        for disk, n_bytes in ((self.disk, DISK_BYTES), (self.update_disk, 2**30)):
            run("truncate", f"--size={n_bytes}", disk)
        run_as_root("mke2fs", *MKFS_OPTIONS, "-d", self.sysroot, self.disk,
                    f"{FILE_SYSTEM_BYTES // 1024}k")
        run_as_root("mke2fs", "-t", "ext4", "-d", self._work / "second", self.update_disk)


class OstreeGuest(Guest):
    """The paths of put() and get() are those of the whole file system, not of a deployment."""

    def __init__(self, disk):
        super().__init__(ostree_recipe(), disk=disk)

    def names_in(self, folder):
        listing = run("debugfs", "-R", f"ls -p {folder}/.", self._image().path).stdout.decode()
        return [name for inode, name in re.findall(r"^/(\d+)/\d+/\d+/\d+/([^/]+)/", listing, re.M)
                if inode != "0" and name not in (".", "..")]

    def boot(self, options="", **settings):
        """Does the boot loader's work: boots the entry that has the highest version."""
        entries = [dict(line.split(" ", 1) for line in
                        self.get(f"/boot/loader/entries/{name}").decode().splitlines())
                   for name in self.names_in("/boot/loader/entries")]
        entry = max(entries, key=lambda entry: int(entry["version"]))
        kernel, = (kernel for kernel in (FIRST_KERNEL, SECOND_KERNEL)
                   if entry["linux"].endswith(kernel_release(self.recipe, kernel)))
        return super().boot(kernel, INITRAMFS, options=f"{entry['options']} {options}", **settings)
