"""ELF files, roots and images for the tests of predict, and what the real loader maps."""
import os
import re
import shutil
import struct
import subprocess
from pathlib import Path

from ext_images import tool

PT_LOAD, PT_DYNAMIC, PT_INTERP = 1, 2, 3
DT_NEEDED, DT_STRTAB, DT_STRSZ, DT_RUNPATH = 1, 5, 10, 29
EM_386, EM_MIPS, EM_S390, EM_ARM, EM_X86_64, EM_AARCH64 = 3, 8, 22, 40, 62, 183


def parse(profile):
    """The ranges of each path that has some."""
    fields = (line.split("\t") for line in profile.splitlines()[1:])
    return {path: [tuple(map(int, part.split("+"))) for part in ranges.split(",")]
            for path, ranges, *_ in fields if ranges != "lookup"}


def loader_of(program):
    return re.search(r"interpreter: (.*)]", tool("readelf", "-lW", program))[1]


LOADER = loader_of("/bin/sh")


def really_mapped(program, env=None, cwd=None):
    listing = subprocess.run([program], env={"LD_TRACE_LOADED_OBJECTS": "1", **(env or {})},
                             cwd=cwd, capture_output=True, text=True, check=True).stdout
    found = re.findall(r"^\t(?:.* => )?(.+) \(0x", listing, re.M)
    paths = [Path(cwd or "/", path) for path in found if not path.startswith("linux-")]
    return ({os.path.realpath(path) for path in [*paths, LOADER]},
            re.findall(r"(\S+) => not found", listing))


def made_up_elf(*needed, runpath=None, loader=None, bits=64, order="<", machine=EM_X86_64):
    """The smallest ELF file that a loader accepts, for any architecture."""
    word = "Q" if bits == 64 else "I"
    strings, tags = b"\0" + (loader or "").encode() + b"\0", []
    for tag, name in [(DT_NEEDED, name) for name in needed] + [(DT_RUNPATH, runpath)]:
        if name is not None:
            tags += [tag, len(strings)]
            strings += name.encode() + b"\0"
    strings_at = 512 + (len(tags) + 6) * bits // 8
    tags += [DT_STRTAB, strings_at, DT_STRSZ, len(strings), 0, 0]
    segments = [(PT_LOAD, 0, strings_at + len(strings)), (PT_DYNAMIC, 512, strings_at - 512)]
    if loader:
        segments.append((PT_INTERP, strings_at + 1, len(loader) + 1))
    table = [struct.pack(order + "2I6Q", kind, 4, at, at, at, size, size, 1) if bits == 64 else
             struct.pack(order + "8I", kind, at, at, at, size, size, 4, 1)
             for kind, at, size in segments]
    header = struct.pack(f"{order}4s3B9x2HI3{word}I6H", b"\x7fELF", bits // 32, 1 + (order == ">"),
                         1, 3, machine, 1, 0, 64, 0, 0, 64, len(table[0]), len(table), 0, 0, 0)
    return ((header.ljust(64, b"\0") + b"".join(table)).ljust(512, b"\0") +
            struct.pack(f"{order}{len(tags)}{word}", *tags) + strings)


def put(root, files):
    """Bytes and text make executable files, and a Path makes a symlink."""
    for name, content in files.items():
        path = root / name.lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            path.symlink_to(content)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
            path.chmod(0o755)
    return root


def link(output, *options, source="int main(void) { return 0; }"):
    output.parent.mkdir(parents=True, exist_ok=True)
    kind = ["-shared", "-fPIC", f"-Wl,-soname,{output.name}"] if ".so" in output.name else []
    tool("gcc", *kind, "-o", output, "-xc", "-", "-xnone", "-Wl,--no-as-needed", *options,
         input=source)
    return output


def spread(root, library, *folders):
    put(root, {f"{folder}/{library.name}": library.read_bytes() for folder in folders})


def pack(kind, tree, image):
    name, *options = kind.split()
    if name == "erofs":
        tool("mkfs.erofs", *options, image, tree)
    elif name == "squashfs":
        tool("mksquashfs", tree, image, "-quiet", "-no-progress", *options)
    else:
        tool("mke2fs", "-qt", name, *options, "-d", tree, image, "16M")
    return image


def cached_copy(system, folder, cache_format="new"):
    """A copy of the system in which only ld.so.cache names /opt/second."""
    root = shutil.copytree(system, folder / "root", symlinks=True)
    spread(root, root / "opt/first/libtop.so", "opt/second/glibc-hwcaps/x86-64-v2")
    put(root, {"etc/ld.so.conf": "/opt/second\n"})
    (root / "opt/second/libleaf.so").unlink()
    (root / "store/leaf").rename(root / "opt/second/libleaf.so")
    tool("ldconfig", "-X", "-r", root, "-c", cache_format)
    return put(root, {"etc/ld.so.conf": "/opt/first\n"})
