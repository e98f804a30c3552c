"""The benchmark's arithmetic, bookkeeping and pictures. No guest is booted."""

import random
import re
from xml.etree import ElementTree

import pytest

from bench import blocks, building, drawing, figures, misses, report, resources, schedule, targets
from bench.store import BenchError, Store, boot_name, write_json
from vm.host import run
from vm.measures import ObservedRead

BLOCK = blocks.BLOCK_BYTES


def read(comm, block, n_blocks=1, time=1.0):
    return ObservedRead(time, comm, block * BLOCK, n_blocks * BLOCK)


def save(store, name, **conditions):
    with store.saving(name, conditions):
        pass


def test_rounds_hold_the_same_boots_in_turning_order():
    rounds = [schedule.round_order(number, schedule.DISKS) for number in (1, 2, 3)]
    assert len({frozenset(order) for order in rounds}) == 1
    assert len({order[0] for order in rounds}) == 3
    assert len(rounds[0]) == 19
    assert [disk for disk, row in rounds[0] if row in ("recording", "instant")] == [
        "hdd", "instant"]


def test_chosen_rows_run_on_every_chosen_disk():
    assert schedule.round_order(1, ["ssd"], ["recording"]) == [("ssd", "recording")]
    assert schedule.round_order(2, schedule.DISKS, ["instant"]) == [("instant", "instant")]


def test_a_stopped_step_leaves_no_result(tmp_path):
    store = Store(tmp_path)
    with pytest.raises(KeyboardInterrupt), store.saving("boots/a", {}):
        raise KeyboardInterrupt
    save(store, "boots/b")
    assert store.boot_names() == ["boots/b"]


def test_stale_results_are_refused_until_discarded(tmp_path):
    store = Store(tmp_path)
    save(store, "boots/cold", stretch=5)
    save(store, "boots/warm", stretch=5, product="old")
    current = {"stretch": 5, "product": "new"}
    with pytest.raises(BenchError, match=r"(?s)changed: product\).*--discard-stale"):
        store.settle_stale(store.boot_names(), current, discard=False)
    assert len(store.boot_names()) == 2
    store.settle_stale(store.boot_names(), current, discard=True)
    assert store.boot_names() == ["boots/cold"]


def test_waste_counts_the_prefetchers_blocks_once():
    reads = [read("bootwarm-replay", 0, 10), read("bootwarm-replay", 8, 2), read("Xorg", 20, 5)]
    assert figures.waste(reads, used={0, 1, 2, 6}, data={6, 7, 8, 9, 20}) == {
        "prefetched_bytes": 10 * BLOCK, "unused_bytes": 6 * BLOCK,
        "unused_data_bytes": 3 * BLOCK, "unused_data_share": 0.75}


def test_a_share_is_void_when_too_much_was_read():
    cold = [{"bytes_read": 100, "others_bytes": 80}]
    assert figures.share_prefetched({"bytes_read": 125, "others_bytes": 20}, cold) == 0.75
    assert figures.share_prefetched({"bytes_read": 126, "others_bytes": 20}, cold) is None


def test_vmtouch_gets_the_files_with_data_in_order_of_use():
    uses = [("/untimed", None), ("/late", 9), ("/early", 20), ("/early", 0)]
    listing = {"extents": [{"kind": "metadata", "serves": "/late", "first_use_ms": 0},
                           *({"kind": "data", "path": path, "first_use_ms": time}
                             for path, time in uses)]}
    assert blocks.files_by_first_use(listing) == ["/early", "/late", "/untimed"]


@pytest.mark.parametrize("times, met, too_wide", [
    ((100, 101, 102), True, False), ((90, 110, 130), True, True), ((150, 151, 152), False, False),
    ((100,), True, None), ((), None, None)])
def test_verdicts(times, met, too_wide):
    verdict = targets.judge("", "at most", 1.15, targets.ratio, dict(enumerate(times)),
                            dict.fromkeys(range(3), 100))
    assert (verdict["met"], verdict["spread_exceeds_margin"]) == (met, too_wide)


def test_no_gap_gives_no_figure():
    verdict = targets.judge("", "at least", 0.7, targets.gap_removed, {1: 80}, {1: 90}, {1: 95})
    assert verdict["figure"] is None


