"""The whole program built for another architecture, the way that Yocto or Buildroot calls make.

The sysroot is Debian's development packages, which are only unpacked.
"""

import atexit
import functools
import os
import re
import shlex
import shutil
import tempfile
from pathlib import Path

from .debian import host_suite
from .host import SOURCE, build_dir, cached, locked, progress, run

# Debian's name for each architecture, and the prefix of its compiler.
TARGETS = {
    "arm64": ("arm64", "aarch64-linux-gnu"),
    "i386": ("i386", "i686-linux-gnu"),
}
MERGE_USR = 'for d in bin lib sbin; do mkdir -p "$1/usr/$d" && ln -s "usr/$d" "$1/$d"; done'


def library_packages():
    listed = run(SOURCE / "tests/install-packages", "--list", "build").stdout.decode().split()
    return [name for name in listed if name.endswith("-dev") and name != "libklibc-dev"]


def sysroot(name):
    """Of this machine's release, so that its C library fits the cross compiler."""
    options = ["--mode=chrootless", "--variant=extract", f"--architectures={TARGETS[name][0]}",
               f"--include=libcmocka-dev,{','.join(library_packages())}",
               f"--setup-hook={MERGE_USR}", host_suite()]

    def build(folder):
        progress(f"Unpacking Debian's libraries for {name} (once)")
        root = folder / "root"
        run("mmdebstrap", *options, root)
        # An absolute link would lead the linker to this machine's files.
        for link in list((root / "usr/lib").rglob("*")):
            if link.is_symlink() and (target := os.readlink(link)).startswith("/"):
                link.unlink()
                link.symlink_to(os.path.relpath(f"{root}{target}", link.parent))

    return cached(f"{name}-sysroot", options, build) / "root"


def library_folder(name):
    return next(sysroot(name).glob("usr/lib/*/libc.so.6")).parent


def toolchain(name):
    """The variables that a build system would give to make."""
    root = sysroot(name)
    search = f"{library_folder(name)}/pkgconfig:{root}/usr/share/pkgconfig"
    return {
        "CC": shlex.join([f"{TARGETS[name][1]}-gcc", f"--sysroot={root}"]),
        "PKG_CONFIG": shlex.join(["env", f"PKG_CONFIG_SYSROOT_DIR={root}",
                                  f"PKG_CONFIG_LIBDIR={search}", "pkg-config"]),
        "CPPFLAGS": "-D_FORTIFY_SOURCE=2",
        "CFLAGS": "-O2 -fstack-protector-strong",
        "LDFLAGS": "-Wl,-z,now",
    }


def settings(name):
    return [f"{variable}={value}" for variable, value in toolchain(name).items()]


def build_folder(name):
    return build_dir() / f"cross-{name}"


def make_in(folder, *arguments, **options):
    """make tells targets apart by their spelling, so a Path in the tree keeps its short name."""
    def short(word):
        in_tree = isinstance(word, Path) and word.is_relative_to(SOURCE)
        return word.relative_to(SOURCE) if in_tree else word

    return run("make", "--silent", "-C", SOURCE, f"BUILD={short(folder)}", *map(short, arguments),
               umask=0o022, **options)


def make(name, *arguments):
    """Any warning is an error."""
    build_dir().mkdir(exist_ok=True)
    with locked(f"{build_folder(name)}.lock"):
        return make_in(build_folder(name), "WERROR=-Werror", *settings(name), *arguments)


@functools.cache
def installed(name, goal="install"):
    """A folder with what the goal installs under /usr. It is deleted when Python exits."""
    stage = Path(tempfile.mkdtemp(prefix="bootwarm-stage-"))
    atexit.register(shutil.rmtree, stage)
    stage.chmod(0o755)
    make(name, goal, "PREFIX=/usr", f"DESTDIR={stage}")
    return stage


def needed_libraries(path):
    return re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "--dynamic", path).stdout.decode())


def copy_libraries(name, root):
    """Gives an image's tree, whose /lib leads to /usr/lib, the libraries that bootwarm loads."""
    source = library_folder(name)
    target = root / source.relative_to(sysroot(name))
    target.mkdir(parents=True, exist_ok=True)
    waiting = needed_libraries(installed(name) / "usr/lib/bootwarm/bootwarm")
    for library in waiting:
        shutil.copy(source / library, target)
        waiting += sorted(set(needed_libraries(source / library)) - set(waiting))
    for loader in sysroot(name).glob("usr/lib/ld-linux*"):
        if not (root / "usr/lib" / loader.name).exists():
            (root / "usr/lib" / loader.name).symlink_to(f"{target.name}/{loader.name}")
