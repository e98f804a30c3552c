"""The first blocks of what bootwarm only has to recognize, so that no tool for it is needed."""
import struct
import zlib

MIB = 2**20


def volume(offset, header):
    return (bytes(offset) + header).ljust(2 * MIB, b"\0")


def xfs():
    """Two allocation groups of 256 blocks of 4 KiB, with sectors and inodes of 512 bytes."""
    return volume(0, struct.pack(">4sIQ64xIII8xHHHH12x4B", b"XFSB", 4096, 512, 1, 256, 2, 4, 512,
                                 512, 8, 12, 9, 9, 3))


def lvm():
    rest = struct.pack("<I8s32s", 32, b"LVM2 001", b"a" * 32).ljust(492, b"\0")
    checksum = zlib.crc32(rest, 0xf597a6cf ^ 0xffffffff) ^ 0xffffffff
    return volume(512, struct.pack("<8sQI", b"LABELONE", 1, checksum) + rest)


def verity_tree(data_bytes):
    return volume(0, struct.pack("<8sII16s32sIIQ", b"verity", 1, 1, b"u" * 16, b"sha256", 4096,
                                 4096, data_bytes // 4096))


def avb_footer():
    return volume(2 * MIB - 64, b"AVBf")


CLOSED = {
    "xfs": xfs(),
    "btrfs": volume(65536 + 64, struct.pack("<8s72xI", b"_BHRfS_M", 4096)),  # and the sector size
    "f2fs": volume(1024, struct.pack("<IHH", 0xf2f52010, 1, 0)),
    "LUKS": volume(0, b"LUKS\xba\xbe\0\1"),
    "LVM": lvm(),
}
