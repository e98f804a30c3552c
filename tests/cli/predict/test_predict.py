"""The predict verb, judged by the real loader and by the section headers that it never reads."""
import os
import random
import re
import resource
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

from ext_images import disk_of, read_at, tool, write_at

PAGE = 4096
SYSTEM_PATH = "/usr/bin:/usr/sbin:/bin:/sbin"
LARGE = ["/usr/bin/clang", "/usr/bin/clang-tidy", "/usr/bin/qemu-system-x86_64",
         "/usr/lib/chromium/chromium"]
LINKING = re.compile(r"\.(interp|note\..*|(gnu\.)?hash|dyn(sym|str|amic)|gnu\.version.*"
                     r"|rel[ar]?\..*|plt.*|got.*|data.*|tdata|init|init_array)")
RPATH, RUNPATH = "-Wl,--disable-new-dtags,-rpath,", "-Wl,--enable-new-dtags,-rpath,"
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


def elf_files(ranges):
    return {path for path in ranges if read_at(path, 0, 4) == b"\x7fELF"}


def made_up_elf(*needed, runpath=None, loader=None, bits=64, order="<", machine=EM_X86_64):
    """The least that a loader needs, for machines that have no compiler here."""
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


@pytest.fixture
def predict(bootwarm):
    """The ranges by path. Warnings must be expected."""
    def run(*args, warns=None, env=None, **kwargs):
        result = bootwarm("predict", *args, env={"PATH": SYSTEM_PATH, **(env or {})}, **kwargs)
        assert warns in result.stderr if warns else result.stderr == ""
        return parse(result.stdout)
    return run


@pytest.fixture
def agrees(bootwarm, tmp_path):
    """Checks against the loader, and gives what both found in the test's folder or missed."""
    def run(program, **env):
        mapped, missing = really_mapped(program, env, tmp_path)
        # ASan wants to come before any preloaded library.
        wrapper = ("env", "ASAN_OPTIONS=exitcode=99:verify_asan_link_order=0")
        result = bootwarm("predict", program, env={"PATH": SYSTEM_PATH, **env}, cwd=tmp_path,
                          wrapper=wrapper)
        assert elf_files(parse(result.stdout)) == mapped | {str(program.resolve())}
        assert re.findall(r"skipped (\S+), which", result.stderr) == missing
        return {os.path.relpath(path, tmp_path) for path in mapped
                if path.startswith(str(tmp_path))} | {f"no {name}" for name in missing}
    return run


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    """libtop.so needs libleaf.so, and does not say where it is."""
    folder = tmp_path_factory.mktemp("libraries")
    leaf = link(folder / "libleaf.so")
    return link(folder / "libtop.so", leaf), leaf


def spread(root, library, *folders):
    put(root, {f"{folder}/{library.name}": library.read_bytes() for folder in folders})


def installed_programs():
    """Spread evenly over the system's own, and the large ones."""
    paths = sorted({path.resolve() for path in Path("/usr/bin").iterdir()})
    linked = [str(path) for path in paths if path.is_file() and path.stat().st_mode & 0o6005 == 5
              and LOADER.encode() in read_at(path, 0, PAGE)
              and read_at(path, 0, 4) == b"\x7fELF"]
    return linked[::len(linked) // 50][:50] + LARGE


def test_names_what_the_loader_maps_for_installed_programs(predict):
    programs = installed_programs()
    assert len(set(programs)) >= 50
    for program in programs:
        mapped, missing = really_mapped(program)
        ranges = predict(program, warns=missing and missing[0])
        assert elf_files(ranges) == mapped | {os.path.realpath(program)}, program


@pytest.mark.parametrize("program", LARGE)
def test_lists_under_half_of_a_large_programs_libraries(predict, program):
    ranges, (mapped, _) = predict(program), really_mapped(program)
    listed = sum(length for path in mapped for _, length in ranges[path])
    assert 0 < listed < sum(map(os.path.getsize, mapped)) / 2


def uncovered_sections(path, ranges):
    report = tool("readelf", "-hlSW", path)
    wanted = [(name, int(offset, 16), int(size, 16)) for name, offset, size in
              re.findall(r"\] (\S+) +(?!NOBITS)\w+ +\w+ (\w+) (\w+) \w+ +\w*A", report)
              if LINKING.fullmatch(name)]
    assert len(wanted) > 5
    entry = int(re.search(r"Entry point address: +(\w+)", report)[1], 16)
    for offset, address, size in re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+)", report):
        if 0 <= entry - int(address, 16) < int(size, 16):
            wanted.append(("entry", entry - int(address, 16) + int(offset, 16), 1))
    return [name for name, offset, size in wanted if size and
            not any(start <= offset <= start + length - size for start, length in ranges)]


