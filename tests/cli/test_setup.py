"""enable, disable, reset and status on scratch roots, and make install."""
import json
import os
import re
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

from vm.host import content_bytes

CONFIG = "etc/dracut.conf.d/50-bootwarm.conf"
TOOLS_CONFIG = "etc/initramfs-tools/conf.d/bootwarm"
TOOLS_FILES = ("usr/share/initramfs-tools/hooks/bootwarm",
               "usr/share/initramfs-tools/scripts/init-bottom/bootwarm")
LINKS = {"bootwarm-record.service": "sysinit", "bootwarm-finished.service": "multi-user",
         "bootwarm-refresh.service": "multi-user"}
OWN_LIST = "var/lib/bootwarm/boot.list"
IS_ROOT = os.geteuid() == 0
MAY_CHROOT = () if IS_ROOT else ("unshare", "--map-root-user")
OBEYS_MODES = ("setpriv", "--bounding-set=-dac_override,-dac_read_search") if IS_ROOT else ()

REPLAYER_LINE = b"usr/lib/bootwarm/bootwarm-replay\n"
BOOTED_IMAGE = "sys/firmware/efi/efivars/StubImageIdentifier-4a67b082-0a4c-41cf-b6c7-440b29bb8c4f"
OLD_IMAGE = "old image\n"


def put(root, path, content=""):
    (root / path).parent.mkdir(parents=True, exist_ok=True)
    (root / path).write_bytes(content_bytes(content))


def snapshot(root):
    def describe(path):
        if path.is_symlink():
            return os.readlink(path)
        return path.stat().st_mode, path.is_file() and path.read_bytes()
    return {path: describe(path) for path in root.rglob("*")}


def take_calls(root):
    calls = (root / "calls").read_text().replace(" --force --quiet", "")
    (root / "calls").unlink()
    return re.sub(r"/var/tmp/\S*", "NEW", calls).splitlines()


def holds_replayer(root, path):
    return REPLAYER_LINE in (root / path).read_bytes()


def make_uki(signed=False, **sections):
    """A PE file with just enough in it. The keywords are sections, without their dot."""
    sections = {"linux": b"kernel", "initrd": b"init\n", **sections}
    table, body = b"", b""
    for name, content in sections.items():
        table += struct.pack("<8sIIII16x", f".{name}".encode(), len(content), 0, len(content),
                             1024 + len(body))
        body += content
    optional = struct.pack("<H106xI32xII", 0x20b, 5, 1024, 8 * signed)
    header = struct.pack("<2s58xI4s2xH12xH2x", b"MZ", 64, b"PE", len(sections), len(optional))
    return (header + optional + table).ljust(1024, b"\0") + body


@pytest.fixture(scope="module")
def stand_in(tmp_path_factory):
    program = tmp_path_factory.mktemp("stand-in") / "program"
    subprocess.run(["cc", "-static", Path(__file__).with_name("stand_in.c"), "-o", program],
                   check=True)
    return program


@pytest.fixture
def root(tmp_path, stand_in):
    """A system with dracut, bootwarm and one kernel installed."""
    root = tmp_path / "root"
    for path in ("usr/lib/dracut/modules.d/50bootwarm/module-setup.sh", "usr/bin/dracut",
                 "etc/fstab", "proc/self", "dev/null", "lib/modules/6.1/modules.dep",
                 "var/tmp/other", *(f"usr/local/lib/systemd/system/{u}" for u in LINKS)):
        put(root, path)
    put(root, "boot/initrd.img-6.1", OLD_IMAGE)
    for name in ("dracut", "lsinitrd", "run-parts"):
        shutil.copy(stand_in, root / "usr/bin" / name)
    return root


@pytest.fixture
def add_initramfs_tools(root, stand_in):
    """dracut stays, as Debian's dracut-core may."""
    def add():
        for path in TOOLS_FILES:
            put(root, path)
        put(root, "usr/sbin/update-initramfs", "mkinitramfs -o ...")
        for name in ("mkinitramfs", "lsinitramfs"):
            shutil.copy(stand_in, root / "usr/sbin" / name)
    return add


@pytest.fixture
def on_root(bootwarm, root):
    return lambda *args, **kwargs: bootwarm(*args, "--root", root, **kwargs)


@pytest.fixture
def status(on_root):
    return lambda **kwargs: json.loads(on_root("status", "--json", **kwargs).stdout)


