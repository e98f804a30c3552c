"""enable and disable with each initramfs generator, and the uninstall that follows them."""
import os
import shutil
import subprocess

import pytest

from setup_roots import (CONFIG, LINKS, MAY_CHROOT, OWN_LIST, TOOLS_CONFIG, TOOLS_FILES,
                         holds_replayer, put, snapshot, take_calls)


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


def test_enable_tells_a_root_with_an_unknown_init_how_to_record(on_root, root):
    assert "bootwarm record --boot" in on_root("enable", "--no-rebuild").stderr
    put(root, "usr/lib/systemd/systemd")
    assert on_root("enable", "--no-rebuild").stderr == ""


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
