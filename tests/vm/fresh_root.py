"""Runs a command on a copy of the sources, in a Debian root that has nothing but apt and make.

Usage: python3 -m vm.fresh_root SUITE COMMAND...
The root starts with the guests that this machine has cached, and is deleted afterwards.
"""

import os
import subprocess
import sys

from .build_root import CLEAN_ENVIRONMENT, root_with_sources
from .debian import bootstrap, download_settings
from .host import cached, progress, run_as_root

OPTIONS = ("--variant=apt", "--include=make", "--dpkgopt=force-unsafe-io")
SCRIPTS = {
    # Installing a package must start no service on this machine.
    "usr/sbin/policy-rc.d": "exit 101",
    # unshare fails to make a chroot's mounts private, and here they already are.
    "usr/local/bin/unshare": 'exec /usr/bin/unshare --propagation unchanged "$@"',
}
ENTER = """
mount -t proc proc "$0/proc"
mount -t sysfs -o ro sysfs "$0/sys"
mount --rbind /dev "$0/dev"
exec chroot "$0" env --chdir=/src "$@"
"""


def bare_root(suite):
    def build(folder):
        progress(f"Installing a bare {suite} (once; a minute)")
        bootstrap(suite, folder / "root", *OPTIONS)

    return cached(f"{suite}-bare-root", OPTIONS, build) / "root"


def put(root, path, text, mode):
    draft = root.parent / "draft"
    draft.write_text(text)
    run_as_root("install", "-D", f"--mode={mode}", draft, root / path)


def lend_cache(cache, root):
    """Links the cache into the root at the same path, since the entries' keys hold that path."""
    entries = [entry for entry in cache.iterdir() if entry.suffix not in (".partial", ".lock")]
    run_as_root("mkdir", "--parents", f"{root}{cache}")
    run_as_root("cp", "--archive", "--link", *entries, f"{root}{cache}")


def main(suite, *command):
    original = bare_root(suite)
    cache = original.parents[1]
    with root_with_sources(original) as root:
        for path, line in SCRIPTS.items():
            put(root, path, f"#!/bin/sh\n{line}\n", 755)
        put(root, "etc/apt/apt.conf.d/90machine", download_settings(), 644)
        run_as_root("cp", "--remove-destination", "/etc/hosts", "/etc/resolv.conf", root / "etc")
        lend_cache(cache, root)
        inherited = [f"{name}={value}" for name, value in os.environ.items()
                     if name.lower().endswith("_proxy")]
        return subprocess.run([
            *(["sudo"] if os.geteuid() else []), "unshare", "--mount", "sh", "-ec", ENTER, root,
            *CLEAN_ENVIRONMENT, "LANG=C.UTF-8", f"BOOTWARM_CACHE={cache}", *inherited, *command,
        ]).returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 2 else __doc__)
