"""`make` and `make install` with a cross toolchain, as Yocto and Buildroot call them."""

import json
import re
from pathlib import Path

import pytest

from vm import arm, cross
from vm.arm_disk import Root
from vm.cross import make_in
from vm.host import SOURCE, GuestError, build_dir, run

MACHINES = {"arm64": "AArch64", "i386": "Intel 80386"}
PROGRAMS = ("usr/bin/bootwarm", "usr/lib/bootwarm/bootwarm", "usr/lib/bootwarm/bootwarm-replay")


def readelf(option, program):
    return run("readelf", "--wide", option, program).stdout.decode()


def machine_of(program):
    return re.search(r"Machine: +(.*)", readelf("--file-header", program))[1]


@pytest.mark.parametrize("name", cross.TARGETS)
def test_every_program_is_for_the_target_and_names_no_path_of_this_machine(name):
    stage = cross.installed(name)
    files = {str(path.relative_to(stage)): path.read_bytes()
             for path in stage.rglob("*") if path.is_file()}
    assert {path for path in files if files[path].startswith(b"\x7fELF")} == set(PROGRAMS)
    assert {machine_of(stage / program) for program in PROGRAMS} == {MACHINES[name]}
    for folder in (SOURCE, stage, cross.sysroot(name)):
        assert [path for path in files if bytes(folder) in files[path]] == []
    assert not (stage / "etc/apt").exists()


def test_the_flags_of_the_build_system_are_used():
    small, full, replayer = (cross.installed("arm64") / program for program in PROGRAMS)
    for program in (small, full, replayer):
        symbols = readelf("--symbols", program)
        assert "__stack_chk_fail" in symbols and "__snprintf_chk" in symbols
    assert all("NOW" in readelf("--dynamic", program) for program in (small, full))
    assert "INTERP" not in readelf("--program-headers", replayer)


def test_a_plain_install_keeps_the_cross_build_and_needs_no_scdoc(tmp_path):
    built = cross.installed("arm64")
    tools = tmp_path / "tools"
    tools.mkdir()
    for program in Path("/usr/bin").iterdir():
        if program.name != "scdoc":
            (tools / program.name).symlink_to(program)
    stage = tmp_path / "stage"
    make_in(cross.build_folder("arm64"), "install", "PREFIX=/usr", f"DESTDIR={stage}",
            env={"PATH": str(tools)})
    for program in PROGRAMS:
        assert (stage / program).read_bytes() == (built / program).read_bytes()
    assert not (stage / "usr/share/man").exists()


def test_a_new_compiler_leaves_nothing_of_the_old_one(tmp_path):
    goals = [tmp_path / "obj/base/range.o", tmp_path / "bootwarm-replay"]
    make_in(tmp_path, *goals)
    assert MACHINES["arm64"] not in map(machine_of, goals)
    make_in(tmp_path, *goals, *cross.settings("arm64"))
    assert set(map(machine_of, goals)) == {MACHINES["arm64"]}


@pytest.mark.parametrize("libc, variable", [("klibc", "KLCC"), ("musl", "MUSL_CC")])
def test_this_machines_wrapper_is_refused_for_another_system(tmp_path, libc, variable):
    with pytest.raises(GuestError, match=f"CC builds for another system.*give {variable}"):
        make_in(tmp_path, tmp_path / "bootwarm-replay", f"REPLAYER_LIBC={libc}",
                *cross.settings("arm64"))


def test_the_32_bit_program_maps_an_image_past_4_gib_as_this_machines_does(tmp_path):
    root = Root(tmp_path, "i386")
    libraries = cross.library_folder("i386")
    program = [libraries / "ld-linux.so.2", "--library-path", libraries,
               cross.installed("i386") / PROGRAMS[1]]
    run(*program, "build", tmp_path / "profile", "--image", root.disk, "-o", tmp_path / "list-32")
    shown = run(*program, "show", "--json", tmp_path / "list-32").stdout
    assert json.loads(shown)["extents"] == root.extents
    assert max(extent["physical"] for extent in root.extents) > 2**32


def test_a_plain_install_keeps_the_klibc_replayer_of_another_architecture(tmp_path):
    built = arm.replayer("arm64").read_bytes()
    make_in(build_dir() / "arm64", "install-replayer", "PREFIX=/usr", f"DESTDIR={tmp_path}")
    assert (tmp_path / PROGRAMS[2]).read_bytes() == built
    assert machine_of(tmp_path / PROGRAMS[2]) == MACHINES["arm64"]
