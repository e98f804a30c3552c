"""Commands, folders and the cache on the machine that runs the guests."""

import contextlib
import fcntl
import hashlib
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

FILES = Path(__file__).resolve().parent / "files"
SOURCE = FILES.parents[2]


class GuestError(Exception):
    """A guest could not be built, or did not do what was asked."""


def progress(message):
    print(message, file=sys.stderr, flush=True)


def build_dir():
    return (SOURCE / os.environ.get("BOOTWARM_BUILD", "build")).resolve()


def uses_kvm():
    return os.environ.get("BOOTWARM_KVM") == "1"


def tool(name):
    """Finds a program, also where an ordinary user's PATH does not look."""
    path = shutil.which(name) or shutil.which(name, path="/usr/sbin:/sbin")
    if not path:
        raise GuestError(f"{name} is not installed; `make demo` installs what guests need")
    return path


def run(*command, **options):
    """Runs a command quietly. Its output is shown only if it fails."""
    words = [str(word) for word in command]
    done = subprocess.run([tool(words[0]), *words[1:]], capture_output=True, **options)
    if done.returncode != 0:
        output = (done.stdout[-2000:] + done.stderr[-4000:]).decode(errors="replace")
        raise GuestError(f"{shlex.join(words)} failed with status {done.returncode}:\n{output}")
    return done


def run_as_root(*command):
    if os.geteuid() == 0:
        return run(*command)
    if not shutil.which("sudo"):
        raise GuestError("building a guest needs root for its chroot; run as root or install sudo")
    if subprocess.run(["sudo", "-n", "true"], capture_output=True).returncode != 0:
        progress("Building a guest needs root for its chroot, so sudo will ask for a password.")
    return run("sudo", *command)


def remove_tree(path):
    if path.exists():
        run_as_root("rm", "-rf", "--one-file-system", path)


def copy_disk(source, target):
    run("cp", "--sparse=always", "--reflink=auto", source, target)


def content_bytes(content):
    """A file's contents, given as bytes, as text or as the Path of a file on the host."""
    if isinstance(content, os.PathLike):
        return Path(content).read_bytes()
    return content.encode() if isinstance(content, str) else content


def tree_contents(path):
    """All that matters of a file or folder, for use in a cache key."""
    contents = []
    for entry in [path, *sorted(path.rglob("*"))]:
        name = str(entry.relative_to(path))
        if entry.is_symlink():
            contents.append((name, os.readlink(entry)))
        elif entry.is_file():
            contents.append((name, entry.stat().st_mode & 0o100, entry.read_bytes()))
    return contents


@contextlib.contextmanager
def locked(path):
    with open(path, "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def cached(name, inputs, build):
    """Returns the folder that build(folder) fills, building it once for each value of inputs."""
    cache = Path(os.environ.get("BOOTWARM_CACHE") or Path.home() / ".cache/bootwarm").resolve()
    key = f"{name}-{hashlib.sha256(repr(inputs).encode()).hexdigest()[:12]}"
    folder = cache / key
    cache.mkdir(parents=True, exist_ok=True)
    with locked(cache / f"{key}.lock"):
        if not folder.exists():
            partial = cache / f"{key}.partial"
            remove_tree(partial)
            partial.mkdir()
            build(partial)
            partial.rename(folder)
    return folder