@pytest.fixture
def add_list(on_root, root):
    def add(path):
        put(root, path)
        on_root("build", "-", "-o", root / path, input="/usr/bin/dracut\n")
    return add


@pytest.mark.parametrize("folder", ["etc", "etc/dracut.conf.d", "etc/systemd/system"])
def test_disable_leaves_the_tree_as_it_was(on_root, root, folder):
    (root / folder).mkdir(parents=True, exist_ok=True)
    before = snapshot(root)
    on_root("enable", "--no-rebuild")
    enabled = snapshot(root)
    assert 'add_dracutmodules+=" bootwarm "\n' in (root / CONFIG).read_text()
    for unit, target in LINKS.items():
        link = root / f"etc/systemd/system/{target}.target.wants/{unit}"
        assert os.readlink(link) == f"/usr/local/lib/systemd/system/{unit}"

    on_root("enable", "--no-rebuild")
    assert snapshot(root) == enabled
    for _ in range(2):
        on_root("disable", "--no-rebuild")
        assert snapshot(root) == before


def test_symlinks_resolve_inside_the_root(on_root, root, tmp_path):
    outside = tmp_path / "outside"
    inside = root / outside.relative_to("/")
    outside.mkdir()
    inside.mkdir(parents=True)
    (root / "etc/dracut.conf.d").symlink_to(outside)
    on_root("enable", "--no-rebuild")
    assert os.listdir(inside) == ["50-bootwarm.conf"] and os.listdir(outside) == []


def test_failed_checks_are_all_named_and_change_nothing(on_root, root):
    for folder in ("usr", "proc", "lib"):
        shutil.rmtree(root / folder)
    before = snapshot(root)
    message = on_root("enable", status=1).stderr
    for missing in ("apt install dracut", "50bootwarm", *LINKS, "no kernel", "/proc and /dev"):
        assert missing in message
    assert snapshot(root) == before


def test_another_generators_image_is_left_alone(on_root, root):
    on_root("enable", "--no-rebuild")
    put(root, "usr/bin/mkinitcpio")
    assert "mkinitcpio" in on_root("enable", status=1).stderr
    assert "no longer" in on_root("disable").stdout
    assert not (root / "calls").exists() and not (root / CONFIG).exists()


def test_initramfs_tools_is_supported(on_root, root, status, add_initramfs_tools):
    add_initramfs_tools()
    for path in ("lib/modules/6.12/modules.dep", "boot/vmlinuz-6.12",
                 "lib/modules/5.10/modules.dep"):
        put(root, path)
    expected = [f"mkinitramfs -o NEW {version}" for version in ("6.1", "6.12")]
    on_root("enable", wrapper=MAY_CHROOT)
    assert take_calls(root) == [f"on: {call}" for call in expected]
    assert holds_replayer(root, "boot/initrd.img-6.1")
    assert holds_replayer(root, "boot/initrd.img-6.12")
    assert (root / TOOLS_CONFIG).exists() and not (root / CONFIG).parent.exists()
    assert status()["enabled"] and status()["next_boot"]["action"] == "record"
    on_root("disable", wrapper=MAY_CHROOT)
    assert take_calls(root) == [f"off: {call}" for call in expected]
    assert not holds_replayer(root, "boot/initrd.img-6.1")


def test_dracuts_update_initramfs_is_not_initramfs_tools(on_root, root, add_initramfs_tools):
    add_initramfs_tools()
    put(root, "usr/sbin/update-initramfs", "# Taken from initramfs-tools\ndracut --force ...")
    on_root("enable", wrapper=MAY_CHROOT)
    assert take_calls(root) == ["on: dracut --no-uefi --kver 6.1 NEW"]
    assert (root / CONFIG).exists() and not (root / TOOLS_CONFIG).exists()


@pytest.mark.parametrize("missing", TOOLS_FILES)
def test_initramfs_tools_needs_its_own_files(on_root, root, add_initramfs_tools, missing):
    add_initramfs_tools()
    shutil.rmtree(root / "usr/lib/dracut")
    (root / missing).unlink()
    message = on_root("enable", status=1).stderr
    assert f"/{missing} is missing" in message and "dracut" not in message


def test_a_failure_of_initramfs_tools_is_rolled_back(on_root, root, add_initramfs_tools):
    add_initramfs_tools()
    put(root, "lib/modules/broken/modules.dep")
    put(root, "boot/initrd.img-broken")
    before = snapshot(root)
    assert "were taken back" in on_root("enable", wrapper=MAY_CHROOT, status=1).stderr
    assert take_calls(root) == ["on: mkinitramfs -o NEW 6.1", "on: mkinitramfs -o NEW broken"]
    assert snapshot(root) == before


