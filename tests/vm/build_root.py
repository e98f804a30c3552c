"""Building the sources against another Debian release than this machine's, in a cached root."""

import atexit
import contextlib
import shutil
import tempfile
from pathlib import Path

from .debian import bootstrap, host_suite
from .host import SOURCE, cached, progress, remove_tree, run, run_as_root

OLDEST_SUITE = "bookworm"
TOOLS = ("musl-tools", "rpm", "file", "elfutils", "cpio")
CLEAN_ENVIRONMENT = ("env", "-i", "PATH=/usr/local/bin:/usr/sbin:/usr/bin", "HOME=/root")


def build_root(suite):
    packages = run(SOURCE / "tests/install-packages", "--list", "build").stdout.decode().split()
    options = ["--variant=apt", "--dpkgopt=force-unsafe-io",
               f"--include={','.join([*packages, *TOOLS])}"]

    def build(folder):
        progress(f"Installing the compiler and libraries of {suite} (once; a minute)")
        bootstrap(suite, folder / "root", *options)

    return cached(f"{suite}-build-root", options, build) / "root"


@contextlib.contextmanager
def root_with_sources(original, *copy_options):
    """A copy of a cached root, with the sources in /src. It is deleted after the with block."""
    # Beside the original, since hard links cannot cross file systems.
    work = Path(tempfile.mkdtemp(suffix=".partial", dir=original.parents[1]))
    try:
        shutil.copytree(SOURCE, work / "src", symlinks=True,
                        ignore=shutil.ignore_patterns("build", "__pycache__"))
        run_as_root("cp", "--archive", *copy_options, original, work / "root")
        run_as_root("cp", "--recursive", work / "src", work / "root")
        yield work / "root"
    finally:
        remove_tree(work)


@contextlib.contextmanager
def building_in(suite):
    """Gives the sources' folder, and a function that runs a command there and returns its result.

    The root's files are the cache's own, so a command may add files but must change none.
    """
    with root_with_sources(build_root(suite), "--link") as root:
        yield root / "src", lambda *command: run_as_root(
            "unshare", "--mount", f"--root={root}", "--wd=/src", "--mount-proc",
            *CLEAN_ENVIRONMENT, *command)


def runs_host_programs(suite):
    """A program needs at least the glibc that it was built with."""
    return suite != OLDEST_SUITE or host_suite() == OLDEST_SUITE


def install_built_in(suite):
    """A new folder with what `make install` leaves there, which is deleted when Python exits."""
    stage = Path(tempfile.mkdtemp(prefix="bootwarm-stage-"))
    atexit.register(shutil.rmtree, stage)
    with building_in(suite) as (sources, run_there):
        run_there("make", "install", "DESTDIR=/src/stage", "PREFIX=/usr")
        shutil.copytree(sources / "stage", stage, dirs_exist_ok=True)
    return stage
