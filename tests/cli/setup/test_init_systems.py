"""enable, disable and status on roots with no initramfs generator, and the replayer's --status."""
import os
import shutil
import subprocess

import pytest

from setup_roots import CONFIG, IS_ROOT, MAY_CHROOT, OLD_IMAGE, put, snapshot
from vm.host import SOURCE, build_dir, run

START, FINISH = "/usr/share/bootwarm/bootwarm-start", "/usr/share/bootwarm/bootwarm-finish"
UNITS = "etc/systemd/system/{}.target.wants/bootwarm-{}.service"
MOUNTS = "::sysinit:/bin/mount -t proc proc /proc\n::sysinit:/bin/mount -a\n"
REST = "# ::sysinit:/bin/mount /data\n::sysinit:/etc/init.d/rcS\n::shutdown:/bin/umount -a -r\n"
SYSTEMS = {
    "systemd": {"usr/lib/systemd/systemd": ""},
    "buildroot": {"etc/inittab": MOUNTS + REST,
                  "etc/init.d/rcS": "for i in /etc/init.d/S??*; do $i start; done\n"},
    "yocto": {"etc/inittab": "id:5:initdefault:\nsi::sysinit:/etc/init.d/rcS\n",
              "etc/rcS.d/S03mountall.sh": "", "etc/rc5.d/S01networking": ""},
    "hand-made": {"etc/inittab": MOUNTS + REST, "etc/init.d/rcS": "# not /etc/init.d/S*\napp\n"},
}


@pytest.fixture(scope="module")
def stages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stages")
    build = build_dir().relative_to(SOURCE) if build_dir().is_relative_to(SOURCE) else build_dir()
    for goal in ("install", "install-replayer"):
        run("make", "-C", SOURCE, goal, f"BUILD={build}", f"DESTDIR={folder / goal}", "PREFIX=/usr")
    return folder


@pytest.fixture
def root(tmp_path):
    (tmp_path / "root").mkdir()
    return tmp_path / "root"


@pytest.fixture
def fill(root, stages):
    def fill_root(system, goal="install", **files):
        shutil.copytree(stages / goal, root, dirs_exist_ok=True)
        for path, content in {"etc/fstab": "", **SYSTEMS[system], **files}.items():
            put(root, path, content)
    return fill_root


def links_in(root):
    return {str(path.relative_to(root)): os.readlink(path)
            for path in root.rglob("*") if path.is_symlink()}


@pytest.mark.parametrize("goal", ["install", "install-replayer"])
@pytest.mark.parametrize("system", SYSTEMS)
def test_init_starts_the_replayer_until_disable(on_root, root, status, fill, system, goal):
    fill(system, goal)
    before = snapshot(root)
    done = on_root("enable")
    assert "later than the initramfs" in done.stdout and done.stderr == ""
    assert "\n  /newroot/usr/lib/bootwarm/bootwarm-replay /newroot || true\n" in done.stdout
    assert all((root / target[1:]).is_file() for target in links_in(root).values())
    assert status()["enabled"]
    assert status()["next_boot"]["action"] == ("record" if goal == "install" else "none")
    enabled = snapshot(root)
    assert "rebuilt" not in on_root("enable", "--no-rebuild").stdout
    assert snapshot(root) == enabled
    on_root("disable")
    assert snapshot(root) == before and not status()["enabled"]


@pytest.mark.parametrize("system, goal, links", [
    ("systemd", "install-replayer", {UNITS.format("sysinit", "start")}),
    ("systemd", "install", {UNITS.format("sysinit", "start"), UNITS.format("sysinit", "record"),
                            UNITS.format("multi-user", "finished"),
                            UNITS.format("multi-user", "refresh")}),
    ("buildroot", "install", {"etc/init.d/S00bootwarm", "etc/init.d/S99zz-bootwarm"}),
    ("yocto", "install", {"etc/rcS.d/S04bootwarm", "etc/rc0.d/K00bootwarm", "etc/rc6.d/K00bootwarm",
                          *(f"etc/rc{level}.d/S99zz-bootwarm" for level in "2345")}),
    ("hand-made", "install", set()),
])
def test_each_init_gets_its_own_links(on_root, root, status, fill, system, goal, links):
    fill(system, goal)
    on_root("enable")
    assert set(links_in(root)) == links
    for link in sorted(links)[:1]:
        (root / link).unlink()
        assert "incomplete" in status()["summary"]


