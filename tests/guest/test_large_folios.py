"""Today's kernel: one fault maps a whole folio, and a rotating disk reads megabytes ahead."""

import json
import os
import re

import pytest

from probes import (DROP_CACHES, blocks, listed_pages, rerun_replayer, resident_pages, status,
                    with_options)
from vm import BACKPORTS, Guest
from vm.cycle import LIST

N_PAGES = 8192
TOUCHED = set(range(0, N_PAGES, 37))
TOUCHER = f"""#!/usr/bin/perl
open F, $ARGV[0];
$map = syscall 9, 0, {N_PAGES} * 4096, 1, 2, fileno F, 0;
unpack "P1", pack "Q", $map + 4096 * 37 * $_ for 0 .. {len(TOUCHED) - 1};
"""
READ_AHEAD = "/sys/block/sda/queue/read_ahead_kb"


@pytest.fixture(scope="module")
def boot():
    with Guest() as guest:
        xfs = guest.folder / "xfs"
        xfs.touch()
        os.truncate(xfs, 400 * 2**20)
        guest.put("/usr/local/bin/toucher", TOUCHER, 0o755)
        guest.put("/srv/ext4/file", b"x" * N_PAGES * 4096)
        with guest.boot(BACKPORTS, model="instant", says_it_rotates=True, observe=False,
                        timeout=1200, options="rd.bootwarm=0", extra_disks=[xfs]) as boot:
            boot.wait_ready().check("""mkfs.xfs -q /dev/vda; mkdir /srv/xfs
                mount /dev/vda /srv/xfs; cp /srv/ext4/file /srv/xfs; sync""")
            yield boot
            boot.cut_power()


def record_toucher(boot, path):
    """The pages that are listed, and the grain that the user is told of."""
    done = boot.run(f"bootwarm record -- toucher {path}")
    assert done.status == 0, done.stderr
    extents = json.loads(boot.check("bootwarm show --json --name toucher"))["extents"]
    pages = blocks((extent["offset"], extent["length"])
                   for extent in extents if extent.get("path") == path)
    told = re.search(r"seen only to ([\d.]+) (K|M)iB", done.stderr)
    return pages, int(float(told[1]) * {"K": 2**10, "M": 2**20}[told[2]]) if told else 4096


def assert_listed_to_the_grain(pages, grain_bytes):
    per_grain = grain_bytes // 4096
    print(f"{len(pages & TOUCHED)} of {len(TOUCHED)} among {len(pages)}, grain {grain_bytes}")
    assert len(TOUCHED) == 222 and TOUCHED <= pages
    assert {page // per_grain for page in pages} == {page // per_grain for page in TOUCHED}


@pytest.mark.parametrize("file_system", ["ext4", "xfs"])
@pytest.mark.parametrize("cache", ["warm", "cold"])
def test_every_page_that_a_command_touches_is_listed(boot, file_system, cache):
    path = f"/srv/{file_system}/file"
    boot.check(DROP_CACHES + (f"; cat {path} >/dev/null" if cache == "warm" else ""))
    assert resident_pages(boot, path) == (N_PAGES if cache == "warm" else 0)
    assert_listed_to_the_grain(*record_toucher(boot, path))


def test_small_folios_are_still_seen_to_the_page(boot):
    """A replay loads a file in single pages, and khugepaged would join them."""
    switch = "/sys/kernel/mm/transparent_hugepage/enabled"
    before = re.search(r"\[(\w+)\]", boot.check(f"cat {switch}"))[1]
    boot.check(f"echo never >{switch}; echo /srv/ext4/file | bootwarm build - -o /run/list\n"
               f"{DROP_CACHES}; bootwarm replay /run/list")
    pages, _ = record_toucher(boot, "/srv/ext4/file")
    boot.check(f"echo {before} >{switch}")
    assert pages == TOUCHED


def test_a_boot_lists_them_too_and_status_gives_the_true_grain(boot):
    rerun_replayer(boot, f"{DROP_CACHES}; {with_options('rd.bootwarm.record')}")
    # Reading the start makes the kernel read on in ever larger folios.
    boot.check("dd if=/srv/ext4/file of=/dev/null bs=64k count=64; toucher /srv/ext4/file\n"
               "bootwarm done; bootwarm record --boot")
    grain_bytes = status(boot)["boot"]["grain_bytes"]
    assert grain_bytes > 4096
    assert_listed_to_the_grain(listed_pages(boot, "/srv/ext4/file"), grain_bytes)


def test_probes_of_other_devices_are_no_evictions_and_early_ones_no_misses(boot):
    probe = "dd if=/dev/vda of=/dev/null bs=1M count={} status=none; blockdev --flushbufs /dev/vda"
    rerun_replayer(boot, f"{probe.format(64)}; {with_options('rd.bootwarm.record')}")
    boot.check(f"{probe.format(1)}; cat /usr/bin/sha1sum >/dev/null\n"
               "bootwarm done; bootwarm record --boot")
    measured = status(boot)["measured"]
    assert 2**20 <= measured["missed_bytes"] < 32 * 2**20
    assert measured["pages_added"] >= 256 > measured["pages_evicted"]


@pytest.mark.parametrize("read_ahead_kib, n_pages", [(128, 3), (8192, 102)])
def test_replay_and_simulate_go_by_the_disks_read_ahead(boot, read_ahead_kib, n_pages):
    before = boot.check(f"cat {READ_AHEAD}").strip()
    assert int(before) > 1024
    boot.check(f"""echo {read_ahead_kib} >{READ_AHEAD}; mkdir -p /var/lib/bootwarm
        head -c 8M /dev/zero >/srv/gaps; sync
        printf '/srv/gaps\\t0+4096,409600+4096,4194304+4096\\n' | bootwarm build - -o {LIST}
        {DROP_CACHES}; bootwarm replay""")
    simulated = json.loads(boot.check(f"bootwarm simulate --json; echo {before} >{READ_AHEAD}"))
    assert resident_pages(boot, "/srv/gaps") == n_pages
    assert simulated["model"]["read_ahead_bytes"] == read_ahead_kib * 1024
    assert 0 <= simulated["replayed"]["bytes"] // 4096 - n_pages < 20
