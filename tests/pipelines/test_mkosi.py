"""The commands of examples/mkosi/README.md, from the recording to the release's very first boot."""

import collections
import json
import mmap
import re
import subprocess

import pytest

from probes import is_tracing, status
from vm.host import build_dir, copy_disk, run
from vm.measures import share_prefetched
from vm.mkosi_builder import EXAMPLE, UNREAD_BYTES, UNREAD_FILE, build_image, write_project
from vm.mkosi_device import DeviceBoot
from vm.packaged import build_package

BUILD_RECORDING, RECORD, BUILD_RELEASE = re.findall(
    r"^```sh.*?\n(.*?)^```", (EXAMPLE / "README.md").read_text(), re.MULTILINE | re.DOTALL)
VENDOR_LIST = "/usr/lib/bootwarm/boot.list"
WAIT_FOR_LOGIN = "until systemctl status getty@tty1 | grep -q -e -bash; do sleep 1; done"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """The example, with the profile of its recording image."""
    work = tmp_path_factory.mktemp("recording")
    write_project(work / "project", build_package(work / "build"))
    build_image(work / "project", work / "disk", BUILD_RECORDING)
    with DeviceBoot(work / "disk") as boot:
        boot.wait_ready().check(f"{RECORD}\ntimeout 300 sh -c '{WAIT_FOR_LOGIN}'")
        (work / "project/boot.profile").write_text(boot.check("cat /run/boot.profile"))
    return work / "project"


@pytest.fixture(scope="module")
def release(project, tmp_path_factory):
    """A disk that has never been booted. Boot only copies of it."""
    disk = tmp_path_factory.mktemp("release") / "disk"
    build_image(project, disk, BUILD_RELEASE)
    return disk


@pytest.fixture
def disk(release, tmp_path):
    copy_disk(release, tmp_path / "disk")
    return tmp_path / "disk"


@pytest.fixture(scope="module")
def cold(release, tmp_path_factory):
    disk = tmp_path_factory.mktemp("cold") / "disk"
    copy_disk(release, disk)
    with DeviceBoot(disk, "rd.bootwarm=0") as boot:
        return boot.wait_ready()


def assert_usr_is_verified(boot, disk):
    """By the hash in the UKI, so that a byte which changes on the disk cannot be read."""
    usr_hash = re.search(r"\busrhash=(\w+)", boot.check("cat /proc/cmdline"))[1]
    assert boot.check("findmnt --noheadings --output SOURCE /usr") == "/dev/mapper/usr\n"
    table = boot.check("dmsetup table usr").split()
    assert table[2] == "verity" and usr_hash in table
    assert boot.check("dmsetup status usr").split()[-1] == "V"

    with open(disk, "r+b") as file, mmap.mmap(file.fileno(), 0) as content:
        content[content.find(UNREAD_BYTES[:4096])] ^= 1
    assert "Input/output error" in boot.run(f"cat /{UNREAD_FILE}").stderr
    assert boot.check("dmsetup status usr").split()[-1] == "C"


def test_first_boot_is_prefetched_and_verified_and_writes_nothing(disk, cold):
    with DeviceBoot(disk) as first:
        first.wait_ready()
        failed_units = first.check("systemctl --failed --no-legend")
        report, tracing = status(first)["boot"], is_tracing(first)
        assert_usr_is_verified(first, disk)

    missed = collections.Counter()
    for read in first.observed("mounted"):
        missed[read.comm] += read.length
    share = share_prefetched(cold, first)
    print(f"{share:.1%}", cold.figures(), first.figures(), "by process:", missed.most_common(8))
    assert share >= 0.9
    assert first.figures().disk_seconds < 0.75 * cold.figures().disk_seconds
    assert not [request for request in first.requests if request.kind == "write"]
    assert (report["action"], report["list"]) == ("replay", VENDOR_LIST)
    assert not tracing and not failed_units


def test_the_list_is_found_in_the_disk(release):
    shown = json.loads(run(build_dir() / "bootwarm", "show", "--json", "--image", release).stdout)
    paths = {extent.get("path") for extent in shown["extents"]}
    assert {"/usr/sbin/nginx", "/etc/nginx/nginx.conf"} <= paths
    assert f"/{UNREAD_FILE}" not in paths
    run(build_dir() / "bootwarm", "verify", "--image", release)


@pytest.mark.parametrize("n_present, exit_status", [(10, 0), (8, 3), (None, 1)])
def test_a_profile_that_is_stale_or_absent_fails_the_build(tmp_path, n_present, exit_status):
    """mkosi stops when a script fails. This one mounts nothing, so it can run here."""
    root, paths = tmp_path / "root", [f"/etc/{name}" for name in "abcdefghij"]
    for folder in ("etc", "usr/lib/bootwarm"):
        (root / folder).mkdir(parents=True)
    if n_present:
        (tmp_path / "boot.profile").write_text("\n".join(paths))
        for path in paths[:n_present]:
            (root / path[1:]).write_text("content")
    done = subprocess.run(EXAMPLE / "mkosi.finalize", env={
        "BUILDROOT": root, "SRCDIR": tmp_path, "PATH": f"{build_dir()}:/usr/bin"})
    assert done.returncode == exit_status
    assert (root / VENDOR_LIST[1:]).exists() == (exit_status == 0)
