"""The initramfs program takes kernel options from dracut's files, in dracut's order."""
import os
import shutil
import subprocess

import pytest

from vm.host import build_dir

MAY_CHROOT = () if os.geteuid() == 0 else ("unshare", "--map-root-user")
IN_ORDER = [*(f"etc/cmdline.d/{name}.conf" for name in ("10-b", "20-a", "9", "Z", "a")),
            "etc/cmdline", "proc/cmdline",
            *(f"run/initramfs/cmdline.d/{name}.conf" for name in ("a", "b"))]


def sees_overlay(root, files):
    """With an overlay an early run leaves no status file. Without, it logs that it is off."""
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(f"rd.bootwarm=0 {text}\n")
    (root / "run").mkdir(exist_ok=True)
    shutil.copy(build_dir() / "bootwarm-replay", root)
    subprocess.run([*MAY_CHROOT, shutil.which("chroot", path="/usr/sbin:/usr/bin"), root,
                    "/bootwarm-replay", "--early", "/"], check=True, timeout=60)
    return not (root / "run/bootwarm").exists()


@pytest.mark.parametrize("last", range(len(IN_ORDER)))
def test_the_last_file_wins(tmp_path, last):
    earlier = {path: "rd.overlay=0" for path in IN_ORDER[:last]}
    assert sees_overlay(tmp_path, {IN_ORDER[last]: "rd.overlay=1", **earlier})


@pytest.mark.parametrize("name", [".hidden.conf", "saved.conf.bak"])
def test_files_that_dracut_ignores_are_ignored(tmp_path, name):
    assert not sees_overlay(tmp_path, {f"etc/cmdline.d/{name}": "rd.overlay=1", "proc/cmdline": ""})


@pytest.mark.parametrize("text, seen", [('rd.overlay="0"', False), ('"rd.overlay=1"', True),
                                        ('note="a rd.overlay b"', False)])
def test_quotes_are_read_as_the_kernel_reads_them(tmp_path, text, seen):
    assert sees_overlay(tmp_path, {"proc/cmdline": text}) == seen