@pytest.mark.parametrize("program", LARGE[2:])
def test_covers_the_sections_that_linking_touches(predict, program):
    ranges = predict(program)
    for path in elf_files(ranges):
        assert uncovered_sections(path, ranges[path]) == [], path
        assert all(a + length + 4 * PAGE < b for (a, length), (b, _) in
                   zip(ranges[path], ranges[path][1:]))


@pytest.mark.parametrize("option", ["-pie", "-no-pie", "-Wl,-z,noseparate-code,--hash-style=sysv",
                                    "-Wl,-z,now,-z,pack-relative-relocs"])
def test_lists_a_constructor_and_not_the_code_around_it(predict, tmp_path, option):
    program = link(tmp_path / "program", "-fno-toplevel-reorder", option, source="""
        asm(".text; .skip 500000");
        __attribute__((constructor)) void early(void) { asm(".ascii \\"CONSTRUCTOR\\""); }
        asm(".text; .skip 500000");
        int main(void) { return 0; }""")
    ranges = predict(program)[str(program)]
    at = program.read_bytes().index(b"CONSTRUCTOR")
    assert any(start <= at < start + length for start, length in ranges)
    assert uncovered_sections(program, ranges) == []
    assert sum(length for _, length in ranges) < 100_000

    write_at(program, 40, b"\xff" * 8)  # where the section headers are
    assert predict(program)[str(program)] == ranges


@pytest.mark.parametrize("option, env, expected", [
    (RPATH + "$ORIGIN/a", {}, {"a/libtop.so", "a/libleaf.so"}),
    (RUNPATH + "$ORIGIN/a", {}, {"a/libtop.so", "no libleaf.so"}),
    (RPATH + "${ORIGIN}/a", {"LD_LIBRARY_PATH": "b"}, {"a/libtop.so", "a/libleaf.so"}),
    (RUNPATH + "${ORIGIN}/a", {"LD_LIBRARY_PATH": "x;$ORIGIN/b"}, {"b/libtop.so", "b/libleaf.so"}),
    (RPATH + "/none:$ORIGIN/foreign:$ORIGIN/b/../a/", {}, {"a/libtop.so", "a/libleaf.so"}),
    (RPATH + "/none::$ORIGIN/a", {}, {"libtop.so", "a/libleaf.so"}),
    (RPATH + "$ORIGINAL", {}, {"$ORIGINAL/libtop.so", "no libleaf.so"}),
    (RUNPATH + "$ORIGIN/a", {"LD_PRELOAD": "b/libleaf.so"}, {"a/libtop.so", "b/libleaf.so"}),
])
def test_search_order(agrees, libraries, tmp_path, option, env, expected):
    top, leaf = libraries
    spread(tmp_path, top, ".", "a", "b", "$ORIGINAL")
    spread(tmp_path, leaf, "a", "b")
    put(tmp_path, {"foreign/libtop.so": made_up_elf(bits=32, machine=EM_386),
                   "foreign/libleaf.so": made_up_elf(machine=EM_S390)})
    program = link(tmp_path / "program", top, option, f"-Wl,-rpath-link,{leaf.parent}")
    assert agrees(program, **env) == expected


def test_runpath_turns_off_an_inherited_rpath(agrees, libraries, tmp_path):
    spread(tmp_path, libraries[1], "a", "b")
    top = link(tmp_path / "a/libtop.so", libraries[1], RUNPATH + "$ORIGIN/../b")
    assert agrees(link(tmp_path / "program", top, RPATH + "$ORIGIN/a")) == {
        "a/libtop.so", "b/libleaf.so"}


def test_breadth_first_and_each_name_once(agrees, libraries, tmp_path):
    leaf = libraries[1]
    spread(tmp_path, leaf, "deep", "shallow")
    inner = link(tmp_path / "libinner.so", leaf, RUNPATH + "$ORIGIN/deep")
    first = link(tmp_path / "libfirst.so", inner, RUNPATH + "$ORIGIN")
    second = link(tmp_path / "libsecond.so", leaf, RUNPATH + "$ORIGIN/shallow")
    assert agrees(link(tmp_path / "program", first, second, RUNPATH + "$ORIGIN")) == {
        "libfirst.so", "libsecond.so", "libinner.so", "shallow/libleaf.so"}


