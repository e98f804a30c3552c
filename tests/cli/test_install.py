"""Where `make install` puts things, and which hooks it chooses."""

import os
import re
import shutil
import subprocess

import pytest

from vm.host import SOURCE, GuestError, build_dir, run

KERNEL_INSTALL = {"usr/lib/kernel/install.d/95-bootwarm.install"}
APT = {"etc/apt/apt.conf.d/90bootwarm"}
DEBIAN = APT | {
    "etc/dpkg/dpkg.cfg.d/bootwarm",
    "etc/kernel/postinst.d/zz-bootwarm", "etc/kernel/postrm.d/zz-bootwarm",
    "usr/share/initramfs-tools/hooks/bootwarm",
    "usr/share/initramfs-tools/scripts/init-bottom/bootwarm",
}


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    """Another LIBDIR builds the small program again, which the other tests must not see."""
    folder = tmp_path_factory.mktemp("build")
    for part in ("obj", "klibc", "settings"):
        shutil.copytree(build_dir() / part, folder / part)
    return folder


@pytest.fixture
def make(build, tmp_path):
    def make_and_list(*arguments):
        run("make", "-C", SOURCE, f"BUILD={build}", f"DESTDIR={tmp_path}", *arguments)
        return {str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*")
                if path.is_file() and "bootwarm" in str(path.relative_to(tmp_path))}

    return make_and_list


@pytest.mark.parametrize("present, arguments, hooks", [
    ([], [], KERNEL_INSTALL | DEBIAN),
    (["usr/lib/os-release", "etc/debian_version"], [], KERNEL_INSTALL | DEBIAN),
    (["usr/lib/os-release"], [], KERNEL_INSTALL),
    (["usr/lib/os-release"], ["HOOKS=apt"], APT),
    ([], ["HOOKS="], set()),
])
def test_only_the_hooks_that_fit_are_installed(make, tmp_path, present, arguments, hooks):
    for path in present:
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).touch()
    assert make("install", *arguments) & (KERNEL_INSTALL | DEBIAN) == hooks
    assert make("uninstall") == set()


def test_a_shipped_device_gets_the_replayer_and_what_starts_it(make):
    assert make("install-replayer", "PREFIX=/usr") == {
        "usr/lib/bootwarm/bootwarm-replay", "usr/lib/systemd/system/bootwarm-start.service",
        "usr/share/bootwarm/bootwarm-start", "usr/share/bootwarm/bootwarm-finish"}
    assert make("uninstall", "PREFIX=/usr") == set()


@pytest.mark.parametrize("setting", ["HOOKS=yum", "REPLAYER_LIBC=uclibc"])
def test_an_unknown_choice_is_refused_before_anything_is_installed(make, tmp_path, setting):
    with pytest.raises(GuestError, match=f"'{setting.split('=')[1]}'; give"):
        make("install", setting)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("libdir", ["/usr/lib64", "/opt/elsewhere/lib"])
def test_everything_finds_the_programs_in_libdir(make, tmp_path, libdir):
    files = make("install", "PREFIX=/usr", f"LIBDIR={libdir}")
    assert {f"{libdir[1:]}/bootwarm/{name}" for name in ("bootwarm", "bootwarm-replay")} <= files
    assert not (tmp_path / "usr/lib/bootwarm").exists()
    assert b"libc.so.6" in run(tmp_path / "usr/bin/bootwarm", "predict", "/bin/sh").stdout

    callers = [text for text in ((tmp_path / path).read_bytes() for path in files)
               if b"\0" not in text and b"/bootwarm/bootwarm-replay" in text
               and not text.startswith(b'.\\"')]
    assert len(callers) >= 5
    assert [text for text in callers if b"/usr/lib/bootwarm/bootwarm-replay" in text] == []
    assert make("uninstall", "PREFIX=/usr", f"LIBDIR={libdir}") == set()


@pytest.fixture
def installed(make, tmp_path):
    make("install", "PREFIX=/usr")
    return tmp_path / "usr/bin/bootwarm"


def test_the_full_program_is_found_through_a_symlink_and_through_path(installed, tmp_path):
    (tmp_path / "links").mkdir()
    (tmp_path / "links/other-name").symlink_to(installed)
    for command in ("links/other-name", "other-name"):
        printed = subprocess.check_output([command, "--version"], cwd=tmp_path,
                                          env={"PATH": str(tmp_path / "links")})
        assert printed.startswith(b"bootwarm ")


def test_the_full_program_is_found_from_a_script_and_through_the_loader(installed, tmp_path):
    script = tmp_path / "script"
    script.write_text(f"#!{installed} export\n")
    script.chmod(0o755)
    assert "cannot use" in subprocess.run([script], capture_output=True, text=True).stderr
    loader = re.search(r"/\S*/ld-\S+", run("ldd", installed).stdout.decode())[0]
    assert run(loader, installed, "--version").stdout.startswith(b"bootwarm ")


def test_the_full_program_is_found_in_a_chroot_without_proc(installed, tmp_path):
    needed = run("ldd", tmp_path / "usr/lib/bootwarm/bootwarm").stdout.decode()
    run("cp", "--dereference", "--parents", *re.findall(r"(/\S+) \(", needed), tmp_path)
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    printed = run("unshare", *as_root, f"--root={tmp_path}", "/usr/bin/bootwarm", "--version")
    assert printed.stdout.startswith(b"bootwarm ")


def test_a_missing_full_program_is_named(installed, tmp_path):
    (tmp_path / "usr/lib/bootwarm/bootwarm").unlink()
    done = subprocess.run([installed, "status"], capture_output=True, text=True)
    assert done.returncode == 1
    assert "lib/bootwarm/bootwarm: No such file or directory; install bootwarm again" in done.stderr


@pytest.mark.parametrize("target", ["install", "uninstall"])
def test_an_earlier_releases_module_is_removed(make, tmp_path, target):
    module = tmp_path / "usr/local/lib/bootwarm/bootwarm-verbs.so"
    module.parent.mkdir(parents=True)
    module.touch()
    make(target)
    assert not module.exists()
