"""What a recording holds and leaves out. One boot does all the reading that the tests look for."""

import dataclasses
import re
from types import SimpleNamespace

import pytest

from probes import (KNOWN_FILE, KNOWN_PAGES, USE_KNOWN_PAGES, WAIT_FOR_GUARD, is_tracing,
                    listed_pages, rerun_replayer, status)
from vm.cycle import finish_recording
from vm.guest import Guest
from vm.host import run
from vm.recipes import BACKPORTS, SERVER

N_FOLDERS, N_FILES = 100, 30

MAKE_FILES = f"""
mkdir -p /srv/many /srv/odd /srv/unread/deep /srv/private /srv/evicted/a/b /srv/stick /srv/share
for folder in $(seq {N_FOLDERS}); do
    mkdir /srv/many/$folder
    for file in $(seq {N_FILES}); do echo $folder $file >/srv/many/$folder/$file; done
done
ln -s many /srv/link
for name in appended overwritten doomed unread/deep/file private/secret evicted/a/b/file \
        looked-up 'odd/a b ' 'odd/new
line' odd/linked; do
    seq 3000 >"/srv/$name"
done
ln /srv/odd/linked /srv/unread/deep/other-name
seq 3000 >/var/log/old.log
echo 'exclude = /opt, /srv/priv*' >/etc/bootwarm.conf
"""

USE_FILES = f"""
cd /srv/link
for folder in $(seq {N_FOLDERS}); do (cd $folder; cat ../$folder/* >/dev/null); done
cat /srv/odd/* /srv/doomed /srv/private/secret /var/log/old.log >/dev/null
rm /srv/doomed
test -e /srv/looked-up
echo more >>/srv/appended
seq 3000 >/srv/overwritten
seq 3000 | tee /srv/new /run/in-memory >/dev/null
cat /srv/new /run/in-memory >/dev/null
mount -o ro /dev/disk/by-label/stick /srv/stick
mount -t 9p -o trans=virtio,cache=loose share /srv/share
cat /srv/stick/file /srv/share/file >/dev/null
"""

OTHER_TRACER = """
mkdir /run/other
mount -t tracefs tracefs /run/other
echo 100 >/run/other/buffer_size_kb
echo global >/run/other/trace_clock
echo 'i_ino == 0' >/run/other/events/filemap/mm_filemap_add_to_page_cache/filter
echo 1 >/run/other/events/filemap/mm_filemap_add_to_page_cache/enable
echo 'p:other/probe do_sys_openat2' >>/run/other/kprobe_events
echo mine >/run/other/trace_marker
(cd /run/other; cat {settings}) >/run/other-settings
"""
TRACER_SETTINGS = ("buffer_size_kb trace_clock tracing_on set_event trace_options current_tracer "
                   "kprobe_events events/filemap/mm_filemap_add_to_page_cache/filter")


def recipe_with_other_media(folder):
    """The server, with a removable disk and a file server's share, which both hold a file."""
    (folder / "share").mkdir()
    (folder / "share/file").write_text("elsewhere\n" * 1000)
    run("mke2fs", "-t", "ext4", "-L", "stick", "-d", folder / "share", folder / "stick", "8M")
    return dataclasses.replace(SERVER, qemu_options=(
        "-drive", f"if=none,id=stick,format=raw,file={folder}/stick",
        # The initramfs has no driver for this adapter, so the root stays the first disk.
        "-device", "pvscsi,id=late", "-device", "scsi-hd,bus=late.0,drive=stick,removable=on",
        "-virtfs", f"local,path={folder}/share,mount_tag=share,security_model=none,readonly=on"))


def exported_fields(boot):
    lines = boot.check("bootwarm export").splitlines()
    return dict(line.partition("\t")[::2] for line in lines if line.startswith("/"))


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    tracer = OTHER_TRACER.format(settings=TRACER_SETTINGS)
    hook = {"/var/lib/dracut/hooks/cmdline/10-other.sh": tracer}
    with Guest(recipe_with_other_media(tmp_path_factory.mktemp("media"))) as guest:
        guest.put("/srv/known", KNOWN_FILE)
        with guest.boot(model="instant", options="rd.bootwarm=0", observe=False) as boot:
            boot.wait_ready().check(MAKE_FILES)
        with guest.boot(BACKPORTS, model="instant", options="rd.bootwarm.settle=600",
                        initramfs_files=hook) as boot:
            boot.wait_ready().check(USE_FILES + USE_KNOWN_PAGES)
            finish_recording(boot)
            yield SimpleNamespace(boot=boot, fields=exported_fields(boot), status=status(boot))