def test_origin_is_real_for_a_program_and_as_found_for_a_library(agrees, libraries, tmp_path):
    spread(tmp_path, libraries[1], "app", "store")
    top = link(tmp_path / "store/libtop.so", libraries[1], RUNPATH + "$ORIGIN")
    program = link(tmp_path / "app/program", top, RUNPATH + "$ORIGIN")
    put(tmp_path, {"app/libtop.so": top, "bin/program": program})
    assert agrees(tmp_path / "bin/program") == {"store/libtop.so", "app/libleaf.so"}


def test_lib_token_and_cpu_levels(agrees, libraries, tmp_path):
    lib = "lib/" + tool("gcc", "-print-multiarch").strip()
    spread(tmp_path, libraries[1], "lib", "lib64", lib, f"{lib}/glibc-hwcaps/x86-64-v2")
    (found,) = agrees(link(tmp_path / "program", libraries[1], RUNPATH + "$ORIGIN/$LIB"))
    assert found.startswith(lib)


def test_nodeflib(agrees, tmp_path):
    assert agrees(link(tmp_path / "program", "-Wl,-z,nodefaultlib")) == {"no libc.so.6"}


def test_static_program_and_plug_in(predict, libraries, tmp_path):
    static = link(tmp_path / "static", "-static")
    assert set(predict(static)) == {str(static)}
    top, leaf = libraries
    assert elf_files(predict("./libtop.so", cwd=top.parent, env={"LD_LIBRARY_PATH": "."})) == {
        str(top), str(leaf), *really_mapped("/bin/true")[0]}


def test_never_runs_anything(predict, tmp_path):
    source = f"""int creat(const char *, int); int main(void) {{ return 0; }}
        __attribute__((constructor)) void mark(void) {{ creat("{tmp_path}/ran", 0600); }}"""
    loader = link(tmp_path / "loader", "-static", source=source)
    program = link(tmp_path / "program", link(tmp_path / "libmark.so", source=source),
                   RPATH + "$ORIGIN", f"-Wl,--dynamic-linker,{loader}", source=source)
    put(tmp_path, {"script": f"#!{program}\n"})
    assert {str(loader), str(program), f"{tmp_path}/libmark.so"} < set(predict(tmp_path / "script"))
    assert not (tmp_path / "ran").exists()
    tool(loader)
    assert (tmp_path / "ran").exists()


@pytest.mark.parametrize("line, expected", [
    ("#!/bin/tool -e\n", {"/bin/tool"}),
    ("#! \t/bin/tool\r\nexit\r\n", {"/bin/tool"}),
    ("#!/bin/inner", {"/bin/inner", "/bin/tool"}),
    ("#!/usr/bin/env tool\r\n", {"/usr/bin/env", "/bin/tool"}),
    ("#!/usr/bin/env -S -i -u HOME A=b inner -x\n", {"/usr/bin/env", "/bin/inner", "/bin/tool"}),
    ("#!/usr/bin/env -S'tool' -x\n", {"/usr/bin/env", "/bin/tool"}),
    ("#!/usr/bin/env\n", {"/usr/bin/env"}),
])
def test_scripts(predict, tmp_path, line, expected):
    put(tmp_path, {"script": line, "bin/inner": "#!/bin/tool\n", "bin/tool": made_up_elf(),
                   "usr/bin/env": made_up_elf(), "usr/bin/tool": made_up_elf()})
    (tmp_path / "usr/bin/tool").chmod(0o644)
    assert set(predict("--root", tmp_path, "/script")) == {"/script", *expected}


@pytest.mark.parametrize("line, warning", [
    ("#!/none", "skipped /none, which /script needs: No such file"),
    ("#!/script", "Too many levels"),
])
def test_script_with_a_bad_interpreter(predict, tmp_path, line, warning):
    put(tmp_path, {"script": line})
    assert set(predict("--root", tmp_path, "/script", warns=warning)) == {"/script"}


def test_path_is_searched(predict, tmp_path):
    put(tmp_path, {"a/tool/file": "", "b/tool": made_up_elf(), "c/tool": made_up_elf()})
    assert set(predict("tool", env={"PATH": "/none:a:b:c"}, cwd=tmp_path)) == {f"{tmp_path}/b/tool"}