@pytest.mark.parametrize("before, after", [
    (MOUNTS, REST), ("", REST), ("", "::respawn:/bin/sh"), ("", "::sysinit:/bin/mount -a"),
    ("::sysinit:/bin/mount -t tmpfs \\\n tmpfs /run\nnull::sysinit:ln -s a b\n", REST),
    (MOUNTS, REST + "::sysinit:/bin/mount /data\n"), ("", "::sysinit:mount -a; app\n"),
    ("", f"::sysinit:{START} start; /bin/app\n"),
    ("\ufeff# \u00e9\r\n" + MOUNTS.replace("\n", "\r\n"), REST.replace("\n", "\r\n")),
])
def test_an_inittab_gets_its_line_after_the_mounts(on_root, root, fill, before, after):
    fill("hand-made", **{"etc/inittab": before + after})
    (root / "etc/inittab").chmod(0o600)
    original = snapshot(root)
    on_root("enable")
    heading, rest = (root / "etc/inittab").read_bytes().decode().split("\n", 1)
    assert heading.startswith("#") and rest == (f"::once:{FINISH} start\n::shutdown:{FINISH} stop\n"
                                                f"{before}::sysinit:{START} start\n{after}")
    on_root("disable")
    assert snapshot(root) == original


@pytest.mark.parametrize("system, files, words", [
    ("systemd", {"lib/modules/6.1/modules.dep": "", "boot/initrd.img-6.1": OLD_IMAGE},
     "/boot/initrd.img-6.1 cannot be rebuilt"),
    ("systemd", {"lib/modules/6.1/modules.dep": "", "efi/token/6.1/initrd": OLD_IMAGE},
     "/efi/token/6.1/initrd cannot be rebuilt"),
    ("systemd", {"usr/bin/mkinitcpio": ""}, "mkinitcpio"),
    ("yocto", {"sbin/insserv": ""}, "apt install dracut"),
    ("hand-made", {"sbin/procd": ""}, "apt install dracut"),
])
def test_a_system_that_needs_a_generator_is_refused(on_root, root, fill, system, files, words):
    fill(system, **files)
    before = snapshot(root)
    assert words in on_root("enable", status=1).stderr
    assert snapshot(root) == before
    on_root("enable", "--no-rebuild", status=0 if "rebuilt" in words else 1)


def test_an_inittab_keeps_its_owner_and_may_be_saved_with_crlf(on_root, root, fill):
    fill("hand-made")
    inittab = root / "etc/inittab"
    owner = (1234, 56) if IS_ROOT else (os.getuid(), os.getgid())
    os.chown(inittab, *owner)
    on_root("enable")
    inittab.write_bytes(inittab.read_bytes().replace(b"\n", b"\r\n"))
    on_root("disable")
    assert inittab.read_bytes() == (MOUNTS + REST).replace("\n", "\r\n").encode()
    assert (inittab.stat().st_uid, inittab.stat().st_gid) == owner


@pytest.mark.parametrize("system, status", [("buildroot", 1), ("systemd", 0)])
def test_a_users_own_script_is_kept(on_root, root, fill, system, status):
    fill(system, **{"etc/init.d/S00bootwarm": "mine"})
    before = snapshot(root)
    assert ("S00bootwarm exists" in on_root("enable", status=status).stderr) == bool(status)
    on_root("disable")
    assert snapshot(root) == before


def test_busybox_with_no_inittab_gets_one_remedy(on_root, root, fill):
    fill("hand-made", "install-replayer")
    (root / "etc/inittab").unlink()
    remedy, _ = on_root("enable", status=1).stderr.splitlines()
    assert "::sysinit:/etc/init.d/rcS" in remedy


