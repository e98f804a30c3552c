"""The disks that boots are measured on: each is an earlier one after a step in a system's life."""

import collections
import json
import random

from vm.aging import REINSTALL, package_lists
from vm.cycle import LIST, WAIT_FOR_REFRESH, wait_for_trace
from vm.host import build_dir, copy_disk, progress, run
from vm.recipes import DESKTOP

from .store import BenchError, write_json

REQUEST = "/var/lib/bootwarm/gather-next-boot"
UPDATED_SHARE = 1 / 3


def settle(boot):
    """Lets a prefetched boot end by itself, and waits for the refresh after it."""
    wait_for_trace(boot)
    boot.check(WAIT_FOR_REFRESH)


def ask_to_gather(boot, summary):
    summary["plan"] = json.loads(boot.check("bootwarm gather --json"))
    if not summary["plan"]["requested"]:
        raise BenchError(f"bootwarm did not ask for a gathering: {summary['plan']}")


def learn(runner, guest, summary):
    """The first prefetched boot, which corrects what the recording could not see."""
    with runner.boot(guest, model="hdd", stretch=runner.settings.stretch) as boot:
        summary.update(boot.figures()._asdict())
        settle(boot)
        ask_to_gather(boot, summary)
    guest.remove(REQUEST)


def gather(runner, guest, summary):
    guest.put(REQUEST, "")
    with runner.boot(guest, model="hdd", stretch=runner.settings.stretch, observe=False) as boot:
        settle(boot)
        status = json.loads(boot.check("bootwarm status --json"))
    summary.update(status["gathering"]["last"], held_ms=status["boot"]["held_ms"])
    if summary["state"] != "finished":
        raise BenchError(f"the gathering did not finish: {summary}")


def packages_to_update(listing):
    """Seeded. Returns those that hold a third of the listed data, and their exact share."""
    listed = collections.Counter()
    for extent in listing["extents"]:
        listed[extent.get("path")] += extent["length"] if extent["kind"] == "data" else 0
    lists, chosen, share = package_lists(DESKTOP), [], 0
    for path in random.Random(2).sample(lists, len(lists)):
        own = sum(listed[name] for name in path.read_text().splitlines()
                  if not name.startswith("/etc/")) / listed.total()
        if own and share < UPDATED_SHARE and share + own < UPDATED_SHARE + 0.01:
            chosen.append(path.stem)
            share += own
    return chosen, share


def update(runner, guest, summary):
    packages, summary["share"] = packages_to_update(runner.store.read("gathered", "list.json"))
    guest.put("/usr/local/bin/reinstall", REINSTALL, 0o755)
    with runner.boot(guest, model="instant", says_it_rotates=True, observe=False) as boot:
        boot.wait_ready().check(f"bootwarm done --wait; {WAIT_FOR_REFRESH}\n"
                                f"reinstall {' '.join(packages)}; bootwarm refresh --hook")
        ask_to_gather(boot, summary)


def gather_image(runner, guest, summary):
    """As a device maker would, with the recorded profile. The image has no list of its own."""
    profile, output = (guest.folder / name for name in ("profile", "list"))
    output.write_bytes(guest.get(LIST))
    run(build_dir() / "bootwarm", "export", output, "-o", profile)
    guest.remove(LIST)
    summary.update(json.loads(run(build_dir() / "bootwarm", "build", profile, "--image", guest.disk,
                                  "--gather", "--embed", "--json", "-o", output).stdout))


# For each stage, the one that it starts from and its step.
STAGES = {
    "learnt": ("recorded", learn),
    "gathered": ("learnt", gather),
    "updated": ("gathered", update),
    "regathered": ("updated", gather),
    "image": ("learnt", gather_image),
}


def reach(runner, stage):
    """Makes that stage's disk and list, and those before it, unless they are saved."""
    if runner.store.read(stage):
        return
    earlier, step = STAGES[stage]
    reach(runner, earlier)
    progress(f"Preparing the disk '{stage}'")
    with runner.clone(earlier) as guest, runner.saving(stage, "recorded") as (folder, summary):
        step(runner, guest, summary)
        copy_disk(guest.disk, folder / "disk")
        if guest.exists(LIST):
            (folder / "boot.list").write_bytes(guest.get(LIST))
            write_json(folder / "list.json", json.loads(
                run(build_dir() / "bootwarm", "show", "--json", folder / "boot.list").stdout))
