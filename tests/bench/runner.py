"""The boots: the one that makes the list, the measured ones, and the one that shows real use."""

import hashlib
import json
from pathlib import Path

from vm import Guest
from vm.cycle import LIST, PAUSE_KHUGEPAGED, finish_refresh, target_seconds, wait_for_recording
from vm.host import build_dir, copy_disk, progress, run, tree_contents
from vm.images import disk_image
from vm.launcher import KERNEL_OPTIONS
from vm.measures import total_bytes
from vm.product import REPLAYER, staged_product
from vm.recipes import DESKTOP
from vm.rootfs import root_tree

from .blocks import PEER_COMM, blocks_read, files_by_first_use, is_prefetch, sorted_ranges
from .schedule import COUNTED, GATHERED_ROWS, REPLAYING_ROWS
from .stages import STAGES, reach
from .starts import prepare_starts, start
from .store import BenchError, boot_name, write_json

FILES = Path(__file__).resolve().parent / "files"
OFF = "rd.bootwarm=0"
TIMEOUT_SECONDS = 3600
# On an emulated CPU and a stretched disk, a cold boot can outlast the default deadline.
RECORDING_OPTIONS = "rd.bootwarm.deadline=1200"
COUNTING_MACHINE = {"model": "instant", "cpus": 1, "counted": True}

# Their cold starts are timed after these boots. clang shares its largest library with the boot.
STARTED_PROGRAMS = ("gdb", "clang")
STARTING_BOOTS = (("hdd", "bootwarm"), ("hdd", "gathered"))

DEPENDS_ON = {
    "recorded": ("guest", "product", "record_options"),
    "usage": ("guest",),
    "resources": ("guest", "product", "list"),
    "refresh": ("product",),
    "instant": ("guest",),
    "cold": ("guest", "stretch"),
    "vmtouch": ("guest", "stretch", "vmtouch_files", "vmtouch_form"),
    "sweep": ("guest", "stretch", "list"),
    "recording": ("guest", "stretch", "product", "options"),
    **dict.fromkeys(REPLAYING_ROWS + GATHERED_ROWS,
                    ("guest", "stretch", "product", "options", "list")),
}
NO_READ_AHEAD = {
    "/etc/udev/rules.d/10-no-read-ahead.rules": 'KERNEL=="sda", ATTR{queue/read_ahead_kb}="0"\n',
}
READ_AHEAD_SETTINGS = "/sys/block/sda/queue/read_ahead_kb /sys/fs/ext4/sda2/inode_readahead_blks"


def digest(value):
    return hashlib.sha256(repr(value).encode()).hexdigest()[:12]


def product_digest(recipe=DESKTOP):
    stage = staged_product(recipe)
    return digest([tree_contents(stage / part) for part in ("etc", "usr/bin", "usr/lib")])


def program_digest():
    return digest([(build_dir() / name).read_bytes() for name in ("bootwarm", "full/bootwarm")])


def bootwarm(*arguments):
    return run(build_dir() / "bootwarm", *arguments).stdout


def calibrate(kernel, stretch):
    """Boots instant and cold hdd, and returns both times."""
    seconds = []
    for model in ("instant", "hdd"):
        progress(f"Booting cold from {model}")
        with Guest(DESKTOP) as guest, guest.boot(kernel, model=model, stretch=stretch, options=OFF,
                                                 timeout=TIMEOUT_SECONDS) as boot:
            seconds.append(boot.figures().boot_seconds)
            boot.cut_power()
    return seconds