def test_enable_follows_a_change_of_generator(on_root, root, status, add_initramfs_tools):
    on_root("enable", "--no-rebuild")
    add_initramfs_tools()
    assert not status()["enabled"] and "bootwarm enable" in status()["next_boot"]["reason"]
    on_root("enable", "--no-rebuild")
    assert status()["enabled"] and not (root / CONFIG).exists()
    on_root("disable", "--no-rebuild")
    assert os.listdir(root / "etc") == ["fstab"]


def test_the_images_that_boot_are_rebuilt(on_root, root):
    for path in ("lib/modules/6.12/modules.dep", "images/real", "lib/modules/6.13/modules.dep",
                 "boot/vmlinuz-6.13", "lib/modules/5.9/modules.dep", "lib/modules/5.10/left-over"):
        put(root, path, OLD_IMAGE)
    (root / "boot/initramfs-6.12.img").symlink_to("/images/real")
    (root / "images/real").chmod(0o600)
    images = ("boot/initrd.img-6.1", "images/real", "boot/initramfs-6.13.img")
    for verb, state in (("enable", "on"), ("disable", "off")):
        on_root(verb, wrapper=MAY_CHROOT)
        assert take_calls(root) == [f"{state}: dracut --no-uefi --kver {version} NEW"
                                    for version in ("6.1", "6.12", "6.13")]
        assert {holds_replayer(root, image) for image in images} == {verb == "enable"}
    assert (root / "images/real").stat().st_mode & 0o777 == 0o600
    assert os.listdir(root / "var/tmp") == ["other"]


def test_boot_loader_hooks_get_the_new_image(on_root, root):
    put(root, "etc/initramfs/post-update.d/flash-kernel")
    on_root("enable", wrapper=MAY_CHROOT)
    assert take_calls(root)[1:] == [
        "on: run-parts --arg 6.1 --arg /boot/initrd.img-6.1 /etc/initramfs/post-update.d"]


@pytest.mark.parametrize("verb", ["enable", "disable"])
@pytest.mark.parametrize("fault, message", [
    ({"lib/modules/broken/modules.dep": "", "boot/vmlinuz-broken": ""}, "dracut failed"),
    ({"etc/initramfs/post-update.d/hook": "", "run-parts-fails": ""}, "run-parts failed"),
    ({"lib/modules/7/modules.dep": "", "boot/initrd.img-7/in-the-way": ""}, "cannot replace"),
    ({"made-on": "init\n", "made-off": REPLAYER_LINE}, "bootwarm-replay"),
    ({"made-on": make_uki(), "made-off": make_uki()}, "not an initramfs"),
    ({"made-on": "", "made-off": ""}, "cannot read the new"),
])
def test_a_failed_rebuild_changes_nothing(on_root, root, verb, fault, message):
    for path, content in fault.items():
        put(root, path, content)
    if verb == "disable":
        on_root("enable", "--no-rebuild")
    before = snapshot(root)
    assert message in on_root(verb, wrapper=MAY_CHROOT, status=1).stderr
    take_calls(root)
    # A hook that fails for the old image too may leave the loader a wrong copy.
    if "run-parts-fails" in fault:
        (kept,) = root.glob("var/tmp/bootwarm-*")
        assert (kept / "old-0").read_text() == OLD_IMAGE
        shutil.rmtree(kept)
    assert snapshot(root) == before


@pytest.mark.parametrize("path", ["boot/efi/EFI/Linux/linux-6.1.efi", "boot/initrd.img-6.1",
                                  "efi/EFI/Linux/linux-6.1-Default-12+2-1.efi"])
def test_a_uki_of_dracuts_stays_one(on_root, root, path):
    new = make_uki(signed=True, cmdline=b"quiet root=/dev/a\0", initrd=REPLAYER_LINE)
    (root / "boot/initrd.img-6.1").unlink()
    put(root, path, make_uki(signed=True, cmdline=b" root=/dev/a  quiet\n"))
    put(root, "made-on", new)
    put(root, BOOTED_IMAGE, bytes(4) + re.sub("^(boot/efi|boot|efi)", "", path).encode("utf-16-le"))
    on_root("enable", wrapper=MAY_CHROOT)
    assert take_calls(root) == ["on: dracut --uefi --kver 6.1 NEW"]
    assert (root / path).read_bytes() == new


