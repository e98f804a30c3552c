"""The whole program and every unit test, built against two releases of musl."""

import re
import shutil
import subprocess

import pytest

from vm import SERVER, Guest, musl, run_cycle, share_prefetched
from vm.host import SOURCE, GuestError, build_dir, run
from vm.product import REPLAYER

UNIT_TESTS = sorted(f"{path.parent.name}/{path.stem}"
                    for path in SOURCE.glob("tests/unit/*/test_*.c"))
# musl has these, but not with glibc's meaning. base/libc.h must have replaced every call.
MISLEADING = {"basename", "execvp", "getopt_long", "sched_getscheduler"}


@pytest.fixture(scope="module", params=musl.SUITES)
def built(request):
    folder = musl.build_folder(request.param)
    done = musl.make(request.param, "all", *(folder / "unit" / name for name in UNIT_TESTS))
    assert done.stderr == b""
    return folder


def test_the_programs_load_that_release_of_musl_and_nothing_else(built):
    for program in ("bootwarm", "full/bootwarm", f"unit/{UNIT_TESTS[0]}"):
        headers = run("readelf", "--dynamic", "--program-headers", built / program).stdout.decode()
        assert re.findall(r"NEEDED.*\[(.*)\]", headers) == ["libc.so"]
        loader = re.search(r"interpreter: (.*)\]", headers)[1]
        version = subprocess.run([loader], capture_output=True, text=True).stderr
        assert f"Version {built.name.removeprefix('musl-')}\n" in version


def test_no_file_calls_a_function_that_means_something_else(built):
    objects = set(built.glob("obj/**/*.o")) - {built / "obj/base/libc.o"}
    used = run("nm", "--undefined-only", "--just-symbols", *objects).stdout.decode().split()
    assert {f"libc_{name}" for name in MISLEADING} <= set(used)
    assert MISLEADING & set(used) == set()


@pytest.mark.parametrize("name", UNIT_TESTS)
def test_unit(built, name):
    done = run(built / "unit" / name, cwd=SOURCE)
    assert b"[  PASSED  ]" in done.stdout + done.stderr
    assert b"SKIPPED" not in done.stdout + done.stderr


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    """Many files are first used in the same millisecond, since musl's qsort() is not stable."""
    folder = tmp_path_factory.mktemp("tree")
    paths = [f"usr/lib/folder{number % 7}/lib{number}.so.1" for number in range(200)]
    for number, path in enumerate(paths):
        (folder / "root" / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / "root" / path).write_bytes(path.encode() * 200 * (1 + number % 5))
    (folder / "profile").write_text("".join(f"/{path}\n" for path in reversed(paths)))
    run("mke2fs", "-q", "-t", "ext4", "-b", 4096, "-d", folder / "root", folder / "ext4", "32M")
    run("mkfs.erofs", folder / "erofs", folder / "root")
    return folder


@pytest.mark.parametrize("image, options", [("ext4", ["--embed", "--gather"]), ("erofs", [])])
def test_an_image_gets_the_same_list_as_with_glibc(built, tree, tmp_path, image, options):
    def results(folder):
        def bootwarm(*arguments):
            return run(folder / "bootwarm", *arguments, cwd=tmp_path).stdout

        run("cp", tree / image, tmp_path / "image")
        bootwarm("build", tree / "profile", "--image", "image", "-o", "list", *options)
        bootwarm("verify", "list", "--image", "image")
        return [(tmp_path / "list").read_bytes(), bootwarm("show", "list"),
                bootwarm("export", "list"), bootwarm("simulate", "--json", "list")]

    with_musl = results(built)
    assert with_musl[2].count(b".so.1") == 200
    assert with_musl == results(build_dir())


@pytest.mark.parametrize("words", [
    ["--no-such"], ["show", "-Z"], ["show", "--json=1"], ["build", "-o"], ["build", "--output"],
    ["show", "--", "--json"], ["show", "-", "--no-such"], ["run", "sh", "-c", "exit 7"],
], ids=" ".join)
def test_options_are_parsed_as_with_glibc(built, words):
    with_musl, with_glibc = (subprocess.run([folder / "bootwarm", *words], capture_output=True)
                             for folder in (built, build_dir()))
    assert with_musl.returncode == with_glibc.returncode != 0
    assert with_musl.stderr == with_glibc.stderr


def test_squashfs_needs_its_library_only_when_it_is_read(built, tree, tmp_path):
    run("mksquashfs", tree / "root", tmp_path / "image", "-quiet")
    has_headers = built == musl.build_folder(musl.VERSION_WITH_SQUASHFS)
    cause = "needs libsquashfs" if has_headers else "built without libsquashfs"
    with pytest.raises(GuestError, match=f"{cause}.*source tree"):
        run(built / "bootwarm", "build", tree / "profile", "--image", tmp_path / "image",
            "-o", tmp_path / "list")


def test_a_static_build_records_a_boot_and_prefetches_the_next(tmp_path):
    version = min(musl.SUITES)
    musl.make(version, "all")
    for part in ("settings", "obj", "cc"):
        shutil.copytree(musl.build_folder(version) / part, tmp_path / part)
    musl.make(version, "all", "LDFLAGS=-static", folder=tmp_path)
    with Guest(SERVER) as guest:
        guest.put("/usr/bin/bootwarm", tmp_path / "bootwarm", 0o755)
        guest.put("/usr/lib/bootwarm/bootwarm", tmp_path / "full/bootwarm", 0o755)
        cycle = run_cycle(guest, initramfs_files={REPLAYER: tmp_path / "bootwarm-replay"},
                          timeout=1800)
        share = share_prefetched(cycle.cold, cycle.prefetched)
    print(f"{share:.1%} prefetched")
    assert share >= 0.9
