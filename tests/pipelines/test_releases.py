"""One recording of Debian 12, carried through real trees of three releases."""
import json
import subprocess
from dataclasses import replace

import pytest

from vm import DEBIAN_12_SERVER, SERVER, Guest, finish_recording
from vm.host import build_dir
from vm.rootfs import root_tree

# The third is the suite after Debian 13. It still changes, so no test names one of its versions.
RELEASES = (DEBIAN_12_SERVER, SERVER,
            replace(SERVER, name="testing-server", suite="forky", backports=False))
APPLICATION = "python3 -c 'import asyncio, json, sqlite3, ssl, xml.parsers.expat, zlib'"
# An update of the running guest, which renames a library, Python's folder and the kernel's.
LIVE_UPDATE = """
cd /usr/lib
mv x86_64-linux-gnu/libexpat.so.1.8.10 x86_64-linux-gnu/libexpat.so.1.9.0
ln -sf libexpat.so.1.9.0 x86_64-linux-gnu/libexpat.so.1
mv python3.11 python3.12
mv modules/6.1.* modules/6.2.0
"""


def bootwarm(*args, status=0):
    done = subprocess.run([build_dir() / "bootwarm", *args], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stdout


def read_paths(shown):
    return {extent["path"] for extent in json.loads(shown)["extents"] if extent["kind"] == "data"}


def assert_has_renames(paths):
    for part in ("/usr/lib/x86_64-linux-gnu/lib", "/usr/lib/python3.", "/usr/lib/modules/"):
        assert any(part in path for path in paths), part


@pytest.fixture(scope="module")
def device():
    """The recording, and what build and refresh list on the live root after an update."""
    with Guest(DEBIAN_12_SERVER) as guest, guest.boot(model="ssd", observe=False,
                                                      timeout=1800) as boot:
        boot.wait_ready().check(APPLICATION)
        finish_recording(boot)
        profile = boot.check("bootwarm export | tee /run/profile")
        boot.check(f"{LIVE_UPDATE}bootwarm build /run/profile -o /run/list; bootwarm refresh")
        return profile, *(read_paths(boot.check(f"bootwarm show --json {operand}"))
                          for operand in ("/run/list", ""))


@pytest.fixture
def recording(device, tmp_path):
    (tmp_path / "recording").write_text(device[0])
    return tmp_path / "recording"


def build(profile, release, output, *options, status=0):
    return json.loads(bootwarm("build", profile, "--root", root_tree(release), "-o", output,
                               "--json", *options, status=status))


def test_build_keeps_what_refresh_keeps_on_a_live_root(device):
    _, built, refreshed = device
    assert built == refreshed
    assert_has_renames({path for path in built if "3.12" in path or "6.2.0" in path
                        or "1.9.0" in path})


@pytest.mark.parametrize("kind", ["recorded", "typed"])
def test_build_keeps_what_refresh_keeps_through_three_releases(recording, tmp_path, kind):
    built, refreshed = tmp_path / "built", tmp_path / "refreshed"
    build(recording, RELEASES[0], refreshed)
    before = read_paths(bootwarm("show", "--json", refreshed))
    if kind == "typed":
        recording.write_text("".join(f"{path}\n" for path in sorted(before)))
        build(recording, RELEASES[0], refreshed)
    for release in RELEASES[1:]:
        bootwarm("refresh", refreshed, "--root", root_tree(release))
        report = build(recording, release, built)
        kept, wanted = (read_paths(bootwarm("show", "--json", path)) for path in (built, refreshed))
        print(f"{kind}, {release.suite}: build keeps {len(kept)} files and refresh {len(wanted)}; "
              f"fit {report['fit']:.3f}, {len(report['followed'])} paths followed")
        assert kept >= wanted
        assert_has_renames(kept - before)
        before = kept


def test_the_gate_on_the_fit_passes_and_fails(recording, tmp_path):
    output = tmp_path / "list"
    assert build(recording, RELEASES[1], output, "--min-fit", "99", status=3)["skipped"]
    assert not output.exists()
    assert build(recording, RELEASES[1], output, "--min-fit", "85")["written"]
    # A folder of the tree stands for a release that has lost nearly everything.
    bootwarm("build", recording, "--root", root_tree(RELEASES[1]) / "usr", "-o", output, status=3)


def test_the_gate_on_growth_passes_and_fails(recording, tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    build(recording, RELEASES[0], old)
    build(recording, RELEASES[1], new)
    report = json.loads(bootwarm("diff", old, new, "--json", "--max-growth", "1M", status=3))
    bootwarm("diff", old, new, "--max-growth", str(report["growth_bytes"]))
    print(f"The list has grown by {report['growth_bytes']} bytes")
    assert_has_renames([item["path"] for item in report["changed"] if item["old_path"]])
    assert not [item for item in report["added"] if ".so" in item["path"]]
