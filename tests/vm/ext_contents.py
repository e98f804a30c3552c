"""All that a move of blocks must leave alone in an ext file system, as e2fsprogs see it."""

import hashlib
import os
import re
import subprocess
import tempfile
from pathlib import Path

from .host import run, tool

# What `stat` prints of where the blocks lie, and so may change.
PLACES = re.compile(r"^(EXTENTS|BLOCKS):.*?(?=^debugfs|\Z)|Blockcount: \d+|^Inode checksum.*?$",
                    re.MULTILINE | re.DOTALL)


def contents(image, folders):
    """{path: (a digest of its data, its inode's fields and attributes)}, beneath the folders."""
    with tempfile.TemporaryDirectory() as work:
        run("debugfs", "-R", f"rdump {' '.join(folders)} {work}", image)
        data = {f"/{path.relative_to(work)}": os.readlink(path) if path.is_symlink()
                else path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest()
                for path in Path(work).rglob("*")}
    requests = "".join(f'stat "{path}"\nea_list "{path}"\n' for path in data)
    said = run("debugfs", "-f", "-", image, input=requests.encode()).stdout.decode(errors="replace")
    inodes = PLACES.sub("", said).split("debugfs: stat ")[1:]
    return dict(zip(data, zip(data.values(), inodes), strict=True))


def e2fsck_complaints(image):
    """What a full check would want to repair; "" if the file system is clean."""
    done = subprocess.run([tool("e2fsck"), "-fn", image], capture_output=True, text=True)
    return done.stdout + done.stderr if done.returncode or "?" in done.stdout else ""


def blocks_of(image, paths):
    """The blocks of the files' data and of their trees."""
    requests = "".join(f'blocks "{path}"\n' for path in paths)
    said = run("debugfs", "-f", "-", image, input=requests.encode()).stdout.decode()
    return [int(block) for line in said.splitlines() if not line.startswith("debugfs")
            for block in line.split()]
