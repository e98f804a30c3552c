"""The rows of the table in docs/storage.md. `make check-storage` prints them when it is done."""

import collections
import json

from vm.host import build_dir
from vm.measures import share_prefetched


def add_row(name, cold, warm):
    """Returns the share prefetched, and the disk time as a part of the cold boot's."""
    share = share_prefetched(cold, warm)
    before, after = cold.figures(), warm.figures()
    ratio = after.disk_seconds / before.disk_seconds
    folder = build_dir() / "storage"
    folder.mkdir(exist_ok=True)
    (folder / name.replace("/", "")).write_text(
        f"| {name} | {share:.1%} | {before.disk_seconds:.1f} s | {after.disk_seconds:.1f} s "
        f"| {ratio:.2f} | {after.bytes_read / before.bytes_read:.2f} |\n")
    missed = collections.Counter()
    for read in warm.observed("mounted"):
        missed[read.comm] += read.length
    print(name, before, after, "bytes by process:", missed.most_common(8))
    return share, ratio


def report(boot):
    """What the initramfs program says that it did."""
    return dict(line.split("=", 1) for line in boot.check("cat /run/bootwarm/boot").splitlines())


def data_extents(boot):
    extents = json.loads(boot.check("bootwarm show --json"))["extents"]
    return [extent for extent in extents if extent["kind"] == "data"]


def assert_lists_the_used_data_alone(paths):
    paths = set(paths)
    for folder in ("/var/lib/application/", "/home/application/"):
        names = [path.rpartition("/")[2] for path in paths if path.startswith(folder)]
        assert len(names) == 60 and all(name.startswith("used-") for name in names)
