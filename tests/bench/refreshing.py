"""`refresh` after an update that replaced a third of 5,000 files, and of ten times as many."""

import json
import shutil
import tempfile
import time
from pathlib import Path

from vm import Guest
from vm.ext4 import quoted
from vm.host import build_dir, progress, run

from .runner import OFF, TIMEOUT_SECONDS, bootwarm
from .store import BenchError
from .trees import FILE_COUNTS, write_ext4, write_tree

REPEATS = 5
LIVE_REFRESH = """
cp /opt/{name}.list /run/list; start=$(date +%s.%N)
bootwarm refresh --root /srv/{name} /run/list | grep -q ' {n_stale} stale entries updated'
echo $start $(date +%s.%N)"""


def write_updated_image(n_files, work):
    """Leaves `image`, and the `list` that fitted it before the update."""
    paths = list(write_tree(n_files, work))
    write_ext4(n_files, work, work / "image")
    shutil.rmtree(work / "tree")
    bootwarm("build", work / "profile", "--image", work / "image", "-o", work / "list")

    (work / "new").write_bytes(b"y" * 9000)
    commands = [f"cd {folder}\nrm {name}\nwrite {quoted(work / 'new')} {name}\n"
                for folder, _, name in (path.rpartition("/") for path in paths[::3])]
    run("debugfs", "-w", "-f", "-", work / "image", input="".join(commands).encode())


def refresh_image(work, n_files):
    shutil.copy(work / "list", work / "copy")
    start = time.monotonic()
    done = run("time", "--format=%M", build_dir() / "bootwarm", "refresh", "--json", "--image",
               work / "image", work / "copy")
    seconds, result = time.monotonic() - start, json.loads(done.stdout)
    if not result["rewritten"] or result["files"] != n_files or len(result["stale"]) < n_files / 3:
        raise BenchError(f"the refresh of {n_files} files did not update a third of them")
    return {"seconds": seconds, "peak_kib": int(done.stderr), "stale": len(result["stale"])}


def refresh_live(works, summary):
    """The same images, mounted in a guest. The first run warms the cache."""
    with Guest() as guest:
        for name, work in works.items():
            guest.put(f"/opt/{name}.list", work / "list")
        with guest.boot(model="instant", options=OFF, observe=False, timeout=TIMEOUT_SECONDS,
                        extra_disks=[work / "image" for work in works.values()]) as boot:
            boot.wait_ready()
            for name, device in zip(works, ("/dev/vda", "/dev/vdb")):
                boot.check(f"mkdir /srv/{name}; mount {device} /srv/{name}")
                script = LIVE_REFRESH.format(name=name, n_stale=summary[name]["runs"][0]["stale"])
                spans = [map(float, boot.check(script).split()) for _ in range(1 + REPEATS)]
                summary[name]["live_runs"] = [{"seconds": end - start} for start, end in spans[1:]]
            boot.cut_power()


def measure_refresh(runner):
    if runner.store.read("refresh"):
        return
    progress("Measuring refresh on 5,000 and 50,000 files")
    with runner.saving("refresh") as (_, summary), tempfile.TemporaryDirectory() as folder:
        works = {name: Path(folder, name) for name in FILE_COUNTS}
        for name, n_files in FILE_COUNTS.items():
            write_updated_image(n_files, works[name])
            refresh_image(works[name], n_files)
            summary[name] = {"files": n_files, "runs": []}
        # Keeps the images' writeback out of the timing.
        run("sync", *(work / "image" for work in works.values()))
        for _ in range(REPEATS):
            for name, n_files in FILE_COUNTS.items():
                summary[name]["runs"].append(refresh_image(works[name], n_files))
        refresh_live(works, summary)