def test_mozilla_launcher(predict, tmp_path):
    put(tmp_path, {"app/firefox": made_up_elf(loader="/ld.so"), "ld.so": made_up_elf(),
                   "app/dependentlibs.list": "libnspr4.so\r\nlibxul.so\r\n",
                   "app/libnspr4.so": made_up_elf(), "app/libxul.so": made_up_elf("libgtk.so"),
                   "app/libunused.so": made_up_elf(), "lib/libgtk.so": made_up_elf(),
                   "bin/firefox": Path("../app/firefox")})
    assert set(predict("--root", tmp_path, "firefox")) == {
        "/app/firefox", "/ld.so", "/app/dependentlibs.list", "/app/libnspr4.so", "/app/libxul.so",
        "/lib/libgtk.so"}


@pytest.mark.parametrize("kind, folder", [
    ({"machine": EM_AARCH64}, "/usr/lib/aarch64-linux-gnu"),
    ({"machine": EM_ARM, "bits": 32}, "/lib/arm-linux-gnueabi"),
    ({"machine": EM_S390, "order": ">"}, "/usr/lib64"),
    ({"machine": EM_MIPS, "bits": 32, "order": ">"}, "/usr/lib"),
])
def test_foreign_root(predict, tmp_path, kind, folder):
    files = {"/bin/tool": made_up_elf("liba.so", loader="/lib/ld.so", **kind),
             "/lib/ld.so": made_up_elf(**kind), f"{folder}/libb.so": made_up_elf(**kind),
             f"{folder}/liba.so": made_up_elf("libb.so", runpath="/opt", **kind)}
    put(tmp_path, {**files, "opt/libb.so": made_up_elf()})
    assert set(predict("--root", tmp_path, "tool")) == set(files)


def test_musl(predict, tmp_path):
    files = {"/tool": made_up_elf("liba.so", "libc.musl-x86_64.so.1", runpath="/opt",
                                  loader="/lib/ld-musl-x86_64.so.1"),
             "/lib/ld-musl-x86_64.so.1": made_up_elf(), "/etc/ld-musl-x86_64.path": "/x:/y\n/z\n",
             "/z/liba.so": made_up_elf("libb.so"), "/opt/libb.so": made_up_elf()}
    put(tmp_path, {**files, "lib/liba.so": made_up_elf(), "z/libb.so": made_up_elf()})
    assert set(predict("--root", tmp_path, "/tool")) == set(files)


@pytest.fixture(scope="module")
def system(tmp_path_factory, libraries):
    """A root with no cache, whose absolute links lead elsewhere or nowhere on the host."""
    root, (top, leaf) = tmp_path_factory.mktemp("system"), libraries
    put(root, {path: Path(path).read_bytes() for path in really_mapped("/bin/true")[0]})
    link(root / "usr/bin/program", top, f"-Wl,-rpath-link,{leaf.parent}")
    spread(root, top, "opt/first", "opt/second")
    return put(root, {
        "lib": Path("usr/lib"), LOADER: Path(os.path.realpath(LOADER)),
        "usr/bin/script": "#!/usr/bin/program\n", "store/leaf": leaf.read_bytes(),
        "opt/second/libleaf.so": Path("/etc/alternatives/leaf"),
        "etc/alternatives/leaf": Path("../../../../store/leaf"),
        "etc/ld.so.preload": "# none.so\n/opt/preloaded.so\n", "opt/preloaded.so": made_up_elf(),
        "etc/ld.so.conf": "# folders\r\ninclude  ld.so.conf.d/*.conf /none/*\r\n",
        "etc/ld.so.conf.d/b.conf": "/opt/second/ # last\ninclude /etc/ld.so.conf",
        "etc/ld.so.conf.d/a.conf": "\t/opt/first\n", "etc/ld.so.conf.d/0.off": "/opt/second\n"})


def test_root(bootwarm, system, tmp_path):
    result = bootwarm("predict", "--root", system, "script", "-o", tmp_path / "profile",
                      env={"PATH": "/none", "LD_LIBRARY_PATH": "/opt/second"})
    assert result.stdout == result.stderr == ""
    profile = (tmp_path / "profile").read_text()
    assert set(parse(profile)) == {
        "/usr/bin/script", "/usr/bin/program", "/opt/first/libtop.so", "/store/leaf",
        "/etc/ld.so.preload", "/opt/preloaded.so", *really_mapped("/bin/true")[0]}
    assert "/opt/second/libleaf.so\tlookup\n" in profile
    assert "/etc/alternatives/leaf\tlookup\n" in profile
    assert f"\tsize={(system / 'store/leaf').stat().st_size}\n" in profile
    assert bootwarm("build", tmp_path / "profile", "--root", system, "-o",
                    tmp_path / "list").stderr == ""


