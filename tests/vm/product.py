"""bootwarm as its package and `bootwarm enable` leave it, staged in a folder."""

import atexit
import functools
import shutil
import tempfile
from pathlib import Path

from .build_root import install_built_in, runs_host_programs
from .host import SOURCE, build_dir, run
from .rootfs import root_tree

REPLAYER = "usr/lib/bootwarm/bootwarm-replay"


def install_product():
    """A new folder with what `make install` leaves, which is deleted when Python exits."""
    stage = Path(tempfile.mkdtemp(prefix="bootwarm-stage-"))
    atexit.register(shutil.rmtree, stage)
    # make tells targets apart by their spelling, so a build inside the tree keeps its short name.
    build = build_dir()
    if build.is_relative_to(SOURCE):
        build = build.relative_to(SOURCE)
    run("make", "-C", SOURCE, "install", f"DESTDIR={stage}", "PREFIX=/usr", f"BUILD={build}",
        umask=0o022)
    return stage


@functools.cache
def staged_product(recipe):
    stage = (install_product() if runs_host_programs(recipe.suite)
             else install_built_in(recipe.suite))
    # As in the packages. A large read-ahead would fetch megabytes of debug information.
    run("strip", stage / "usr/bin/bootwarm", stage / "usr/lib/bootwarm/bootwarm")
    # enable refuses a root without dracut, so the guest's is copied into the stage for a moment.
    dracut = Path(shutil.copy(root_tree(recipe) / "usr/bin/dracut", stage / "usr/bin"))
    run(stage / "usr/bin/bootwarm", "enable", "--root", stage, "--no-rebuild", umask=0o022)
    dracut.unlink()
    return stage
