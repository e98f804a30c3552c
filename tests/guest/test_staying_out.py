"""Boots in which bootwarm must do less, or nothing, and leave the boot alone."""

import struct
import zlib

import pytest

from probes import (INSTANCE, KNOWN_FILE, KNOWN_PAGES, USE_KNOWN_PAGES, WAIT_FOR_GUARD,
                    WAIT_FOR_REPLAY, is_tracing, listed_pages, log_lines, replayer_bytes,
                    rerun_replayer, resident_pages, shown_list, status, with_options)
from vm.cycle import LIST, PAUSE_KHUGEPAGED, finish_recording
from vm.host import SOURCE
from vm.recipes import BACKPORTS

VERSION_OFFSET, CRC_OFFSET = 8, 12


def flip_a_bit(good):
    middle = len(good) // 2
    return good[:middle] + bytes([good[middle] ^ 4]) + good[middle + 1:]


def as_next_version(good):
    newer = bytearray(good)
    newer[VERSION_OFFSET] += 1
    crc = zlib.crc32(newer[:CRC_OFFSET] + newer[CRC_OFFSET + 4:])
    struct.pack_into("<I", newer, CRC_OFFSET, crc)
    return bytes(newer)


def test_damaged_list_gives_a_normal_boot_and_a_new_list(recorded):
    with recorded.clone() as guest:
        guest.put(LIST, flip_a_bit(guest.get(LIST)))
        with guest.boot(model="instant") as boot:
            finish_recording(boot)
            (line,) = log_lines(boot)
            assert boot.check("systemctl is-system-running --wait") == "running\n"
        assert "checksum" in line and line.endswith("recording this boot")
        assert len(shown_list(guest)["extents"]) > 500