def has_ranges(recording, path):
    return "+" in recording.fields.get(path, "")


def test_files_of_short_lived_processes_are_all_covered(recording):
    paths = [f"/srv/many/{folder + 1}/{file + 1}"
             for folder in range(N_FOLDERS) for file in range(N_FILES)]
    assert [path for path in paths if not has_ranges(recording, path)] == []
    assert "lookup" in recording.fields["/srv/link"]
    assert recording.status["recording"]["lost_events"] == 0
    assert recording.status["recording"]["unnamed_files"] == 0


def test_log_has_one_summary_line(recording):
    recording.boot.check("journalctl --sync")
    (line,) = recording.boot.check("journalctl --boot --output=cat _COMM=bootwarm "
                                   "_SYSTEMD_UNIT=bootwarm-record.service").splitlines()
    assert line.startswith("Recorded ")


def test_first_reads_from_the_root_are_seen(recording):
    assert has_ranges(recording, "/usr/lib/os-release")
    assert has_ranges(recording, "/usr/lib/systemd/systemd")


def test_metadata_is_put_down_to_paths(recording):
    assert "lookup" in recording.fields["/srv/looked-up"]
    assert has_ranges(recording, "/srv/many/7")


def test_names_that_the_remount_evicted_are_found(recording):
    assert has_ranges(recording, "/etc/rc2.d")
    assert "/usr/lib/systemd/system/dracut-mount.service" in recording.fields


def test_only_used_pages_are_listed(recording):
    assert listed_pages(recording.boot, "/srv/known") == KNOWN_PAGES


def test_odd_names_and_hard_links(recording):
    for path in ("/srv/odd/a b\\x20", "/srv/odd/new\\nline", "/srv/odd/linked"):
        assert has_ranges(recording, path)


@pytest.mark.parametrize("prefix", [
    "/var/log/old.log", "/srv/appended", "/srv/overwritten", "/srv/new", "/srv/doomed", "/run/",
    "/srv/stick/", "/srv/share/", "/srv/private", "/srv/unread/",
])
def test_not_listed(recording, prefix):
    assert [path for path in recording.fields if path.startswith(prefix)] == []


def test_of_the_journal_only_the_index_is_listed(recording):
    (path,) = [path for path in recording.fields if path.endswith(".journal")]
    header = recording.boot.check(f"journalctl --header --file {path}")
    n_buckets = int(re.search(r"Data hash table size: (\d+)", header)[1])
    listed_bytes = int(re.match(r"0\+(\d+)\b(?!,)", recording.fields[path])[1])
    assert 16 * n_buckets < listed_bytes < 16 * n_buckets + 8192


def test_another_tracer_is_untouched(recording):
    boot = recording.boot
    boot.check(WAIT_FOR_GUARD)
    assert not is_tracing(boot)
    assert (boot.check(f"cd /run/other; cat {TRACER_SETTINGS}")
            == boot.check("cat /run/other-settings"))
    assert "tracing_mark_write: mine" in boot.check("cat /run/other/trace")
    assert boot.check("cat /sys/kernel/debug/fault_around_bytes") == "65536\n"
    boot.check_observer()


def test_files_are_named_after_their_names_left_the_cache(recording):
    boot = recording.boot
    rerun_replayer(boot, "echo 'record = yes' >>/etc/bootwarm.conf; sync; "
                         "echo 3 >/proc/sys/vm/drop_caches")
    boot.check("cat /srv/evicted/a/b/file >/dev/null; echo 2 >/proc/sys/vm/drop_caches")
    boot.check("bootwarm done; bootwarm record --boot")
    fields = exported_fields(boot)
    assert "0+" in fields["/srv/evicted/a/b/file"]
    assert "/srv/unread/deep/file" not in fields