def test_report_from_saved_boots(tmp_path, capsys):
    store = Store(tmp_path)
    with store.saving("recorded", {"product": "a"}) as (_, summary):
        summary.update(recorder_kib=4096, buffers_kib=12288)
    for disk, row, seconds in (("emmc", "cold", 200), ("emmc", "bootwarm", 120),
                               ("instant", "instant", 100)):
        for number in (1, 2, 3):
            with store.saving(boot_name(disk, row, number), {}) as (folder, summary):
                write_json(folder / "reads.json", [read("Xorg", 1)])
                summary.update(
                    disk=disk, row=row, round=number, product="a", boot_seconds=seconds + number,
                    disk_seconds=1, seeks=0, bytes_read=50, observed_bytes=50,
                    others_bytes=5 if row == "bootwarm" else 50, marks={"switch": 9, "ready": 99})
    report.report(store)
    printed = capsys.readouterr().out
    assert re.search(r"emmc +bootwarm +3 +122.0 \(121.0-123.0\) .* 90.0 ", printed)
    assert {verdict["figure"] for verdict in store.read(".", "results.json")["targets"]} == {
        None, 0.8, 1, 16}
    assert len(list(tmp_path.glob("pictures/*.svg"))) == 9


def test_builds_are_reported_with_no_boot_saved(tmp_path, capsys):
    def runs(seconds, peak_kib=1024):
        return [{"seconds": seconds, "peak_kib": peak_kib}] * 3

    store = Store(tmp_path)
    with store.saving("build", {}) as (_, summary):
        summary.update(images={"erofs": {"usual": {"files": 5000, "runs": runs(0.25)},
                                         "tenfold": {"files": 50000, "runs": runs(3.25, 8192)}}},
                       damaged={"cut": runs(0.1), "deep": runs(1.5)}, oversized={"long": runs(1.5)})
    report.report(store)
    assert re.search(r"erofs, 50000 files +3.250 +8.0", capsys.readouterr().out)
    assert [(verdict["figure"], verdict["met"])
            for verdict in store.read(".", "results.json")["targets"]] == [
        (0.25, True), (13, False), (8, True), (1.5, False), (1.5, True)]


def test_only_whole_lists_and_true_refusals_are_timed(tmp_path):
    last_path = building.write_images(200, tmp_path)
    for kind in building.FORMATS:
        assert building.build_list(tmp_path, kind, 200)["peak_kib"] > 0
    assert len(building.time_refusals(building.damaged_images(tmp_path, last_path))) == 6
    with pytest.raises(BenchError, match="lacks some of its 201 files"):
        building.build_list(tmp_path, "ext4", 201)
    with pytest.raises(BenchError, match="was not refused"):
        building.refuse("", tmp_path / "profile", "--image", tmp_path / "ext4")


def test_a_crowded_picture_stays_small_and_well_formed():
    dice = random.Random(1)
    reads = [read(dice.choice(["Xorg", "bootwarm-replay"]),
                  dice.choice([0, 2**20, 2**23]) + dice.randrange(2**16), 1, dice.uniform(0, 200))
             for _ in range(30000)]
    picture = drawing.draw("a <b> & c", reads, {"switch": 20, "ready": 200}, 200)
    assert len(picture) < 60000
    assert ElementTree.fromstring(picture)[0].text == "a <b> & c"


def test_the_offset_axis_gives_no_height_to_gaps():
    axis = drawing.OffsetAxis([0, 100 << 20, 30 << 30, (30 << 30) + (100 << 20)])
    assert axis.y(0) == drawing.BOTTOM
    assert axis.y(100 << 20) == axis.y(30 << 30) == (drawing.TOP + drawing.BOTTOM) // 2


def test_the_tenfold_profile_keeps_its_ranges():
    lines = resources.tenfold_profile("# head\n/a\t0+4096\n").splitlines()
    assert len(set(lines)) == 11
    assert lines[-1] == "/copy9/a\t0+4096"


def test_blocks_are_named_from_an_image(tmp_path):
    (tmp_path / "root/folder").mkdir(parents=True)
    (tmp_path / "root/folder/file").write_bytes(b"x" * BLOCK)
    image = tmp_path / "image"
    run("mke2fs", "-t", "ext4", "-b", BLOCK, "-d", tmp_path / "root", image, "16M")
    data, folder, journal = (int(misses.debugfs(image, [f"bmap {name} 0"]).split()[-1])
                             for name in ("/folder/file", "/folder", "<8>"))
    table = int(re.search(r"at block (\d+)", misses.debugfs(image, ["imap /folder"]))[1])
    names = misses.name_blocks(image, {data, folder, journal, table, 4095})
    assert names[data] == ("file data", "/folder/file")
    assert names[folder] == ("directory", "/folder")
    assert [names[block][0] for block in (journal, table, 4095)] == [
        "journal", "inode table", misses.NO_OWNER]


def test_misses_are_grouped_with_the_longest_wait_first():
    names = {1: ("file data", "/a"), 2: ("file data", "/a"), 3: ("directory", "/d")}
    groups = misses.group_misses([read("sh", 1), read("sh", 2), read("ls", 3)], names, {3},
                                 {1: 1, 2: 1, 3: 5})
    assert [(key, totals["reads"]) for key, totals, _ in groups] == [
        (("directory", "listed but late"), 1), (("file data", "not listed"), 2)]
