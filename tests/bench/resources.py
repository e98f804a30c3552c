"""The replayer's own memory and time, on the desktop's list and on one ten times its size."""

import collections
import json
import tempfile
from pathlib import Path, PurePosixPath

from vm.cycle import LIST
from vm.ext4 import quoted
from vm.host import progress, run
from vm.product import REPLAYER

from .runner import FILES, TIMEOUT_SECONDS, bootwarm
from .store import BenchError

COPIES = [f"/copy{number}" for number in range(1, 10)]
LISTS = {"desktop": LIST, "tenfold": "/opt/tenfold.list"}
MEMORY_MB = 8192  # so that the whole tenfold list fits in the cache, and in any budget
REPEATS = 3
WAIT_FOR_QUIET = """
systemctl is-system-running --wait
while pgrep -x bootwarm-replay; do sleep 1; done"""
# On flash bootwarm may choose to read less than it is given.
REPLAY = """
printf '%s\\n' 'list = {list}' 'wait = all' 'timeout = 600' 'disk = hdd' >/etc/bootwarm.conf
rm -rf /run/bootwarm
sync
echo 3 >/proc/sys/vm/drop_caches
/opt/watch-replayer /{replayer} /"""


def tenfold_profile(profile):
    lines = [line for line in profile.splitlines() if line.startswith("/")]
    return profile + "".join(f"{copy}{line}\n" for copy in COPIES for line in lines)


def write_stand_ins(listing, work):
    """Writes a file for each listed one, with data in the listed ranges and holes elsewhere.

    Returns {folder: [(name, file on the host)]}, for all of the list's folders.
    """
    ranges = collections.defaultdict(list)
    for extent in listing["extents"]:
        if extent["kind"] == "data":
            ranges[extent["path"]].append((extent["offset"], extent["length"]))
    paths = [PurePosixPath(file["path"]) for file in listing["files"]]
    folders = {parent: [] for path in paths for parent in path.parents}
    folders.update({path: [] for path, file in zip(paths, listing["files"])
                    if file["type"] == "directory"})
    for number, (path, file) in enumerate(zip(paths, listing["files"])):
        if path in folders:
            continue
        with open(work / str(number), "wb") as stand_in:
            for offset, length in ranges[file["path"]]:
                stand_in.seek(offset)
                stand_in.write(b"x" * length)
            stand_in.truncate(file["size"])
        folders[path.parent].append((path.name, work / str(number)))
    return folders


def add_tenfold_list(guest, runner, work):
    commands = []
    folders = write_stand_ins(runner.listing, work)
    for copy in COPIES:
        for folder in sorted(folders):
            target = PurePosixPath(f"{copy}{folder}")
            commands += [f"cd {quoted(target.parent)}", f"mkdir {quoted(target.name)}",
                         f"cd {quoted(target.name)}"]
            commands += [f"write {quoted(file)} {quoted(name)}" for name, file in folders[folder]]
    errors = run("debugfs", "-w", "-f", "-", guest.disk,
                 input="\n".join(commands).encode()).stderr.decode().partition("\n")[2]
    if errors:
        raise BenchError(f"debugfs could not make the copies: {errors[:2000]}")

    (work / "profile").write_text(tenfold_profile(bootwarm("export", runner.list).decode()))
    bootwarm("build", "--image", guest.disk, work / "profile", "-o", work / "list")
    guest.put(LISTS["tenfold"], work / "list", 0o600)
    return json.loads(bootwarm("show", "--json", work / "list"))


def replay(boot, path):
    seconds, peak_kib = boot.check(REPLAY.format(list=path, replayer=REPLAYER)).split()
    report = json.loads(boot.check("bootwarm status --json"))["boot"]
    if report.get("state") != "finished" or report.get("list") != path:
        raise BenchError(f"the replay of {path} did not finish: {report}")
    return {"seconds": float(seconds), "peak_kib": int(peak_kib),
            "bytes": report["data_bytes"] + report["metadata_bytes"]}


def measure_resources(runner):
    if runner.store.read("resources"):
        return
    progress("Measuring the replayer on the desktop's list, and on ten times as much")
    with runner.clone() as guest, runner.saving("resources") as (_, summary):
        with tempfile.TemporaryDirectory(prefix="bootwarm-bench-") as work:
            listings = {"desktop": runner.listing,
                        "tenfold": add_tenfold_list(guest, runner, Path(work))}
        for name, listing in listings.items():
            summary[name] = {"files": len(listing["files"]), "extents": len(listing["extents"]),
                             "runs": []}
        guest.put("/opt/watch-replayer", FILES / "watch-replayer", 0o755)
        with guest.boot(model="instant", options="systemd.unit=basic.target", observe=False,
                        memory_mb=MEMORY_MB, timeout=TIMEOUT_SECONDS) as boot:
            boot.run(WAIT_FOR_QUIET)
            for _ in range(min(REPEATS, runner.settings.rounds)):
                for name, path in LISTS.items():
                    summary[name]["runs"].append(replay(boot, path))
            boot.cut_power()