@pytest.mark.parametrize("call", [". $i", "$i", "$i start"])
def test_an_rcs_may_source_the_scripts_or_give_no_argument(tmp_path, call):
    """A script that only prints its arguments stands in for the replayer."""
    files = {"lib/bootwarm/bootwarm-replay": '#!/bin/sh\necho "replayer $*"\n'}
    for name in (START, FINISH):
        text = (SOURCE / "integration/init" / os.path.basename(name)).read_text()
        files[name.removeprefix("/usr/")] = text.replace("@PREFIX@", str(tmp_path)).replace(
            "@LIBDIR@", f"{tmp_path}/lib").replace("=/run/bootwarm", f"={tmp_path}/run")
    for path, text in files.items():
        put(tmp_path, path, text)
        (tmp_path / path).chmod(0o755)
    script = f"for i in ./bootwarm-start ./bootwarm-finish; do {call}; done; echo next ${{run-}}"
    printed = run("sh", "-euc", script, cwd=tmp_path / "share/bootwarm").stdout
    assert printed == b"replayer /\nreplayer --attach\nnext\n"


def test_a_kernel_with_no_initramfs_is_no_reason_to_refuse(on_root, fill):
    fill("systemd", **{"lib/modules/6.1/modules.dep": "", "boot/vmlinuz-6.1": ""})
    assert "bootwarm-start.service" in on_root("enable").stdout


@pytest.mark.parametrize("missing", ["usr/lib/bootwarm/bootwarm-replay", FINISH[1:]])
def test_a_missing_file_is_named(on_root, root, fill, missing):
    fill("buildroot", "install-replayer")
    (root / missing).unlink()
    assert os.path.basename(missing) in on_root("enable", status=1).stderr


def test_a_generator_that_comes_later_takes_over(on_root, root, status, fill):
    fill("systemd")
    on_root("enable")
    put(root, "usr/bin/dracut")
    assert "incomplete" in status()["summary"]
    on_root("enable", "--no-rebuild")
    assert status()["enabled"] and (root / CONFIG).exists()
    assert list((root / "etc").rglob("*bootwarm*enabled")) == []
    assert UNITS.format("sysinit", "start") not in links_in(root)


def test_beside_a_generator_the_scripts_are_added_but_not_required(on_root, root, status, fill):
    fill("buildroot", **{"usr/bin/dracut": ""})
    assert on_root("enable", "--no-rebuild").stderr == ""
    (root / "etc/init.d/S00bootwarm").unlink()
    assert status()["enabled"]


def test_status_speaks_of_what_the_device_has(on_root, root, status, fill):
    fill("buildroot")
    on_root("enable")
    assert status()["summary"] == "bootwarm is enabled, and the next boot will be recorded."
    put(root, "run/bootwarm/boot", "action=record\n")
    assert "see /run/bootwarm/log" in status()["summary"]
    shutil.rmtree(root / "run")
    (root / "usr/lib/bootwarm/bootwarm").unlink()
    assert "only the replayer is installed; ship a list" in status()["summary"]


def replayer_in(root, argument):
    return subprocess.run([*MAY_CHROOT, shutil.which("chroot", path="/usr/sbin:/usr/bin"), root,
                           "/usr/lib/bootwarm/bootwarm-replay", argument],
                          stdout=subprocess.PIPE, text=True, timeout=60)


@pytest.mark.parametrize("folder", ["run/bootwarm", "dev/.bootwarm"])
@pytest.mark.parametrize("lines, printed, status", [
    ("action=replay\nstate=running\npid=9\nfiles=3\nstate=finished\n",
     "action=replay\nstate=finished\nfiles=3\n", 0),
    ("action=replay\nstate=stopped\n", "action=replay\nstate=stopped\n", 3),
    ("action=replay\nstate=running\npid=9\n", "action=replay\nstate=killed\n", 3),
    ("reason=why\naction=none\n", "action=none\nreason=why\n", 3),
])
def test_the_replayer_tells_what_the_boot_did(root, fill, folder, lines, printed, status):
    fill("buildroot", "install-replayer")
    assert "did not run" in replayer_in(root, "--status").stdout
    put(root, f"{folder}/boot", lines)
    done = replayer_in(root, "--status")
    assert (done.stdout, done.returncode) == (printed, status)


def test_the_replayer_alone_starts_no_trace(root, fill):
    fill("buildroot", "install-replayer", **{"run/other": "", "proc/cmdline": ""})
    replayer_in(root, "/")
    assert "cannot record: only the replayer is installed" in replayer_in(root, "--status").stdout