def pack(kind, tree, image):
    name, *options = kind.split()
    if name == "erofs":
        tool("mkfs.erofs", *options, image, tree)
    elif name == "squashfs":
        tool("mksquashfs", tree, image, "-quiet", "-no-progress", *options)
    else:
        tool("mke2fs", "-qt", name, *options, "-d", tree, image, "16M")
    return image


@pytest.mark.parametrize("kind", ["ext2 -b1024", "ext4 -Oinline_data", "squashfs -b 4096",
                                  "squashfs -comp zstd", "erofs", "erofs -Enoinline_data"])
def test_image_gives_what_its_tree_gives(bootwarm, system, tmp_path, kind):
    result = bootwarm("predict", "--image", pack(kind, system, tmp_path / "image"), "script")
    assert result.stdout == bootwarm("predict", "--root", system, "script").stdout
    assert result.stderr == ""


def test_partition(predict, system, tmp_path):
    disk_of(tmp_path / "disk", "gpt", [(pack("ext4", system, tmp_path / "image"), "")])
    assert (predict("--image", tmp_path / "disk", "--partition", "1", "script") ==
            predict("--root", system, "script"))


def test_compressed_erofs_is_refused(bootwarm, system, tmp_path):
    result = bootwarm("predict", "--image", pack("erofs -zlz4", system, tmp_path / "image"),
                      "script", status=1)
    assert result.stdout == "" and "source tree with --root" in result.stderr


def cached_copy(system, folder, layout="new"):
    """Only the cache knows of the second folder."""
    root = shutil.copytree(system, folder / "root", symlinks=True)
    spread(root, root / "opt/first/libtop.so", "opt/second/glibc-hwcaps/x86-64-v2")
    put(root, {"etc/ld.so.conf": "/opt/second\n"})
    (root / "opt/second/libleaf.so").unlink()
    (root / "store/leaf").rename(root / "opt/second/libleaf.so")
    tool("ldconfig", "-X", "-r", root, "-c", layout)
    return put(root, {"etc/ld.so.conf": "/opt/first\n"})


@pytest.mark.parametrize("layout", ["new", "compat"])
def test_cache_comes_before_the_configuration(predict, system, tmp_path, layout):
    root = cached_copy(system, tmp_path, layout)
    found = set(predict("--root", root, "program"))
    assert {path for path in found if path.startswith(("/opt/first", "/opt/second", "/etc"))} == {
        "/opt/second/libtop.so", "/opt/second/libleaf.so", "/etc/ld.so.cache", "/etc/ld.so.preload"}
    os.truncate(root / "etc/ld.so.cache", 60)
    assert "/opt/first/libtop.so" in predict("--root", root, "program", warns="cache, which the")


def mutated(data, chance, places):
    data = bytearray(data)
    for _ in range(chance.randint(1, 6)):
        at = chance.randrange(*chance.choice(places))
        new = chance.choice([chance.randbytes(1), chance.randbytes(2), bytes(4), b"\xff" * 8])
        data[at:at + len(new)] = new
    return bytes(data[:chance.randrange(len(data))] if chance.random() < 0.05 else data)


def test_survives_damaged_caches(bootwarm, system, tmp_path):
    root, chance = cached_copy(system, tmp_path, "compat"), random.Random(1)
    cache = (root / "etc/ld.so.cache").read_bytes()
    for _ in range(30):
        put(root, {"etc/ld.so.cache": mutated(cache, chance, [(12, 16), (0, len(cache))])})
        assert "/usr/bin/program" in parse(bootwarm("predict", "--root", root, "program").stdout)