@pytest.mark.parametrize("old, new, message", [
    (make_uki(signed=True), make_uki(initrd=REPLAYER_LINE), "lose its signature"),
    (make_uki(pcrsig=b"{}"), make_uki(initrd=REPLAYER_LINE), "lose its section .pcrsig"),
    (make_uki(cmdline=b"root=/dev/a"), make_uki(cmdline=b"root=/dev/ab"), "option root=/dev/a;"),
    (make_uki(), make_uki(cmdline=b"init=/bin/sh"), "gain the kernel option init=/bin/sh;"),
    (make_uki(), make_uki(linux=REPLAYER_LINE), "lacks bootwarm-replay"),
    *((make_uki(), make_uki()[:n_bytes], "not be a unified") for n_bytes in (2, 70, 250, 1026)),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_worse_uki_replaces_nothing(on_root, root, old, new, message):
    put(root, "boot/initrd.img-6.1", old)
    put(root, "made-on", new)
    assert message in on_root("enable", wrapper=MAY_CHROOT, status=1).stderr
    assert (root / "boot/initrd.img-6.1").read_bytes() == old


@pytest.mark.parametrize("files, message", [
    ({"efi/EFI/BOOT/BOOTX64.EFI": make_uki(uname=b"6.1")}, "cannot rebuild /efi/EFI/BOOT/"),
    ({"efi/EFI/Linux/linux-6.1.efi": make_uki(), "efi/EFI/Linux/signed.efi": make_uki(),
      BOOTED_IMAGE: b"\6\0\0\0" + "\\EFI\\Linux\\signed.efi\0".encode("utf-16-le")},
     "cannot rebuild /efi/EFI/Linux/signed.efi"),
    ({"efi/other-os/6.1/initrd": OLD_IMAGE}, "cannot rebuild /efi/other-os/6.1/initrd"),
    ({"etc/fstab": "/dev/a /efi vfat defaults\n", "usr/lib/systemd/boot/efi/stub": ""}, "mount it"),
])
def test_an_image_that_is_out_of_reach_is_no_success(on_root, root, files, message):
    for path, content in files.items():
        put(root, path, content)
    before = snapshot(root)
    assert message in on_root("enable", wrapper=MAY_CHROOT, status=1).stderr
    assert snapshot(root) == before


def test_an_entrys_copy_is_replaced_and_another_systems_is_not(on_root, root, stand_in):
    shutil.copy(stand_in, root / "usr/bin/kernel-install")
    # As systemd 252 prints it.
    put(root, "inspection", "KERNEL_INSTALL_ENTRY_TOKEN: my os\nKERNEL_INSTALL_BOOT_ROOT: /esp\n")
    put(root, "etc/initramfs/post-update.d/systemd-boot")
    for token in ("my os", "other"):
        put(root, f"esp/{token}/6.1/initrd.img-6.1", OLD_IMAGE)
    assert "/esp/other/6.1/initrd.img-6.1 is left" in on_root("enable", wrapper=MAY_CHROOT).stderr
    assert holds_replayer(root, "esp/my os/6.1/initrd.img-6.1")
    assert not holds_replayer(root, "esp/other/6.1/initrd.img-6.1")
    generator, hooks = take_calls(root)
    assert "dracut" in generator and hooks.endswith("post-update.d (no plugins)")


def test_removing_the_package_does_not_say_that_the_list_is_kept(on_root, root, add_list, tmp_path,
                                                                 pytestconfig):
    """dpkg runs the same script for a purge."""
    add_list(OWN_LIST)
    program = on_root("enable", "--no-rebuild").args[0]
    for name, script in {"bootwarm": f'exec "{program}" "$@" --root "{root}"',
                         "deb-systemd-invoke": "", "dpkg-trigger": ""}.items():
        put(tmp_path, f"bin/{name}", f"#!/bin/sh\n{script}\n")
        (tmp_path / "bin" / name).chmod(0o755)
    said = subprocess.check_output(
        [*MAY_CHROOT, "env", f"PATH={tmp_path}/bin", "/bin/sh",
         pytestconfig.rootpath / "debian/prerm", "remove"], stderr=subprocess.STDOUT, text=True)
    assert not (root / CONFIG).exists() and "rebuilding" in said and "kept" not in said


def test_a_failed_write_is_rolled_back(on_root, root):
    put(root, "etc/systemd/system/multi-user.target.wants", "not a folder")
    before = snapshot(root)
    assert "cannot create" in on_root("enable", "--no-rebuild", status=1).stderr
    assert snapshot(root) == before


def test_status_follows_the_life_of_a_list(on_root, root, status, add_list):
    fresh = status()
    assert fresh.pop("next_boot")["action"] == "none" and fresh.pop("enabled") is False
    assert "not enabled" in fresh.pop("summary")
    assert (fresh.pop("healthy"), fresh.pop("soft_reboot")) == (False, False)
    assert not any(fresh.pop("gathering").values())
    assert fresh.pop("history") == [] and set(fresh.values()) == {None}

    on_root("enable", "--no-rebuild")
    assert status()["next_boot"]["action"] == "record"
    assert "did not run" in on_root("status").stdout

    add_list(OWN_LIST)
    assert status()["next_boot"]["action"] == "replay" and status()["list"]["files"] == 1

    os.truncate(root / OWN_LIST, 100)
    damaged = status()
    assert damaged["next_boot"]["action"] == "record"
    assert damaged["list"]["usable"] is False and damaged["list"]["files"] is None
    assert damaged["list"]["reason"] in on_root("status").stdout

    assert "bootwarm reset" in on_root("disable", "--no-rebuild").stdout
    on_root("reset")
    assert os.listdir((root / OWN_LIST).parent) == []


def test_enable_tells_a_root_without_systemd_how_to_record(on_root, root):
    assert "bootwarm record --boot" in on_root("enable", "--no-rebuild").stderr
    put(root, "usr/lib/systemd/systemd")
    assert on_root("enable", "--no-rebuild").stderr == ""


def test_reset_gets_past_a_vendors_list(on_root, root, status, add_list):
    on_root("enable", "--no-rebuild")
    add_list("usr/lib/bootwarm/boot.list")
    assert status()["next_boot"]["action"] == "replay"
    on_root("reset")
    assert status()["next_boot"]["action"] == "record"
    assert status()["list"]["path"] == "/usr/lib/bootwarm/boot.list"


def test_reset_promises_a_recording_only_if_the_next_boot_makes_one(on_root, root, add_list):
    on_root("enable", "--no-rebuild")
    add_list(OWN_LIST)
    assert "The next boot will be recorded" in on_root("reset").stdout
    add_list(OWN_LIST)
    put(root, "etc/bootwarm.conf", "enabled = no\n")
    assert re.search("will not be recorded: .*enabled", on_root("reset").stdout)
    put(root, "system-update")
    assert "will not be recorded: it installs updates offline" in on_root("reset").stdout


def test_a_closed_list_is_unknown(on_root, root, status, add_list):
    on_root("enable", "--no-rebuild")
    add_list(OWN_LIST)
    (root / OWN_LIST).chmod(0)
    facts = status(wrapper=OBEYS_MODES)
    assert facts["list"]["usable"] is facts["list"]["files"] is facts["next_boot"]["action"] is None
    assert "unknown" in on_root("status", wrapper=OBEYS_MODES).stdout


def test_status_reads_the_boots_status_file(on_root, root, status):
    put(root, "run/bootwarm/boot", "action=replay\nstate=running\nfiles=1\nnoise\nbatches=-1\n"
        "reason=\x1b[2J\nstate=finished\nfiles=12\nheld_ms=0\ndata_bytes=3145728")
    assert {key: value for key, value in status()["boot"].items() if value is not None} == {
        "action": "replay", "state": "finished", "files": 12, "held_ms": 0, "data_bytes": 3145728,
        "reason": "\x1b[2J"}
    text = on_root("status").stdout
    assert "3.0 MiB" in text and "\x1b" not in text and "Batches" not in text


def test_status_follows_a_recording(on_root, root, status):
    put(root, "run/bootwarm/boot", "action=record\n")
    os.mkfifo(root / "run/bootwarm/tracing")
    assert status()["recording"]["state"] == "running"
    (root / "run/bootwarm/tracing").unlink()
    assert status()["recording"]["state"] == "unsaved"
    put(root, "run/bootwarm/recording", "state=saved\nlost_events=7\n")
    assert status()["recording"]["state"] == "saved" and status()["recording"]["lost_events"] == 7
    assert "Lost events:" in on_root("status").stdout


def test_status_shows_settings(on_root, root, status):
    on_root("enable", "--no-rebuild")
    put(root, "etc/bootwarm.conf", "enabled=0\nmode=sideways\n")
    assert status()["next_boot"]["action"] == "none"
    assert "sideways" in status()["bad_setting"] and "sideways" in on_root("status").stdout


@pytest.mark.parametrize("prefix, generator", [
    ("/usr", ["usr/bin/dracut"]),
    ("/usr/local", ["usr/bin/dracut"]),
    ("/usr/local", ["usr/sbin/mkinitramfs", "usr/sbin/update-initramfs"]),
])
def test_uninstall_leaves_no_file(bootwarm, pytestconfig, tmp_path, prefix, generator):
    def make(target):
        build = os.path.abspath(os.environ.get("BOOTWARM_BUILD", "build"))
        return subprocess.run(["make", "-s", target, f"BUILD={build}", f"DESTDIR={tmp_path}",
                               f"PREFIX={prefix}"], cwd=pytestconfig.rootpath).returncode

    assert make("install") == 0
    assert os.access(f"{tmp_path}{prefix}/bin/bootwarm", os.X_OK)
    for program in generator:
        put(tmp_path, program)
    bootwarm("enable", "--no-rebuild", "--root", tmp_path)
    assert make("uninstall") != 0
    bootwarm("disable", "--no-rebuild", "--root", tmp_path)
    assert make("uninstall") == 0
    assert {p for p in tmp_path.rglob("*") if not p.is_dir()} == {tmp_path / p for p in generator}


def test_hook_refreshes_only_an_enabled_system_and_never_fails(on_root, root, add_list):
    assert on_root("refresh", "--hook").stderr == ""
    add_list(OWN_LIST)
    put(root, "usr/bin/dracut", "updated")
    on_root("refresh", "--hook")
    on_root("enable", "--no-rebuild")
    for setting in ("hooks", "enabled"):
        put(root, "etc/bootwarm.conf", f"{setting} = no\n")
        on_root("refresh", "--hook")
    on_root("verify", status=3)

    put(root, "etc/bootwarm.conf")
    assert on_root("refresh", "--hook").stderr.startswith("Refreshed ")
    assert on_root("refresh", "--hook").stderr == ""
    put(root, "usr/bin/dracut", "updated again")
    with open("/dev/full", "w") as full:
        on_root("refresh", "--hook", stdout=full, stderr=full)
    on_root("verify")
    put(root, OWN_LIST, "damaged")
    assert "update is not affected" in on_root("refresh", "--hook").stderr


def test_status_tells_recent_boots_and_why_it_backs_off(on_root, root, add_list, status):
    add_list(OWN_LIST)
    on_root("enable", "--no-rebuild")
    put(root, "var/lib/bootwarm/limit", "0\n")
    put(root, "var/lib/bootwarm/history",
        "cause=2 limit_bytes=0 boots_left=3\nrecorded=1 boot_ms=9000\nrecorded=0 boot_ms=9900\n")
    put(root, "run/bootwarm/figures", "recorded=0 missed_bytes=4096\n")
    put(root, "run/bootwarm/boot", "action=replay\n")
    facts, text = status(), on_root("status").stdout
    assert [(boot["kind"], boot["boot_ms"]) for boot in facts["history"]] == [
        ("recorded", 9000), ("prefetched", 9900)]
    assert facts["backoff"]["cause"] == "slower" and facts["next_boot"]["action"] == "none"
    assert "slower with it than without" in text and "after 3 boots" in text
    assert re.search(r"\n  WHEN +KIND +TIME .*\n  unknown +recorded +9.0 s +- +- +-\n", text)

    assert facts["measured"]["missed_bytes"] == 4096
    assert {facts["measured"][key] for key in ("used_bytes", "direct_reclaims")} == {None}
    assert "Data used:      unknown\n" in text and "Direct reclaim: unknown\n" in text
    on_root("reset")
    assert (status()["history"], status()["backoff"]) == ([], None)


@pytest.mark.parametrize("fstab, action", [
    ("UUID=1 / ext4 errors=remount-ro 0 1\n/dev/sr0 /media auto ro\n", "record"),
    ("# UUID=1 / ext4 ro\n", "record"),
    ("UUID=1 / ext4 ro,rw\n", "record"),
    ("\r\n  UUID=1\t/  ext4  noatime,ro \r\n", "none"),
])
def test_a_root_that_stays_read_only_is_not_recorded(on_root, root, status, fstab, action):
    on_root("enable", "--no-rebuild")
    put(root, "etc/fstab", fstab)
    assert status()["next_boot"]["action"] == action
