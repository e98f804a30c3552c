"""A scratch root with dracut and one kernel, and ways to run bootwarm on it."""
import json
import shutil
import subprocess
from pathlib import Path

import pytest

from setup_roots import LINKS, OLD_IMAGE, TOOLS_FILES, put


@pytest.fixture(scope="module")
def stand_in(tmp_path_factory):
    program = tmp_path_factory.mktemp("stand-in") / "program"
    subprocess.run(["cc", "-static", Path(__file__).parents[1] / "stand_in.c", "-o", program],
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
