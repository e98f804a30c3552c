"""The cross-built replayers, in boots of Debian's arm kernels through dracut.

fincore, the disk's log and the bytes on the disk are the judges.
"""

import functools
import hashlib
from collections import Counter

import pytest

from vm import arm
from vm.arm import PAGE_BYTES
from vm.arm_disk import LISTED, PAGES_IN_4_GIB, WRITTEN, Root, page_contents, pages_of
from vm.host import SOURCE, run
from vm.launcher import DiskFaults, Hardware
from vm.measures import between_marks

NAMES = ("arm64", "arm")
REPLAY_ALL = "rd.bootwarm.wait=all rd.bootwarm.timeout=300"
LISTED_PAGES = pages_of(LISTED)
LIST_AND_FOLDERS = ("/usr", "/usr/lib", "/usr/lib/bootwarm", "/usr/lib/bootwarm/boot.list")


@pytest.fixture(scope="module")
def root_for(tmp_path_factory):
    run(SOURCE / "tests/install-packages", "cross", "arm-guest")
    return functools.cache(lambda name: Root(tmp_path_factory.mktemp(name), name))


def with_a_late_page(root):
    """The page is cached at the switch only if the replayer waits for it."""
    late = root.address(*max(LISTED_PAGES, key=lambda listed: listed[1]))
    return Hardware(root.disk, faults=DiskFaults(slow=((late, PAGE_BYTES),)))


# A 32-bit system on a 64-bit kernel is common on small boards.
@pytest.fixture(scope="module", params=[("arm64", "arm64"), ("arm", "arm"), ("arm64", "arm")],
                ids=["arm64", "arm", "arm-on-arm64"])
def replayed(request, root_for):
    name, replayer_name = request.param
    root = root_for(name)
    return root, arm.boot(name, with_a_late_page(root), REPLAY_ALL, replayer_name)


@pytest.fixture(scope="module")
def recorded_on(root_for):
    @functools.cache
    def record(name):
        root = root_for(name)
        return root, arm.boot(name, Hardware(root.disk), "rd.bootwarm.record")

    return record


def blocks_of(offset, length):
    return range(offset // PAGE_BYTES, -(-(offset + length) // PAGE_BYTES))


def blocks_read(boot, after, before):
    return [block for request in between_marks(boot.requests, after, before)
            if request.kind == "read" for block in blocks_of(request.offset, request.length)]


def cached_pages(boot):
    rows = (line.split() for line in boot.lines("cached"))
    return {path.removeprefix("/sysroot"): int(pages) for pages, path in rows}


def report(boot):
    return dict(line.split("=", 1) for line in boot.lines("report"))


def test_the_list_reaches_past_4_gib_in_a_file_and_on_the_disk(replayed):
    root, _ = replayed
    data = [extent for extent in root.extents if extent["kind"] == "data"]
    metadata = [extent for extent in root.extents if extent["kind"] == "metadata"]
    for places in ([extent["offset"] for extent in data],
                   [extent["physical"] for extent in data],
                   [extent["physical"] for extent in metadata]):
        assert min(places) < PAGES_IN_4_GIB * PAGE_BYTES < max(places)


def test_the_replay_reads_each_listed_page_once_and_no_other(replayed):
    root, boot = replayed
    assert sorted(root.pages_in(blocks_read(boot, "mounted", "switch"))) == sorted(LISTED_PAGES)


def test_the_disk_serves_the_listed_blocks_and_the_list_alone(replayed):
    root, boot = replayed
    listed = {block for extent in root.extents
              for block in blocks_of(extent["physical"], extent["length"])}
    # The mount has read a few of them.
    assert listed <= set(blocks_read(boot, None, "switch"))
    own = {block for path in LIST_AND_FOLDERS for block in root.blocks(path)}
    assert set(blocks_read(boot, "mounted", "switch")) <= listed | own


def test_the_pages_are_in_their_files_caches_at_the_switch(replayed):
    _, boot = replayed
    listed = Counter(path for path, _ in LISTED_PAGES)
    assert cached_pages(boot) == {path: listed[path] for path in WRITTEN}


def test_init_starts_and_uses_the_pages_with_no_read(replayed):
    _, boot = replayed
    contents = b"".join(page_contents(*listed) for listed in LISTED_PAGES)
    assert boot.lines("used") == [f"{hashlib.md5(contents).hexdigest()}  -"]
    assert blocks_read(boot, "switch", "ready") == []


def test_the_report_agrees_with_the_list(replayed):
    root, boot = replayed
    facts = report(boot)
    assert facts["state"] == "finished" and "reason" not in facts
    # A size, inode or time that stat had cut short would count as a change.
    assert facts["skipped_files"] == facts["changed_files"] == "0"
    for kind in ("data", "metadata"):
        assert int(facts[f"{kind}_bytes"]) == sum(
            extent["length"] for extent in root.extents if extent["kind"] == kind)
    # A clock that cannot be read stands still.
    assert facts["replay_ms"] != "0"


@pytest.mark.parametrize("name", NAMES)
def test_without_a_replay_init_reads_the_pages_itself(recorded_on, name):
    root, boot = recorded_on(name)
    assert cached_pages(boot) == dict.fromkeys(WRITTEN, 0)
    assert set(root.pages_in(blocks_read(boot, "switch", "ready"))) >= set(LISTED_PAGES)


@pytest.mark.parametrize("name", NAMES)
def test_a_recording_traces_the_files_that_init_reads(recorded_on, name):
    root, boot = recorded_on(name)
    traced = {int(inode, 16) for inode in boot.lines("traced")}
    assert report(boot)["action"] == "record"
    assert {path for path in WRITTEN if root.inode(path) in traced} == set(LISTED)


def test_the_probes_of_used_pages_work_on_arm64(recorded_on):
    """Debian's 32-bit kernel has no BTF, which they need."""
    root, boot = recorded_on("arm64")
    assert boot.lines("read at 4 GiB") == [hex(root.inode("/data/sparse"))]