def test_survives_damaged_elf_files(bootwarm, tmp_path):
    chance, real = random.Random(2), Path("/bin/true").read_bytes()
    dynamic = int(re.search(r"DYNAMIC +(\w+)", tool("readelf", "-lW", "/bin/true"))[1], 16)
    foreign = made_up_elf("a", runpath="$ORIGIN", loader="/a", bits=32, order=">")
    samples = [(real, [(0, 64), (64, 800), (dynamic, dynamic + 480)]),
               (foreign, [(0, 160), (512, len(foreign))])]
    files = {f"/lib/{number % 3}/{number}": mutated(data, chance, places)
             for number, (data, places) in enumerate(samples * 750)}
    put(tmp_path, {**files, "user": made_up_elf(*files)})

    result = bootwarm("predict", "--root", tmp_path, *files, status=1)
    refused, ranges = re.findall(r"cannot predict (\S+): ", result.stderr), parse(result.stdout)
    assert len(refused) > 100 and len(ranges) > 100
    assert sorted([*refused, *ranges]) == sorted(files)
    assert all(sum(ranges[path][-1]) <= len(files[path]) for path in ranges)

    def few_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))
    plain, cramped = (bootwarm("predict", "--root", tmp_path, "/user", preexec_fn=limit)
                      for limit in (None, few_descriptors))
    assert len(parse(plain.stdout)) > 100 and plain.stdout == cramped.stdout


@pytest.mark.parametrize("kind", ["ext2 -b1024", "squashfs -noI -noD -noF -b 4096",
                                  "erofs -Enosbcrc"])
def test_survives_damaged_images(bootwarm, tmp_path, kind):
    tree = put(tmp_path / "tree", {"tool": made_up_elf("x" * 20000, "a"), "lib/a": made_up_elf()})
    image, chance = pack(kind, tree, tmp_path / "image"), random.Random(3)
    data = image.read_bytes()
    places = [run.span() for run in re.finditer(rb"[^\0x\xff]{1,8}", data[:1 << 20])]
    statuses = set()
    for _ in range(15):
        write_at(image, 0, mutated(data[:1 << 20], chance, places))
        statuses.add(bootwarm("predict", "--image", image, "/tool", status=(0, 1)).returncode)
        write_at(image, 0, data[:1 << 20])
    assert 0 in statuses


def test_endless_search_is_cut_short(bootwarm, tmp_path):
    put(tmp_path, {"tool": made_up_elf(*map(str, range(4000)), runpath=":" * 60000)})
    assert "Too many libraries" in bootwarm("predict", "--root", tmp_path, "/tool", status=1).stderr


@pytest.mark.parametrize("name, cause", [
    ("none", "Not found in PATH"), ("/none", "No such file"), ("/lib", "Is a directory"),
    ("/fifo", "Not a regular file"), ("/empty", "Not an ELF file"), ("/text", "Not an ELF file"),
    ("/short", "The file is cut short"), ("/host", "No such file"), ("/loop", "Too many levels"),
])
def test_bad_program_fails_and_spares_the_others(bootwarm, tmp_path, name, cause):
    put(tmp_path, {"lib/good": made_up_elf(), "empty": "", "text": "words", "loop": Path("loop"),
                   "short": made_up_elf()[:-1], "host": Path("/bin/sh")})
    os.mkfifo(tmp_path / "fifo")
    result = bootwarm("predict", "--root", tmp_path, name, "/lib/good", status=1)
    assert f"cannot predict {name}: {cause}" in result.stderr
    assert set(parse(result.stdout)) == {"/lib/good"}


def test_bad_libraries_cost_a_warning_each(bootwarm, tmp_path):
    put(tmp_path, {"tool": made_up_elf("short", "fifo", "none", "good"), "lib/good": made_up_elf(),
                   "lib/short": made_up_elf()[:100]})
    os.mkfifo(tmp_path / "lib/fifo")
    result = bootwarm("predict", "--root", tmp_path, "/tool")
    assert re.findall(r"warning: skipped (\S+), which /tool needs", result.stderr) == [
        "/lib/short", "fifo", "none"]
    assert set(parse(result.stdout)) == {"/tool", "/lib/good"}


def test_odd_names(bootwarm, tmp_path):
    folder = "a b\t\n\udcffé"
    put(tmp_path, {f"{folder}/tool": made_up_elf("lib\x1b[2J", "no\x1b[2J", runpath="$ORIGIN"),
                   f"{folder}/lib\x1b[2J": made_up_elf()})
    result = bootwarm("predict", "--root", tmp_path, f"{folder}/tool")
    assert set(parse(result.stdout)) == {r"/a b\t\n\xffé/tool", r"/a b\t\n\xffé/lib\x1b[2J"}
    assert r"skipped no\x1b[2J" in result.stderr


def test_output_spares_the_inputs(bootwarm, tmp_path):
    program = put(tmp_path, {"tool": made_up_elf()}) / "tool"
    assert "one of the inputs" in bootwarm("predict", program, "-o", program, status=1).stderr
    bootwarm("predict", "/none", "-o", program, status=1)
    assert program.read_bytes() == made_up_elf()
