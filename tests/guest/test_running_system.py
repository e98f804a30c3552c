"""The verbs that work on a running system, judged by fincore, stat and the device itself."""

import hashlib
import json

import pytest

from probes import DROP_CACHES, resident_pages
from vm import BACKPORTS, Guest


@pytest.fixture(scope="module")
def boot():
    with Guest() as guest, guest.boot(BACKPORTS, model="instant", observe=False, timeout=900,
                                      options="rd.bootwarm=0") as boot:
        yield boot.wait_ready()


def count_reads(boot, device):
    return int(boot.check(f"cat /sys/block/{device.removeprefix('/dev/')}/stat").split()[0])


def build(boot, *lines, root="/"):
    boot.check("cat >/run/profile <<'END'\n" + "\n".join(lines) + "\nEND\n"
               f"bootwarm build /run/profile --root {root} -o /run/list")
    return json.loads(boot.check("bootwarm show --json /run/list"))["extents"]


def test_large_file_is_loaded_whole_despite_small_readahead(boot):
    boot.check("""dd if=/dev/zero of=/srv/large bs=1M count=64 status=none; sync
        echo 128 | tee /sys/block/sda/queue/read_ahead_kb >/sys/block/sda/queue/max_sectors_kb""")
    build(boot, "/srv/large")
    boot.check(DROP_CACHES)
    assert resident_pages(boot, "/srv/large") == 0
    boot.check("bootwarm replay /run/list")
    assert resident_pages(boot, "/srv/large") == 64 * 256


def test_budget_leaves_out_what_is_needed_last(boot):
    boot.check("for name in early late; do head -c 8M /dev/urandom >/srv/$name; done; sync")
    build(boot, "/srv/late\tat=9000", "/srv/early\tat=1000")
    boot.check(f"echo 'budget = 10M' >/etc/bootwarm.conf; {DROP_CACHES}")
    assert "budget" in boot.check("bootwarm replay /run/list; rm /etc/bootwarm.conf")
    assert resident_pages(boot, "/srv/early") == 2048
    assert 0 < resident_pages(boot, "/srv/late") <= 512


@pytest.mark.parametrize("disk, n_pages", [("hdd", 4), ("flash", 2)])
def test_small_gaps_are_filled_only_on_a_rotating_disk(boot, disk, n_pages):
    boot.check("head -c 1M /dev/urandom >/srv/gaps; sync")
    build(boot, "/srv/gaps\t0+4096,12288+4096")
    boot.check(f"echo 'disk = {disk}' >/etc/bootwarm.conf; {DROP_CACHES}")
    boot.check("bootwarm replay /run/list; rm /etc/bootwarm.conf")
    assert resident_pages(boot, "/srv/gaps") == n_pages


def test_lookups_warm_metadata_that_the_list_cannot_place(boot):
    device = boot.check("""mke2fs -q -t ext4 /run/looked-up 16M >/dev/null; mkdir /run/tree
        mount -o loop /run/looked-up /run/tree; mkdir -p /run/tree/top/a/b
        echo data | tee /run/tree/top/file >/run/tree/top/a/b/only-looked-up
        findmnt --noheadings --output SOURCE /run/tree""").strip()
    build(boot, "/file", "/a/b/only-looked-up\tlookup", root="/run/tree/top")
    boot.check(f"{DROP_CACHES}; bootwarm replay --root /run/tree/top /run/list")
    before = count_reads(boot, device)
    boot.check("stat /run/tree/top/a/b/only-looked-up")
    assert count_reads(boot, device) == before
    boot.check("umount /run/tree")


def test_only_listed_pages_are_loaded_and_no_atime_changes(boot):
    boot.check("mkdir /srv/quiet; seq 500000 >/srv/quiet/file; ln -s file /srv/quiet/link; sync")
    build(boot, "/srv/quiet/link\t8192+4096,1048576+12288", "/srv/quiet")
    boot.check(f"touch -ahd @1000 /srv/quiet /srv/quiet/file /srv/quiet/link; {DROP_CACHES}")
    boot.check("bootwarm replay /run/list")
    assert boot.check("stat -c %X /srv/quiet /srv/quiet/file /srv/quiet/link") == "1000\n" * 3
    assert resident_pages(boot, "/srv/quiet/file") == 4


@pytest.mark.parametrize("mke2fs_options", [
    "-t ext4", "-t ext2 -b 1024", "-t ext4 -b 4096 -O bigalloc,inline_data",
])
def test_live_mapping_and_replay_leave_no_read_to_do(boot, mke2fs_options):
    device = boot.check(f"""
        umount /mnt || :; losetup --detach-all; rm -f /run/fs
        mke2fs -q {mke2fs_options} /run/fs 64M >/dev/null
        losetup --find --show /run/fs""").strip()
    # Growing two files in turn gives them many extents, and so blocks that map them.
    boot.check(f"""mount -o noatime {device} /mnt; mkdir -p /mnt/a/big; cd /mnt/a
        seq -f big/a-rather-long-name-%g 600 | xargs touch
        for round in $(seq 8); do for name in big/one two; do
            seq -f "$name $round %g" 6000 >>$name; sync $name
        done; done
        ln -s /a/big /mnt/link; sync""")
    extents = build(boot, "/link/one", "/a/big/one", root="/mnt")

    data = sorted((extent["offset"], extent["physical"], extent["length"])
                  for extent in extents if extent["kind"] == "data")
    content = boot.check("cat /mnt/a/big/one").encode()
    reads = "; ".join(f"dd if={device} iflag=skip_bytes,count_bytes skip={physical} count={length} "
                      "bs=64k status=none" for _, physical, length in data)
    # The device's cache may hold these blocks as they were before the file was written.
    boot.check(f"blockdev --flushbufs {device}")
    digest = boot.check(f"({reads}) | head -c {len(content)} | md5sum").split()[0]
    assert digest == hashlib.md5(content).hexdigest()

    boot.check(f"umount /mnt; mount -o ro {device} /mnt; bootwarm replay --root /mnt /run/list")
    before = count_reads(boot, device)
    boot.check("cat /mnt/a/big/one >/dev/null")
    assert count_reads(boot, device) == before
    boot.check("cat /mnt/a/two >/dev/null")
    assert count_reads(boot, device) != before


def test_enable_and_disable_rebuild_the_initramfs_that_boots(boot):
    # One kernel and few modules, since dracut is slow on an emulated CPU.
    boot.check("""ls -d /boot/*-amd64 /usr/lib/modules/* | grep -vF $(uname -r) | xargs rm -r
        echo 'dracutmodules=" base "; no_kernel=yes; compress=cat' >/etc/dracut.conf.d/small.conf
        bootwarm disable --no-rebuild""")
    snapshot = "find /etc | sort"
    contents = "lsinitrd /boot/initrd.img-$(uname -r)"
    before = boot.check(snapshot)

    boot.check("bootwarm enable")
    assert "usr/lib/bootwarm/bootwarm-replay" in boot.check(contents)
    boot.check("systemctl is-enabled bootwarm-record.service bootwarm-finished.service")

    boot.check("IN_KDUMP=1 dracut /run/kdump.img")
    assert "bootwarm-replay" not in boot.check("lsinitrd /run/kdump.img")

    boot.check("bootwarm disable")
    assert "bootwarm" not in boot.check(contents)
    assert boot.check(snapshot) == before
