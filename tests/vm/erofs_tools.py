"""Debian 13's erofs-utils, unpacked into the cache, whatever this machine runs."""

from .debian import bootstrap
from .host import cached, progress

OPTIONS = ("--variant=extract", "--architectures=amd64", "--include=erofs-utils")


def erofs_tools():
    """A folder for PATH, with mkfs.erofs, fsck.erofs and dump.erofs."""
    def build(folder):
        progress("Unpacking Debian 13's erofs-utils (once; it is not installed)")
        bootstrap("trixie", folder / "root", *OPTIONS)
        for name in ("mkfs.erofs", "fsck.erofs", "dump.erofs"):
            (folder / name).write_text(
                '#!/bin/sh\nusr=${0%/*}/root/usr\nlib=$usr/lib/x86_64-linux-gnu\n'
                f'exec "$lib/ld-linux-x86-64.so.2" --library-path "$lib" "$usr/bin/{name}" "$@"\n')
            (folder / name).chmod(0o755)

    return cached("erofs-tools", OPTIONS, build)
