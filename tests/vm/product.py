"""bootwarm as `make install` and `bootwarm enable` leave it, staged in a folder."""

import atexit
import functools
import shutil
import tempfile
from pathlib import Path

from .host import SOURCE, build_dir, run
from .rootfs import root_tree

REPLAYER = "usr/lib/bootwarm/bootwarm-replay"


@functools.cache
def staged_product(recipe):
    stage = Path(tempfile.mkdtemp(prefix="bootwarm-stage-"))
    atexit.register(shutil.rmtree, stage)
    # make tells targets apart by their spelling, so a build inside the tree keeps its short name.
    build = build_dir()
    if build.is_relative_to(SOURCE):
        build = build.relative_to(SOURCE)
    run("make", "-C", SOURCE, "install", f"DESTDIR={stage}", "PREFIX=/usr", f"BUILD={build}",
        umask=0o022)
    # enable refuses a root without dracut, so the guest's is lent to the stage.
    dracut = Path(shutil.copy(root_tree(recipe) / "usr/bin/dracut", stage / "usr/bin"))
    run(stage / "usr/bin/bootwarm", "enable", "--root", stage, "--no-rebuild", umask=0o022)
    dracut.unlink()
    return stage
