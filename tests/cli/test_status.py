"""The verdict of status, its exit status and its forecast of the next boot, on scratch roots."""
import json
import os
import shutil
import subprocess

import pytest

LIST = "var/lib/bootwarm/boot.list"
BOOT, FIGURES = "run/bootwarm/boot", "run/bootwarm/figures"
HISTORY, SETTINGS = "var/lib/bootwarm/history", "etc/bootwarm.conf"
REPLAYED = ("action=replay\nstate=finished\nfiles=1\nlisted_files=1\nlisted_bytes=8192\n"
            "data_bytes=12288\nmetadata_bytes=0\nskipped_files=0\nchanged_files=0\n")
GOOD_BOOT = "recorded=0 boot_ms=3580 prefetched_bytes=6400 missed_bytes=400\n"
POOR_BOOT = "recorded=0 boot_ms=9000 prefetched_bytes=6400 missed_bytes=9600\n"
RECORDED = "cause=0\nrecorded=1 boot_ms=9460\n"
HEALTHY = {BOOT: REPLAYED, FIGURES: GOOD_BOOT, HISTORY: RECORDED + GOOD_BOOT}
REQUEST, LIMIT = "var/lib/bootwarm/record-next-boot", "var/lib/bootwarm/limit"
READ_ONLY = {"etc/fstab": "/dev/sda / ext4 ro\n"}
MAY_CHROOT = () if os.geteuid() == 0 else ("unshare", "--map-root-user")


def put_all(root, files):
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        if text is None:
            (root / path).unlink(missing_ok=True)
        else:
            (root / path).write_text(text)


@pytest.fixture(scope="module")
def enabled_root(bootwarm, pytestconfig, tmp_path_factory):
    root = tmp_path_factory.mktemp("root")
    build = os.path.abspath(os.environ.get("BOOTWARM_BUILD", "build"))
    subprocess.run(["make", "-s", "install", f"BUILD={build}", f"DESTDIR={root}"],
                   cwd=pytestconfig.rootpath, check=True)
    put_all(root, {"usr/bin/dracut": "", "etc/read": "x" * 8192, "etc/seen": "x", LIST: ""})
    bootwarm("enable", "--no-rebuild", "--root", root)
    bootwarm("build", "-", "--root", root, "-o", root / LIST,
             input="/etc/read\n/etc/seen\tlookup\n")
    return root


@pytest.fixture
def root(enabled_root, tmp_path):
    return shutil.copytree(enabled_root, tmp_path / "root", symlinks=True)


@pytest.fixture
def check(bootwarm, root):
    """Gives the sentence, which must be the same in each form of the output."""
    def run(status):
        (sentence,) = bootwarm("status", "--check", "--root", root,
                               status=status).stdout.splitlines()
        assert bootwarm("status", "--root", root).stdout.startswith(f"{sentence}\n\n")
        facts = json.loads(bootwarm("status", "--check", "--json", "--root", root,
                                    status=status).stdout)
        assert (facts["summary"], facts["healthy"]) == (sentence, status == 0)
        return sentence

    return run


@pytest.mark.parametrize("record, line, last", [
    ("", "interrupted", {"state": "interrupted", "moved_bytes": 0, "reason": None}),
    ("gathering=stopped\ngathered_bytes=2048\ngathering_reason=its time was up\n",
     "stopped, with 2.0 KiB moved: its time was up",
     {"state": "stopped", "moved_bytes": 2048, "reason": "its time was up"}),
])
def test_a_gathering_is_shown_until_a_reset(bootwarm, root, record, line, last):
    def gathering():
        return json.loads(bootwarm("status", "--json", "--root", root).stdout)["gathering"]

    put_all(root, {**HEALTHY, "var/lib/bootwarm/gathering": record,
                   "var/lib/bootwarm/gather-next-boot": ""})
    text = bootwarm("status", "--root", root).stdout
    assert f"Last gathering:   {line}\n" in text and "it first gathers" in text
    assert gathering() == {"requested": True, "estimate": None, "last": last}
    bootwarm("reset", "--root", root)
    assert gathering() == {"requested": False, "estimate": None, "last": None}


def test_the_gain_comes_first(root, check):
    put_all(root, HEALTHY)
    assert check(0) == ("This boot had 94% of its reading prefetched and took 3.6 s, "
                        "against 9.5 s when it was recorded.")


def test_time_at_a_prompt_is_not_told_as_slowness(root, check):
    typed = GOOD_BOOT.replace("boot_ms=3580", "boot_ms=33580 working_ms=2500")
    put_all(root, {**HEALTHY, FIGURES: typed,
                   HISTORY: RECORDED.replace("\nrecorded", "\nworking_ms=8400 recorded") + typed})
    assert check(0).endswith("took 2.5 s of working time, against 8.4 s when it was recorded.")