class Runner:
    def __init__(self, store, settings):
        """Records the list if there is none yet, and makes sure that saved results still count."""
        self.store, self.settings = store, settings
        self.current = {
            "guest": digest([disk_image(DESKTOP).parent.name, KERNEL_OPTIONS, DESKTOP,
                             settings.kernel]),
            "product": product_digest(), "stretch": settings.stretch, "options": settings.options,
            "record_options": settings.record_options, "vmtouch_form": settings.vmtouch,
        }
        of_recording = dict(self.current)
        if settings.keep_list:
            del of_recording["product"]
        self._settle_stale(["recorded", *STAGES], of_recording)
        if not store.read("recorded"):
            self._record()
        reach(self, "learnt")

        self.list = settings.list or store.folder / "learnt/boot.list"
        self.listing = json.loads(bootwarm("show", "--json", self.list))
        self.current["list"] = digest(self.list.read_bytes())
        self.current["vmtouch_files"] = digest(files_by_first_use(self.listing))
        self._settle_stale([], self.current)
        write_json(store.folder / "list.json", self.listing)

    def _settle_stale(self, names, current):
        self.store.settle_stale([*names, "usage", "resources", "refresh", *self.store.boot_names()],
                                current, self.settings.discard_stale)

    def saving(self, name, kind=None):
        return self.store.saving(name, {key: self.current[key] for key in DEPENDS_ON[kind or name]})

    def boot(self, guest, **settings):
        return guest.boot(self.settings.kernel, timeout=TIMEOUT_SECONDS, **settings)

    def _record(self):
        progress("Recording the list, on hdd")
        with Guest(DESKTOP) as guest, self.saving("recorded") as (folder, summary):
            guest.symlink(f"/usr/bin/{PEER_COMM}", "vmtouch")
            with self.boot(guest, model="hdd", stretch=self.settings.stretch,
                           options=f"{RECORDING_OPTIONS} {self.settings.record_options}") as boot:
                summary.update(save_boot(boot, folder))
                sizes = boot.check((FILES / "watch-recorder").read_text()).split()
                summary["buffers_kib"], summary["recorder_kib"] = map(int, sizes)
                wait_for_recording(boot)
                summary["target_seconds"] = target_seconds(boot)
                summary["status"] = json.loads(boot.check("bootwarm status --json"))
            (folder / "boot.list").write_bytes(guest.get(LIST))
            copy_disk(guest.disk, folder / "disk")

    def clone(self, stage="learnt"):
        """A guest with that stage's disk, this build and the chosen list."""
        guest = Guest(DESKTOP, disk=self.store.folder / stage / "disk")
        if self.store.read(stage)["conditions"]["product"] != self.current["product"]:
            guest.install_product()
        if self.settings.list and stage == "learnt":
            guest.put(LIST, self.list, 0o600)
        return guest

    def _sweep_files(self, folder):
        run("cc", "-D_GNU_SOURCE", "-O2", "-static", "-o", folder / "sweep",
            FILES.with_name("sweep.c"))
        return {REPLAYER: folder / "sweep", "/sweep-ranges": sorted_ranges(self.listing)}

    def _vmtouch_files(self):
        names = "".join(f"{path}\0" for path in files_by_first_use(self.listing))
        files = {REPLAYER: FILES / "start-vmtouch", "/vmtouch-files": names,
                 "/usr/sbin/chroot": root_tree(DESKTOP) / "usr/sbin/chroot"}
        if self.settings.vmtouch == "blocking":
            files["/vmtouch-blocking"] = ""
        return files

    def _kernel_options(self, row):
        own = {"bootwarm": "", "device": "rd.bootwarm.mode=device", "recording": RECORDING_OPTIONS,
               "unwatched": "rd.bootwarm.watch=0", **dict.fromkeys(GATHERED_ROWS, "")}
        return f"{own[row]} {self.settings.options}" if row in own else OFF

    def measure(self, disk, row, number):
        name = boot_name(disk, row, number)
        if self.store.read(name):
            return
        stage = row if row in GATHERED_ROWS else "learnt"
        reach(self, stage)
        with self.clone(stage) as guest, self.saving(name, row) as (folder, summary):
            if row == "recording":
                guest.remove(LIST)
            if (disk, row) in STARTING_BOOTS:
                prepare_starts(guest)
            machine = COUNTING_MACHINE if disk == COUNTED else {"model": disk}
            files = (self._vmtouch_files() if row == "vmtouch" else
                     self._sweep_files(guest.folder) if row == "sweep" else None)
            with self.boot(guest, **machine, stretch=self.settings.stretch,
                           options=self._kernel_options(row), initramfs_files=files) as boot:
                summary.update(disk=disk, row=row, round=number, product=self.current["product"],
                               **save_boot(boot, folder))
                check_row(boot, row, folder)
                if (disk, row) in STARTING_BOOTS:
                    summary.update(time_starts(boot))
                boot.cut_power()
        progress(f"Round {number}, {disk}, {row}: {summary['boot_seconds']:.1f} s to the desktop, "
                 f"{summary['disk_seconds']:.1f} s of disk time")

    def measure_usage(self):
        """With no read-ahead, the disk's log holds only the blocks that the boot needs."""
        if self.store.read("usage"):
            return
        progress("Booting with no read-ahead, to see which blocks are really used")
        with self.clone() as guest, self.saving("usage") as (folder, summary):
            with self.boot(guest, model="instant", initramfs_files=NO_READ_AHEAD, observe=False,
                           options=f"{OFF} rootflags=inode_readahead_blks=0") as boot:
                summary.update(boot.figures()._asdict())
                if boot.check(f"cat {READ_AHEAD_SETTINGS}").split() != ["0", "0"]:
                    raise BenchError("read-ahead was on in the boot that should have had none")
                boot.cut_power()
            write_json(folder / "blocks.json",
                       sorted(blocks_read(boot.reads_between(None, "ready"))))


def save_boot(boot, folder):
    """Writes a running boot's logs, and returns its figures."""
    figures = boot.figures()
    reads, marks = boot.observed(), boot.marks
    after_mount = boot.observed("mounted")
    write_json(folder / "reads.json", reads)
    write_json(folder / "disk-log.json", boot.requests)
    (folder / "console.log").write_text(boot.console)
    (folder / "status.json").write_text(boot.check("bootwarm status --json"))
    return {
        **figures._asdict(),
        "marks": {name: figures.boot_seconds - (marks["ready"] - at) for name, at in marks.items()},
        "reads_before_mount": len(reads) - len(after_mount),
        "observed_bytes": total_bytes(reads),
        "others_bytes": total_bytes(read for read in after_mount if not is_prefetch(read)),
    }


def time_starts(boot):
    finish_refresh(boot).check(PAUSE_KHUGEPAGED)
    return {f"{name}_{key}": value for name in STARTED_PROGRAMS
            for key, value in start(boot, name, "cold").items()}


def check_row(boot, row, folder):
    """A boot that did not do what its row says must not be counted in that row."""
    if row == "vmtouch":
        alive = boot.run(f"pgrep -x {PEER_COMM}").status == 0
        log = boot.check("cat /run/vmtouch/log")
        (folder / "vmtouch.log").write_text(log)
        if not alive and "Elapsed" not in log:
            raise BenchError(f"vmtouch ended before it had finished:\n{log}")
    elif row == "sweep":
        boot.check("test -d /run/sweep")
    elif row in ("recording", *REPLAYING_ROWS, *GATHERED_ROWS):
        report = json.loads((folder / "status.json").read_text())["boot"] or {}
        if ((report.get("action") == "record") != (row == "recording")
                or bool(report.get("unwatched")) != (row == "unwatched")):
            raise BenchError(f"in the {row} row, bootwarm reports {report}")
