"""The paths in a scratch root, and helpers to fill and inspect one."""
import os
import re
import struct

from vm.host import content_bytes

CONFIG = "etc/dracut.conf.d/50-bootwarm.conf"
TOOLS_CONFIG = "etc/initramfs-tools/conf.d/bootwarm"
TOOLS_FILES = ("usr/share/initramfs-tools/hooks/bootwarm",
               "usr/share/initramfs-tools/scripts/init-bottom/bootwarm")
LINKS = {"bootwarm-record.service": "sysinit", "bootwarm-finished.service": "multi-user",
         "bootwarm-refresh.service": "multi-user"}
OWN_LIST = "var/lib/bootwarm/boot.list"
IS_ROOT = os.geteuid() == 0
MAY_CHROOT = () if IS_ROOT else ("unshare", "--map-root-user")
OBEYS_MODES = ("setpriv", "--bounding-set=-dac_override,-dac_read_search") if IS_ROOT else ()

REPLAYER_LINE = b"usr/lib/bootwarm/bootwarm-replay\n"
BOOTED_IMAGE = "sys/firmware/efi/efivars/StubImageIdentifier-4a67b082-0a4c-41cf-b6c7-440b29bb8c4f"
OLD_IMAGE = "old image\n"


def put(root, path, content=""):
    (root / path).parent.mkdir(parents=True, exist_ok=True)
    (root / path).write_bytes(content_bytes(content))


def snapshot(root):
    def describe(path):
        if path.is_symlink():
            return os.readlink(path)
        return path.stat().st_mode, path.is_file() and path.read_bytes()
    return {path: describe(path) for path in root.rglob("*")}


def take_calls(root):
    calls = (root / "calls").read_text().replace(" --force --quiet", "")
    (root / "calls").unlink()
    return re.sub(r"/var/tmp/\S*", "NEW", calls).splitlines()


def holds_replayer(root, path):
    return REPLAYER_LINE in (root / path).read_bytes()


def make_uki(signed=False, **sections):
    """A PE file with just enough in it. The keywords are sections, without their dot."""
    sections = {"linux": b"kernel", "initrd": b"init\n", **sections}
    table, body = b"", b""
    for name, content in sections.items():
        table += struct.pack("<8sIIII16x", f".{name}".encode(), len(content), 0, len(content),
                             1024 + len(body))
        body += content
    optional = struct.pack("<H106xI32xII", 0x20b, 5, 1024, 8 * signed)
    header = struct.pack("<2s58xI4s2xH12xH2x", b"MZ", 64, b"PE", len(sections), len(optional))
    return (header + optional + table).ljust(1024, b"\0") + body
