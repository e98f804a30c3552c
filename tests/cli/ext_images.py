"""Makes ext images with e2fsprogs, and asks e2fsprogs where things lie in them."""
import os
import re
import subprocess
from pathlib import Path

from vm import host


def tool(*command, statuses=(0,), **kwargs):
    """Runs a program that may not be on the path of every user."""
    env = {**os.environ, "PATH": os.environ["PATH"] + ":/usr/sbin:/sbin", "LC_ALL": "C.UTF-8"}
    result = subprocess.run(command, env=env, capture_output=True, text=True, errors="replace",
                            timeout=60, **kwargs)
    assert result.returncode in statuses, result.stdout + result.stderr
    return result.stdout


def read_at(path, offset, length):
    with open(path, "rb") as file:
        return os.pread(file.fileno(), length, offset)


def write_at(path, offset, data):
    with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o644), "wb") as file:
        os.pwrite(file.fileno(), data, offset)


def mke2fs_takes_revision():
    """From 1.47.2 it is an extended option."""
    return b"-r option has been removed" not in Path(host.tool("mke2fs")).read_bytes()


class Image:
    def __init__(self, path):
        self.path = path
        self.block_bytes = 1024 << read_at(path, 1024 + 24, 1)[0]

    @classmethod
    def make(cls, path, tree, options="-t ext4 -b 4096", size="32M"):
        if "-r 0" in options and not mke2fs_takes_revision():
            options = options.replace("-r 0", "-E revision=0")
        tool("mke2fs", "-qF", "-E", "nodiscard,lazy_itable_init,lazy_journal_init",
             *options.split(), "-d", tree, path, size)
        return cls(path)

    def ask(self, request):
        """-c reads no bitmaps, so this works on what keep_only() leaves."""
        return tool("debugfs", "-c", "-R", request, self.path)

    def change(self, *requests):
        tool("debugfs", "-w", "-f", "-", self.path, input="\n".join(requests) + "\n")

    def index_directories(self):
        tool("e2fsck", "-fyD", self.path, statuses=(0, 1))

    def inode_number(self, path):
        return int(re.match(r"Inode (\d+)", self.ask(f"imap {path}"))[1])

    def inode_address(self, path):
        block, offset = re.search(r"block (\d+), offset (\w+)", self.ask(f"imap {path}")).groups()
        return int(block) * self.block_bytes + int(offset, 16)

    def inode_block(self, path):
        return self.inode_address(path) // self.block_bytes

    def block_at(self, path, logical):
        return int(self.ask(f"bmap {path} {logical}"))

    def blocks(self, path):
        """Those with the contents, and those that lead to them."""
        return {int(block) for block in self.ask(f"blocks {path}").split()}

    def tree_blocks(self, path):
        found = re.findall(r"\((?:ETB\d+|[DT]?IND)\):(\d+)", self.ask(f"stat {path}"))
        return {int(block) for block in found}

    def xattr_block(self, path):
        return int(re.search(r"File ACL: (\d+)", self.ask(f"stat {path}"))[1])

    def index_leaves(self, directory):
        """From each name in a hash-indexed directory to its logical block."""
        leaves = re.split(r"Reading directory block (\d+)", self.ask(f"htree_dump {directory}"))
        return {name: int(block) for block, text in zip(leaves[1::2], leaves[2::2])
                for name in re.findall(r"0x\w+-\w+ \(\d+\) (\S+)", text)}

    def bitmaps(self):
        """The block bitmap and the inode bitmap of each group."""
        found = re.findall(r"Block bitmap at (\d+).*?Inode bitmap at (\d+)",
                           tool("dumpe2fs", self.path), re.DOTALL)
        return [(int(blocks), int(inodes)) for blocks, inodes in found]

    def keep_only(self, extents, copy):
        """A copy that is all zeroes but for these extents and what mounting reads."""
        spans = [(0, 2048)] + [(extent["physical"], extent["length"]) for extent in extents]
        for first, last in re.findall(r"Group descriptors? at (\d+)(?:-(\d+))?",
                                      tool("dumpe2fs", self.path)):
            n_blocks = int(last or first) - int(first) + 1
            spans.append((int(first) * self.block_bytes, n_blocks * self.block_bytes))
        with open(self.path, "rb") as source, open(copy, "wb") as target:
            target.truncate(os.path.getsize(self.path))
            for offset, length in spans:
                os.pwrite(target.fileno(), os.pread(source.fileno(), length, offset), offset)
        return Image(copy)


def disk_of(path, table, partitions):
    """A whole disk from pairs of a bare image and more fields for sfdisk.

    The table is dos, dos-logical (every partition in an extended one), gpt or gpt-4k.
    """
    mib = 2**20
    label, _, variant = table.partition("-")
    sector_bytes = 4096 if variant == "4k" else 512
    spacing = 2 * mib if variant == "logical" else 0
    lines = [f"label: {label}", *(["type=5"] if variant == "logical" else [])]
    end = mib
    for image, fields in partitions:
        start, size = end + spacing, os.path.getsize(image)
        write_at(path, start, read_at(image, 0, size))
        lines.append(f"start={start // sector_bytes},size={size // sector_bytes},{fields}")
        end = start + size
    os.truncate(path, end + mib)
    script = path.with_suffix(".sfdisk")
    script.write_text("\n".join(lines) + "\n", encoding="utf-8")
    # Only fdisk takes a sector size.
    tool("fdisk", "--wipe-partitions=never", f"--sector-size={sector_bytes}", path,
         input=f"I\n{script}\nw\n")
    return path
