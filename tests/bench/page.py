"""Writing the report of a 50,000-file list, and opening it in Chromium. No guest is needed."""

import shutil
import tempfile
import time
from pathlib import Path

from vm.browser import chromium, open_report
from vm.host import build_dir, progress, run

from .runner import program_digest
from .store import BenchError
from .trees import FILE_COUNTS, write_ext4, write_tree

N_FILES = FILE_COUNTS["tenfold"]
REPEATS = 5
# One file in this many is an ELF file, so that the page has sections to show.
ELF_SHARE = 20


def write_list(work):
    """Leaves `image` and `list`. Every file has times, use, and reads that go past its use."""
    paths = list(write_tree(N_FILES, work))
    for path in paths[::ELF_SHARE]:
        shutil.copyfile(shutil.which("true"), work / f"tree{path}")
    write_ext4(N_FILES, work, work / "image")
    shutil.rmtree(work / "tree")
    lines = (work / "profile").read_text().splitlines()
    (work / "profile").write_text(
        "".join(f"{line}\tused\tread=0+16384\tread=16384+32768\n" for line in lines))
    run(build_dir() / "bootwarm", "build", work / "profile", "--image", work / "image",
        "-o", work / "list")


def time_writing(work):
    start = time.monotonic()
    run(build_dir() / "bootwarm", "report", work / "list", "--image", work / "image",
        "-o", work / "report.html")
    return {"seconds": time.monotonic() - start}


def time_opening(page, summary):
    """In a new browser each time, so that nothing is cached or compiled yet."""
    with chromium() as driver:
        seconds = open_report(driver, page)
        if not driver.find_element("id", "count").text.endswith(f"of {N_FILES:,} files"):
            raise BenchError(f"the report's table lacks some of its {N_FILES} files")
        summary["chromium"] = driver.capabilities["browserVersion"]
    return {"seconds": seconds}


def measure_page(store, discard_stale):
    conditions = {"program": program_digest()}
    store.settle_stale(["page"], conditions, discard_stale)
    if store.read("page"):
        return
    progress("Measuring the report of 50,000 files")
    with store.saving("page", conditions) as (_, summary), tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        write_list(work)
        # Keeps the image's writeback out of the timing.
        run("sync", work / "image")
        summary["writes"] = [time_writing(work) for _ in range(REPEATS)]
        summary.update(files=N_FILES, bytes=(work / "report.html").stat().st_size)
        summary["openings"] = [time_opening(work / "report.html", summary) for _ in range(REPEATS)]
