"""Files in an ext4 image that nothing has mounted, through debugfs."""

import os
import stat
import tempfile
import time
from pathlib import Path, PurePosixPath

from .host import GuestError, run

NOT_FOUND = "File not found"


def quoted(path):
    if "\n" in str(path):
        raise GuestError(f"debugfs cannot name {path!r}; make it in a running guest")
    return '"' + str(path).replace('"', '""') + '"'


def enter(folder):
    # debugfs follows a symlink only if the path goes on after it, hence the "/.".
    return "cd " + quoted(f"{str(folder).rstrip('/')}/.")


class Image:
    def __init__(self, path):
        self.path = path

    def _debugfs(self, *commands, write=False):
        done = run("debugfs", *(["-w"] if write else []), "-f", "-", self.path,
                   input=os.fsencode("\n".join(commands) + "\n"))
        # debugfs always exits with 0, so whatever follows its banner is the error.
        errors = done.stderr.decode(errors="replace").partition("\n")[2].strip()
        if NOT_FOUND in errors:
            raise FileNotFoundError(errors)
        if errors:
            raise GuestError(f"debugfs: {errors}")
        return done.stdout.decode(errors="replace")

    def _make_folder(self, folder):
        if not self.exists(folder):
            self._make_folder(folder.parent)
            self._debugfs(enter(folder.parent), f"mkdir {quoted(folder.name)}", write=True)

    def _make_room(self, path):
        """Returns the command that enters path's folder, and its name there."""
        path = PurePosixPath("/", path)
        self._make_folder(path.parent)
        self.remove(path)
        return enter(path.parent), quoted(path.name)

    def exists(self, path):
        try:
            self._debugfs(f"stat {quoted(path)}")
        except FileNotFoundError:
            return False
        return True

    def get(self, path):
        with tempfile.NamedTemporaryFile() as copy:
            self._debugfs(f"dump {quoted(path)} {quoted(copy.name)}")
            return copy.read()

    def put(self, path, content, mode):
        cd, name = self._make_room(path)
        # A guest's clock lags a little, so a new file would seem to be made during the boot.
        earlier = int(time.time()) - 10
        with tempfile.NamedTemporaryFile() as source:
            source.write(content)
            source.flush()
            self._debugfs(cd, f"write {quoted(source.name)} {name}",
                          f"set_inode_field {name} mode 0{stat.S_IFREG | mode:o}",
                          *(f"set_inode_field {name} {field} @{earlier}"
                            for field in ("crtime", "mtime")), write=True)

    def symlink(self, path, target):
        cd, name = self._make_room(path)
        self._debugfs(cd, f"symlink {name} {quoted(target)}", write=True)

    def remove(self, path):
        if self.exists(path):
            self._debugfs(f"rm {quoted(path)}", write=True)

    def put_tree(self, tree):
        for source in sorted(tree.rglob("*")):
            path = Path("/", source.relative_to(tree))
            if source.is_symlink():
                self.symlink(path, os.readlink(source))
            elif source.is_dir():
                self._make_folder(path)
            else:
                self.put(path, source.read_bytes(), stat.S_IMODE(source.stat().st_mode))

    def replay_journal(self):
        """Needed after a power cut: debugfs ignores the journal, which would undo its changes."""
        if "needs_recovery" in self._debugfs("features"):
            run("e2fsck", "-p", "-E", "journal_only", self.path)
