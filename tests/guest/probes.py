"""Ways to look at a guest and its list."""

import json
import tempfile

import pytest

from vm.cycle import LIST
from vm.host import build_dir, run
from vm.measures import REPLAYER_COMM, total_bytes

# For the fixture cycle_on.
SYSTEMS = ["debian-13", pytest.param("backports", marks=pytest.mark.other_kernel),
           pytest.param("debian-12", marks=pytest.mark.other_kernel)]

INSTANCE = "/sys/kernel/tracing/instances/bootwarm"
FAULT_AROUND = "/sys/kernel/debug/fault_around_bytes"
DROP_CACHES = "sync; echo 3 >/proc/sys/vm/drop_caches"
REPLAYER = "/usr/lib/bootwarm/bootwarm-replay"
WAIT_FOR_GUARD = "while pgrep -x bootwarm-guard >/dev/null; do sleep 0.2; done"
WAIT_FOR_REPLAY = "while pgrep -x bootwarm-replay >/dev/null; do sleep 0.2; done"

KNOWN_FILE = b"x" * 2**20  # for /srv/known
# Reads pages 3 and 4, and touches pages 100 and 102 through a mapping.
USE_KNOWN_PAGES = """
dd if=/srv/known of=/dev/null bs=4096 skip=3 count=2 status=none
perl -e 'open F, "/srv/known"; $map = syscall 9, 0, 1 << 20, 1, 2, fileno F, 0;
         unpack "P1", pack "Q", $map + 4096 * $_ for 100, 102'
"""
KNOWN_PAGES = {3, 4, 100, 102}


def resident_pages(boot, path):
    return int(boot.check(f"fincore --noheadings --output PAGES {path}"))


def listed_pages(boot, path):
    extents = json.loads(boot.check("bootwarm show --json"))["extents"]
    return blocks((extent["offset"], extent["length"])
                  for extent in extents if extent.get("path") == path)


def shown_list(guest):
    with tempfile.NamedTemporaryFile() as copy:
        copy.write(guest.get(LIST))
        copy.flush()
        return json.loads(run(build_dir() / "bootwarm", "show", "--json", copy.name).stdout)


def blocks(spans):
    """The 4 KiB blocks that (offset, length) pairs touch."""
    return {block for offset, length in spans
            for block in range(offset // 4096, (offset + length + 4095) // 4096)}


def listed_blocks(extents):
    return blocks((extent["physical"], extent["length"]) for extent in extents)


def lasting_blocks(guest):
    """Of its list, those that no boot since the recording can have moved."""
    return listed_blocks(extent for extent in shown_list(guest)["extents"]
                         if extent["kind"] == "metadata" or extent["path"].startswith("/usr/"))


def blocks_read(reads):
    return blocks((read.offset, read.length) for read in reads)


def replayer_reads(boot, after=None, before="ready"):
    return [read for read in boot.observed(after, before) if read.comm == REPLAYER_COMM]


def replayer_bytes(boot, after=None, before="ready"):
    return total_bytes(replayer_reads(boot, after, before))


def log_lines(boot):
    """What the initramfs program has logged since the last call."""
    lines = boot.check("dmesg --notime --read-clear").splitlines()
    return [line.removeprefix("bootwarm: ") for line in lines if line.startswith("bootwarm: ")]


def status(boot):
    return json.loads(boot.check("bootwarm status --json"))


def list_identity(boot):
    """Changes whenever the list is rewritten."""
    return boot.check(f"stat -c '%i %y' {LIST}")


def end_watch(boot):
    """Returns when that was, on the observer's clock."""
    return float(boot.check("bootwarm --version >&2; read -r now _ </proc/uptime; "
                            "bootwarm done --wait >&2; echo $now"))


def assert_status_agrees(boot, ended):
    """With the block trace, on what was prefetched and missed until the watch was ended."""
    reads = [read for read in boot.observed("mounted", None) if read.time <= ended + 0.01]
    prefetched = total_bytes(read for read in reads if read.comm == REPLAYER_COMM)
    measured = status(boot)["measured"]
    figures = (measured["prefetched_bytes"], measured["missed_bytes"])
    print("status:", figures, "observer:", (prefetched, total_bytes(reads) - prefetched))
    assert figures == pytest.approx((prefetched, total_bytes(reads) - prefetched), rel=0.05)


def is_tracing(boot):
    return boot.run(f"test -d {INSTANCE}").status == 0


def rerun_replayer(boot, set_up=""):
    """Runs the initramfs program again, as at a new boot, in a mount namespace of its own."""
    boot.check(f"pkill -x bootwarm-guard || :; {WAIT_FOR_GUARD}; rm -rf /run/bootwarm; dmesg -C")
    boot.check(f"unshare --mount sh -e <<'END'\n{set_up}\n{REPLAYER} /\nEND")
    return log_lines(boot)


def with_options(options):
    """Set-up for rerun_replayer() that gives it other kernel options."""
    return f"echo '{options}' >/run/cmdline; mount --bind /run/cmdline /proc/cmdline\n"
