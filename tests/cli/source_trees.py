"""A tree of files that a test changes, with the list that is built for it."""
import json
import struct
import zlib

from ext_images import Image


class Tree:
    def __init__(self, bootwarm, work):
        self.bootwarm, self.root, self.list = bootwarm, work / "tree", work / "list"
        self.source = ("--root", self.root)
        self.root.mkdir()

    def at(self, path):
        return self.root / path[1:]

    def add(self, *paths, size=5000):
        for path in paths:
            self.at(path).parent.mkdir(parents=True, exist_ok=True)
            self.at(path).write_bytes(b"x" * size)
        return list(paths)

    def link(self, path, target):
        self.at(path).unlink(missing_ok=True)
        self.at(path).symlink_to(target)

    def pack(self):
        """Switches to an image of the tree. All share a UUID, as reproducible images do."""
        options = "-t ext4 -O ^has_journal -U 11111111-2222-3333-4444-555555555555"
        self.source = ("--image", Image.make(self.root.with_name("image"), self.root, options,
                                             "8M").path)

    def build(self, lines, *args, **kwargs):
        return self.bootwarm("build", "-", "-o", self.list, *self.source, *args, umask=0o022,
                             input="".join(f"{line}\n" for line in lines), **kwargs)

    def report(self, lines, *args, **kwargs):
        return json.loads(self.build(lines, "--json", *args, **kwargs).stdout)

    def read_paths(self):
        """The files whose data is listed."""
        extents = json.loads(self.bootwarm("show", "--json", self.list).stdout)["extents"]
        return {extent["path"] for extent in extents if extent["kind"] == "data"}

    def refresh(self, **kwargs):
        return self.bootwarm("refresh", self.list, *self.source, **kwargs)

    def stale(self):
        done = self.bootwarm("verify", "--json", self.list, *self.source, status=(0, 3))
        return {entry["path"]: entry["cause"] for entry in json.loads(done.stdout)["stale"]}

    def paths(self):
        lines = self.bootwarm("export", self.list).stdout.splitlines()
        return {line.partition("\t")[0] for line in lines if line.startswith("/")}

    def rewrite(self, change):
        """change(bytes) edits the list, whose checksum is then corrected."""
        raw = bytearray(self.list.read_bytes())
        change(raw)
        struct.pack_into("<Q", raw, 16, len(raw))
        struct.pack_into("<I", raw, 12, zlib.crc32(raw[:12] + raw[16:]))
        self.list.write_bytes(raw)

    def add_to_profile(self, path):
        """Adds to the list's profile alone, as if a skipped path had been kept."""
        def append(raw):
            raw += f"{path}\n".encode()
            struct.pack_into("<I", raw, 40, struct.unpack_from("<I", raw, 40)[0] + len(path) + 1)
        self.rewrite(append)

    def forget_link_targets(self):
        def clear(raw):
            n_filesystems, n_files = struct.unpack_from("<II", raw, 24)
            for index in range(n_filesystems, n_filesystems + n_files):
                struct.pack_into("<I", raw, 64 + 40 * index + 32, 0)
        self.rewrite(clear)