def test_bulk_reading_is_no_miss(root, check):
    backup = POOR_BOOT.replace("\n", " bulk_bytes=9200\n")
    put_all(root, {**HEALTHY, FIGURES: backup, HISTORY: RECORDED + 3 * backup})
    assert check(0).startswith("This boot had 94% of its reading prefetched")


def test_a_prefetch_that_was_mostly_waste_is_told(root, check):
    put_all(root, {**HEALTHY, FIGURES: f"prefetched_bytes={40 << 20} wasted_bytes={30 << 20}\n"})
    assert check(0).endswith("; 30.0 MiB was prefetched for nothing.")
    put_all(root, {BOOT: f"{REPLAYED}list=/{LIST}\n", SETTINGS: f"list = /{LIST}\n"})
    assert "went unused" in check(3)


@pytest.mark.parametrize("link", ["system-update", "etc/system-update"])
def test_a_pending_offline_update_is_the_next_boot(bootwarm, root, link):
    (root / link).symlink_to("/var/lib/not-mounted")
    assert next_boot(bootwarm, root) == {"action": "none", "reason": "it installs updates offline"}


def next_boot(bootwarm, root):
    return json.loads(bootwarm("status", "--json", "--root", root).stdout)["next_boot"]


def boot_action(root):
    """Runs the initramfs program in the root. No case may start a trace: that needs a guest."""
    put_all(root, {"proc/cmdline": "rd.bootwarm.watch=0 rd.bootwarm.wait=all\n"})
    (root / "run").mkdir(exist_ok=True)
    subprocess.run([*MAY_CHROOT, shutil.which("chroot", path="/usr/sbin:/usr/bin"), root,
                    "/usr/local/lib/bootwarm/bootwarm-replay", "/"], check=True, timeout=60)
    return dict(line.partition("=")[::2] for line in (root / BOOT).read_text().splitlines())[
        "action"]


@pytest.mark.parametrize("files, action, words", [
    ({}, "replay", "usable list"),
    ({SETTINGS: "list = /given\n", "given": "damaged"}, "replay", "search order"),
    ({SETTINGS: "list = /given\n", "given": "damaged", LIST: None, **READ_ONLY}, "none", "/given"),
    ({SETTINGS: "exlude = /home\n", LIST: None}, "none", "may be an exclude"),
    ({SETTINGS: "exlude = /home\n", REQUEST: ""}, "replay", "may be an exclude"),
    ({SETTINGS: "exlude = /home\nrecord = yes\n"}, "replay", "may be an exclude"),
    ({"forcefsck": ""}, "none", "check is forced"),
    ({REQUEST: "", **READ_ONLY}, "replay", "usable list"),
    ({LIMIT: "0\n", **READ_ONLY}, "replay", "usable list"),
], ids=["plain", "damaged-setting", "no-fall-back", "bad-exclude", "bad-exclude-request",
        "bad-exclude-record", "forcefsck", "read-only-request", "read-only-backoff"])
def test_the_next_boot_does_what_status_says(bootwarm, root, files, action, words):
    put_all(root, files)
    forecast = next_boot(bootwarm, root)
    assert (forecast["action"], boot_action(root)) == (action, action)
    assert words in forecast["reason"]


def test_a_damaged_list_setting_needs_attention_even_with_a_fall_back(bootwarm, root, check):
    put_all(root, {**HEALTHY, SETTINGS: "list = /given\n", "given": "damaged"})
    assert "/given is unusable" in check(3)
    put_all(root, {LIST: "damaged"})
    assert next_boot(bootwarm, root)["action"] == "record"


def test_a_list_in_the_initramfs_serves_the_next_boot_too(bootwarm, root):
    put_all(root, {LIST: None, BOOT: f"{REPLAYED}list=initramfs:/usr/lib/bootwarm/boot.list\n"})
    assert next_boot(bootwarm, root)["action"] == "replay"


def test_files_that_change_by_themselves_need_nobody(bootwarm, root, check):
    put_all(root, {**HEALTHY, "etc/read": "rewritten"})
    bootwarm("verify", "--root", root, status=3)
    check(0)