class TestInOneBoot:
    """It has no recorder, so what the initramfs program does can be tried again and again."""

    @pytest.fixture(scope="class")
    def boot(self, recorded):
        with recorded.clone() as guest:
            good = guest.get(LIST)
            guest.put("/srv/known", KNOWN_FILE)
            guest.put("/srv/slow", b"x" * 15 * 2**20)
            guest.put("/lists/good", good)
            guest.put("/lists/flipped", flip_a_bit(good))
            guest.put("/lists/newer", as_next_version(good))
            guest.put("/lists/foreign", SOURCE / "tests/fixtures/v1.list")
            options = "systemd.mask=bootwarm-record.service rd.bootwarm.record"
            with guest.boot(BACKPORTS, model="instant", options=options) as boot:
                boot.wait_ready().check(PAUSE_KHUGEPAGED)
                yield boot

    def test_trace_memory_is_capped(self, boot):
        rerun_replayer(boot)
        assert 11 * 1024 <= int(boot.check(f"cat {INSTANCE}/buffer_total_size_kb")) < 13 * 1024

    def test_guard_ends_a_trace_that_no_recorder_comes_for(self, boot):
        (line,) = rerun_replayer(boot, with_options("rd.bootwarm.record rd.bootwarm.deadline=2"))
        assert line.endswith("recording this boot")
        boot.check(WAIT_FOR_GUARD)
        assert not is_tracing(boot)

    def test_recording_is_saved_at_the_deadline(self, boot):
        rerun_replayer(boot, with_options("rd.bootwarm.record rd.bootwarm.deadline=15"))
        boot.check("cat /usr/bin/sha512sum >/dev/null; bootwarm record --boot")
        assert status(boot)["recording"]["end"] == "deadline"
        assert "/usr/bin/sha512sum\t0+" in boot.check("bootwarm export")
        boot.check(WAIT_FOR_GUARD)
        assert not is_tracing(boot)

    @pytest.mark.parametrize("options", ["rd.bootwarm.record", "rd.bootwarm.wait=all"])
    def test_trace_goes_on_while_the_boot_needs_new_pages(self, boot, options):
        """They come for three times the settling time: from the disk, or prefetched."""
        boot.check(f"""rm -f {LIST}
            echo /srv/slow | bootwarm build - -o {LIST}; dd if=/srv/slow iflag=nocache count=0""")
        rerun_replayer(boot, with_options(options))
        boot.check(f"""bootwarm done --settle
            for part in $(seq 0 14); do
                dd if=/srv/slow of=/dev/null bs=128k count=8 skip=$((8 * part)); sleep 1
            done &
            unshare --mount sh -c "{with_options('rd.bootwarm.settle=5')} bootwarm record --boot"
            wait""")
        if "record" in options:
            assert status(boot)["recording"]["end"] == "settled"
            assert len(listed_pages(boot, "/srv/slow")) == 15 * 256
        else:
            assert status(boot)["measured"]["used_bytes"] == 15 * 2**20

    def test_reader_that_never_stops_does_not_hold_the_trace_open(self, boot):
        rerun_replayer(boot, "truncate --size=1T /srv/endless; " + with_options(
            "rd.bootwarm.record rd.bootwarm.deadline=3600"))
        boot.check(f"""bootwarm done --settle; cat /usr/bin/sha384sum >/dev/null
            dd if=/srv/endless of=/dev/null bs=1M &
            unshare --mount sh -c "{with_options('rd.bootwarm.settle=2')} bootwarm record --boot"
            kill $!; rm /srv/endless""")
        recording = status(boot)["recording"]
        assert (recording["end"], recording["lost_events"]) == ("settled", 0)

    def test_exact_request_overrides_the_setting(self, boot):
        for request in ("bootwarm record", "bootwarm record --exact"):
            set_up = f"{request}; sync; echo 1 >/proc/sys/vm/drop_caches\n"
            rerun_replayer(boot, set_up + with_options("rd.bootwarm.exact=0"))
            boot.check(f"{USE_KNOWN_PAGES}bootwarm done; bootwarm record --boot")
            pages = listed_pages(boot, "/srv/known")
            assert pages == KNOWN_PAGES if "--exact" in request else pages > KNOWN_PAGES, pages

    @pytest.mark.parametrize("make_list, cause", [
        (":", "no list yet"),
        (f": >{LIST}", "empty"),
        (f"head -c 5000 /lists/good >{LIST}", "cut short"),
        (f"cp /lists/flipped {LIST}", "checksum"),
        (f"cp /lists/good {LIST}; truncate --size=300M {LIST}", "256 MiB"),
        (f"cp /lists/newer {LIST}", "newer"),
        (f"cp /lists/foreign {LIST}", "another file system"),
        (f"mkfifo {LIST}", "regular file"),
    ])
    def test_unusable_list_gives_one_line_and_a_recording(self, boot, make_list, cause):
        (line,) = rerun_replayer(boot, f"rm -f {LIST}; {make_list}; {with_options('')}")
        assert cause in line and line.endswith("recording this boot")
        assert cause in (status(boot)["list"] or {"reason": "no list yet"})["reason"]
        assert is_tracing(boot)

    @pytest.mark.parametrize("hide, cause", [
        ("mount -t tmpfs none /sys/kernel", "no tracefs"),
        ("mount -t tmpfs none /sys/kernel/tracing/events/filemap", "mm_filemap_add_to_page_cache"),
    ])
    def test_missing_tracing_is_named_and_the_list_still_replays(self, boot, hide, cause):
        options = with_options("rd.bootwarm.record rd.bootwarm.wait=all")
        boot.check(f"rm -f {LIST}; cp /lists/good {LIST}; sync; echo 1 >/proc/sys/vm/drop_caches")
        lines = rerun_replayer(boot, options + hide)
        assert cause in lines[0]
        assert resident_pages(boot, "/usr/bin/perl") > 100

    @pytest.mark.parametrize("options, n_pages", [("", 0), ("rd.bootwarm.disk=flash", 256)])
    def test_whole_files_are_left_where_the_disk_outruns_the_cpu(self, boot, options, n_pages):
        # With all else cached, and nothing to preempt it, the replayer never waits.
        rerun_replayer(boot, f"""rm -f {LIST}; bootwarm export /lists/good >/run/profile
            printf '/srv/known\\tat=600000\\n' | bootwarm build - /run/profile -o {LIST}
            bootwarm replay; dd if=/srv/known iflag=nocache count=0
            chrt --fifo --pid 50 $$; {with_options(options)}""")
        boot.check(WAIT_FOR_REPLAY)
        assert resident_pages(boot, "/srv/known") == n_pages

    @pytest.mark.parametrize("link", ["/system-update", "/etc/system-update"])
    def test_offline_update_is_left_alone(self, boot, link):
        lines = rerun_replayer(boot, f"ln -s /var/lib/not-mounted {link}")
        boot.check(f"rm {link}")
        assert lines == ["doing nothing: this is a rescue or maintenance boot"]
        assert not is_tracing(boot)

    @pytest.mark.parametrize("job, kept", [
        ("nice -n 19 cat /srv/slow", False),
        ("ionice -c 3 sh -c 'sleep 3; cat /srv/slow; :'", False),
        ("chrt --idle 0 sh -c 'sleep 3; cat /srv/slow; :'", False),
        ("nice -n 19 head -c 1M /srv/slow", True),
    ])
    def test_bulk_reading_in_the_background_is_not_listed(self, boot, job, kept):
        """The boot's own read of page 7 is, whoever brought that page in."""
        rerun_replayer(boot, f"rm -f {LIST}; dd if=/srv/slow iflag=nocache count=0\n"
                       + with_options("rd.bootwarm.record"))
        boot.check(f"""bootwarm record --boot &
            until ls -l /proc/$!/fd | grep -q trace_pipe_raw; do sleep 0.1; done
            {job} >/dev/null; dd if=/srv/slow of=/dev/null bs=4k skip=7 count=1
            bootwarm done; wait $!""")
        assert listed_pages(boot, "/srv/slow") == (set(range(256)) if kept else {7})

    def test_bad_exclude_stops_a_recording_and_the_list_still_replays(self, boot):
        options = with_options("rd.bootwarm.record rd.bootwarm.exlude=/home")
        lines = rerun_replayer(boot, f"rm -f {LIST}; cp /lists/good {LIST}; {options}")
        assert "cannot record" in lines[1] and "exclude" in lines[1]
        boot.check(WAIT_FOR_REPLAY)
        assert status(boot)["boot"]["action"] == "replay"

    def test_kdump_kernel_is_left_alone(self, boot):
        lines = rerun_replayer(boot, "mount -t tmpfs none /proc; : >/proc/vmcore")
        assert lines == ["doing nothing: this is a kdump kernel"]
        assert not is_tracing(boot)

    def test_unusable_list_option_gives_way_to_the_recorded_list(self, boot):
        options = with_options("rd.bootwarm.list=/lists/flipped rd.bootwarm.wait=all")
        lines = rerun_replayer(boot, f"rm -f {LIST}; cp /lists/good {LIST}; {options}")
        assert "/lists/flipped" in lines[-1]
        assert status(boot)["boot"]["action"] == "replay"


@pytest.mark.parametrize("options", ["rd.bootwarm=0", "emergency"])
def test_nothing_is_replayed_or_recorded(recorded, options):
    with recorded.clone() as guest:
        with guest.boot(model="instant", options=f"{options} rd.bootwarm.record") as boot:
            (line,) = log_lines(boot)
            assert line.startswith("doing nothing")
            assert not is_tracing(boot)
            assert replayer_bytes(boot, before=None) == 0
        assert guest.get(LIST) == recorded.get(LIST)
