"""The appliance as a read-only image, made on the host as a device maker's pipeline would."""

import random
import re
import shutil
import tempfile
from pathlib import Path

from .appliance import APPLIANCE, MIB, Appliance, lay_over, write_ext4, write_partitioned_disk
from .host import build_dir, cached, content_bytes, progress, run, run_as_root
from .rootfs import root_tree
from .update import apt_options, other_version

VENDOR_LIST = "usr/lib/bootwarm/boot.list"
FSTAB = "".join(f"tmpfs {folder} tmpfs defaults 0 0\n" for folder in (
    "/tmp", "/var/tmp", "/var/log", "/var/log/nginx", "/var/lib/nginx", "/var/lib/systemd"))
RECORDING = "rd.bootwarm.record rd.bootwarm.state=/run/recording"
ROOT_MIB = 1024
# Packages that the archive has in a second version. Those of a group must have the same version.
GROUPS = (("libc6", "libc-bin"), ("libssl3t64",), ("nginx",),
          ("openssh-server", "openssh-client"))


def bootwarm(*arguments):
    return run_as_root(build_dir() / "bootwarm", *arguments)


def put_files(tree, files):
    with tempfile.TemporaryDirectory() as overlay:
        for path, content in files.items():
            Path(overlay, path).parent.mkdir(parents=True, exist_ok=True)
            Path(overlay, path).write_bytes(content_bytes(content))
        lay_over(tree, overlay)


def make_read_only(tree):
    put_files(tree, {"etc/fstab": FSTAB})


def earlier_packages():
    def build(folder):
        progress("Fetching earlier versions of the appliance's packages (once)")
        apt = apt_options(root_tree(APPLIANCE), folder / "apt")
        run("apt-get", *apt, "update")
        run("apt-get", *apt, "download", *(f"{package}={other_version(apt, group[0])}"
                                           for group in GROUPS for package in group), cwd=folder)
        shutil.rmtree(folder / "apt")

    return sorted(cached("earlier-packages", [root_tree(APPLIANCE), GROUPS], build).glob("*.deb"))


def make_earlier(tree):
    """Turns the tree into an earlier release: other package versions, at other disk addresses."""
    with tempfile.NamedTemporaryFile() as archive:
        for package in earlier_packages():
            Path(archive.name).write_bytes(run("dpkg-deb", "--fsys-tarfile", package).stdout)
            run_as_root("tar", "--extract", "--keep-directory-symlink", "--exclude=./etc",
                        "--exclude=./usr/share", f"--file={archive.name}", f"--directory={tree}")
    put_files(tree, {"a-retired-file": random.Random(1).randbytes(20 * MIB)})


def write_image(kind, tree, image, *options):
    image.write_bytes(b"")
    if kind == "ext4":
        # The first fsck would write to a new journal.
        write_ext4(tree, image, f"{ROOT_MIB}M", ("-O", "^has_journal"))
    elif kind == "erofs":
        run_as_root("mkfs.erofs", "--quiet", "-zlz4", *options, image, tree)
    else:
        run_as_root("mksquashfs", tree, image, "-quiet", "-noappend", "-comp", "lz4", *options)


def write_into(disk, offset, image):
    run("dd", f"if={image}", f"of={disk}", "bs=1M", f"seek={offset // MIB}", "conv=notrunc,sparse")


def sealed_guest(image, options="", verity=False):
    """A guest whose root is the image, on the second partition of its disk."""
    with tempfile.TemporaryDirectory(prefix="bootwarm-image-") as work:
        disk, hashes = Path(work, "disk"), Path(work, "hashes")
        offsets = write_partitioned_disk(disk, (ROOT_MIB, 64) if verity else (ROOT_MIB,))
        write_into(disk, offsets[0], image)
        if not verity:
            return Appliance(disk, f"root=/dev/sda2 {options}")
        report = run("veritysetup", "format", image, hashes).stdout.decode()
        root_hash = re.search(r"Root hash:\s+(\w+)", report)[1]
        write_into(disk, offsets[1], hashes)
        return Appliance(disk, f"root=/dev/mapper/root roothash={root_hash} {options} "
                         "systemd.verity_root_data=/dev/sda2 systemd.verity_root_hash=/dev/sda3",
                         modules=("systemd-veritysetup",))


def record_profile(guest, **settings):
    """Records a boot with its state in memory, and returns the profile."""
    with guest.boot(options=RECORDING, **settings) as boot:
        boot.wait_ready().check("bootwarm done --wait")
        return boot.check("bootwarm export")