@pytest.mark.parametrize("files, status, words", [
    ({BOOT: None, FIGURES: None, LIST: None}, 0, "from a rebuilt initramfs will be recorded"),
    ({BOOT: "action=record\n", "run/bootwarm/recording": "state=saved\n"}, 0,
     "was recorded, and the next will be prefetched"),
    ({BOOT: "action=none\nreason=a file system check is forced\n"}, 0, "left alone"),
    ({BOOT: f"{REPLAYED}unwatched=turned off by X\n", FIGURES: None}, 0, "turned off by X"),
    ({HISTORY: RECORDED + POOR_BOOT * 2, FIGURES: POOR_BOOT}, 0, "40%"),
    ({HISTORY: RECORDED + POOR_BOOT * 3, BOOT: f"{REPLAYED}reason=memory is short\n"}, 0,
     "; memory is short."),
    ({HISTORY: RECORDED + POOR_BOOT.replace("9000", "3500") * 3}, 0, "94%"),
    ({FIGURES: GOOD_BOOT.replace("\n", " wasted_bytes=6300\n")}, 0, "20%"),
    ({HISTORY: RECORDED + POOR_BOOT * 3}, 3, "run 'bootwarm record'"),
    ({"etc/dracut.conf.d/50-bootwarm.conf": None}, 3, "run 'bootwarm enable'"),
    ({SETTINGS: "\ufeff# Mine\r\nenabled = \"no\"\r\n"}, 3,
     "turned off by 'enabled = no' in /etc/bootwarm.conf, line 2"),
    ({SETTINGS: "record = yes\n"}, 3, "'record = yes' in /etc/bootwarm.conf, line 1"),
    ({SETTINGS: "mode = sideways\n"}, 3, "sideways"),
    ({BOOT: "action=none\nreason=turned off by the kernel option rd.bootwarm=off\n"}, 3,
     "rd.bootwarm=off"),
    ({BOOT: "action=none\nreason=cannot record: no tracefs\n"}, 3, "no tracefs"),
    ({BOOT: "action=record\n"}, 3, "was not saved"),
    ({BOOT: "action=record\n", "run/bootwarm/recording": "state=failed\nreason=No space\n"}, 3,
     "No space"),
    ({BOOT: "action=record\n", "run/bootwarm/recording": "state=waiting\n"}, 3, "read-only"),
    ({BOOT: f"{REPLAYED}state=stopped\nreason=read errors\n"}, 3, "read errors"),
    ({FIGURES: None}, 3, "not measured"),
    ({LIST: "damaged"}, 3, "reboot to record a new one"),
    ({BOOT: None, LIST: None, **READ_ONLY}, 3, "There is no list"),
    ({BOOT: f"{REPLAYED}changed_files=1\n", **READ_ONLY}, 3,
     "Most listed files have changed"),
    ({"var/lib/bootwarm/limit": "0\n"}, 3, "prefetch is paused"),
    ({"run/bootwarm/refresh": "after=update\nstate=failed\n"}, 3, "run 'bootwarm refresh'"),
])
def test_check_tells_whether_a_person_should_look(root, check, files, status, words):
    put_all(root, {**HEALTHY, **files})
    assert words in check(status)


@pytest.mark.parametrize("action, words", [("record", "being recorded"),
                                           ("replay", "still being measured")])
def test_a_recorder_at_work_is_healthy(root, check, action, words):
    put_all(root, {BOOT: f"action={action}\n", **({LIST: None} if action == "record" else {})})
    os.mkfifo(root / "run/bootwarm/signal")
    with open(root / "run/bootwarm/signal", "r+b", buffering=0):
        assert words in check(0)
    check(3)


def test_a_list_has_one_count_and_one_size(bootwarm, root):
    put_all(root, HEALTHY)
    text = bootwarm("status", "--root", root).stdout
    assert "1 file (and 1 only looked up), 8.0 KiB (8.0 KiB of data, 0 B of metadata)" in text
    assert "1 of 1 files, 12.0 KiB for a list of 8.0 KiB (short gaps are read too)" in text
    listed = json.loads(bootwarm("status", "--json", "--root", root).stdout)["list"]
    assert (listed["files"], listed["looked_up_files"]) == (2, 1)


@pytest.mark.parametrize("key", ["watch", "exact", "hooks"])
def test_what_a_setting_turns_off_is_named(bootwarm, root, key):
    put_all(root, {SETTINGS: f"{key}=off\n"})
    assert f"by '{key} = off' in /etc/bootwarm.conf, line 1\n" in bootwarm(
        "status", "--root", root).stdout


@pytest.mark.parametrize("fstab, folder", [
    ("/data/my\\040state /srv none bind\n", "/data/my state/bootwarm"),
    ("/srv /srv none bind\n", "/srv/bootwarm"),
    ("/data /srv none bind,x-initrd.mount\n", "/srv/bootwarm"),
])
def test_a_state_folder_behind_a_later_bind_is_found_at_its_source(bootwarm, root, fstab, folder):
    put_all(root, {SETTINGS: "state = /srv/bootwarm\n", "etc/fstab": fstab})
    (root / folder[1:]).mkdir(parents=True)
    (root / LIST).rename(root / folder[1:] / "boot.list")
    facts = json.loads(bootwarm("status", "--json", "--root", root).stdout)
    assert facts["list"]["path"] == f"{folder}/boot.list"
