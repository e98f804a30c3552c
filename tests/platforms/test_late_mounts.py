"""Roots that change after sysroot.mount: by dracut's overlay, or in an image without hooks."""

import pytest

from probes import KNOWN_FILE, WAIT_FOR_REPLAY, is_tracing, resident_pages, status
from vm import Guest, initramfs
from vm.cycle import LIST
from vm.host import build_dir, run
from vm.measures import REPLAYER_COMM, total_bytes

OVERLAY = {"initramfs": "systemd+overlayfs", "timeout": 1200}
# Debian 13's dracut knows the option only by its older name.
OVERLAY_OPTION = "rd.live.overlay.overlayfs=1"
# As dracut's own modules for live systems do it.
KEEP_CHANGES_ON_DISK = {"/var/lib/dracut/hooks/pre-mount/00-keep.sh": """
    until [ -b /dev/vda ]; do sleep 0.1; done
    mkdir -p /run/kept && mount -t ext4 /dev/vda /run/kept
    mkdir -p /run/kept/upper /run/kept/work
    ln -s kept/upper /run/overlayfs && ln -s kept/work /run/ovlwork
    """}
OPTION_IN_RUN = {"/var/lib/dracut/hooks/cmdline/50-option.sh": """
    mkdir -p /run/initramfs/cmdline.d
    echo rd.bootwarm.watch=0 >/run/initramfs/cmdline.d/option.conf
    """}
ROOT_TYPE = "findmnt --noheadings --output FSTYPE /"


def replayed_share(boot):
    """The overlay copies 16 MiB up when PostgreSQL first writes its log, which a timer decides."""
    reads = [read for read in boot.observed("mounted") if read.comm != "postgres"]
    return total_bytes(read for read in reads if read.comm == REPLAYER_COMM) / total_bytes(reads)


def test_an_overlay_in_memory_is_not_recorded_or_enabled():
    with Guest().boot(options=OVERLAY_OPTION, model="instant", **OVERLAY) as boot:
        assert boot.wait_ready().check(ROOT_TYPE) == "overlay\n"
        assert not is_tracing(boot) and status(boot)["boot"]["action"] == "none"
        refusal = boot.run("bootwarm enable --no-rebuild")
        assert refusal.status == 1 and "keeps no changes on a disk" in refusal.stderr


def test_an_overlay_in_memory_replays_the_list_beneath_it(recorded):
    with recorded.clone() as guest, guest.boot(options=OVERLAY_OPTION, **OVERLAY) as boot:
        assert boot.wait_ready().check(f"{WAIT_FOR_REPLAY}; {ROOT_TYPE}") == "overlay\n"
        assert not is_tracing(boot) and status(boot)["boot"]["list"] == LIST
    print(f"\nThe replayer read {replayed_share(boot):.1%} of the boot's bytes")
    assert replayed_share(boot) >= 0.9


def test_an_overlay_on_a_disk_is_enabled_recorded_and_prefetched(tmp_path):
    run("mke2fs", "-q", "-t", "ext4", tmp_path / "upper", "1G")
    settings = {**OVERLAY, "options": OVERLAY_OPTION, "extra_disks": [tmp_path / "upper"],
                "initramfs_files": KEEP_CHANGES_ON_DISK}
    with Guest() as guest:
        with guest.boot(model="instant", **settings) as boot:
            boot.wait_ready().check("bootwarm done --wait")
            assert status(boot)["recording"]["state"] == "saved"
            assert boot.check(ROOT_TYPE) == "overlay\n"
            assert "is enabled" in boot.check("bootwarm enable --no-rebuild")
        assert not guest.exists(LIST)
        settings["initramfs_files"] = {**KEEP_CHANGES_ON_DISK, **OPTION_IN_RUN}
        with guest.boot(**settings) as boot:
            assert "rd.bootwarm.watch=0" in status(boot.wait_ready())["boot"]["unwatched"]
    print(f"\nThe replayer read {replayed_share(boot):.1%} of the boot's bytes")
    assert replayed_share(boot) >= 0.9


@pytest.fixture
def hookless(monkeypatch):
    monkeypatch.setitem(initramfs.MODULE_OPTIONS, "hookless", (
        "--modules", f"{initramfs.BASE_MODULES} systemd systemd-initrd", "--omit",
        "dracut-systemd"))
    return "hookless"


def test_an_image_without_hooks_waits_for_the_state_folder(hookless, tmp_path):
    (tmp_path / "known").write_bytes(KNOWN_FILE)
    run(build_dir() / "bootwarm", "build", "-", "--root", tmp_path, "-o", tmp_path / "list",
        input=b"/known\n")
    with Guest() as guest:
        guest.put("/known", KNOWN_FILE)
        guest.put("/list", tmp_path / "list")
        guest.put("/state/.keep", "")
        guest.put("/etc/fstab", guest.get("/etc/fstab") + b"none /state tmpfs x-initrd.mount\n")
        with guest.boot(initramfs=hookless, model="instant", observe=False, timeout=1200,
                        options="rd.bootwarm.state=/state rd.bootwarm.list=/list") as boot:
            journal = boot.wait_ready().check(f"{WAIT_FOR_REPLAY}; journalctl --boot --output=cat")
            assert resident_pages(boot, "/known") == len(KNOWN_FILE) // 4096
    assert "dracut-pre-pivot" not in journal and "remains running" not in journal
    assert journal.index("Mounted sysroot-state.mount") < journal.index("prefetched ")
