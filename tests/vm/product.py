"""bootwarm as `make install` and `bootwarm enable` leave it, staged in a folder."""

import atexit
import functools
import shutil
import tempfile
from pathlib import Path

from .host import SOURCE, build_dir, run

REPLAYER = "usr/lib/bootwarm/bootwarm-replay"


@functools.cache
def staged_product():
    stage = Path(tempfile.mkdtemp(prefix="bootwarm-stage-"))
    atexit.register(shutil.rmtree, stage)
    # make tells targets apart by their spelling, so a build inside the tree keeps its short name.
    build = build_dir()
    if build.is_relative_to(SOURCE):
        build = build.relative_to(SOURCE)
    run("make", "-C", SOURCE, "install", f"DESTDIR={stage}", "PREFIX=/usr", f"BUILD={build}",
        umask=0o022)
    run(stage / "usr/bin/bootwarm", "enable", "--root", stage, "--no-rebuild", umask=0o022)
    return stage
