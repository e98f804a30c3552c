"""Cold starts of large programs on a running desktop, with and without `run`."""

from vm import Guest
from vm.host import progress
from vm.images import disk_image
from vm.recipes import DESKTOP

from .runner import OFF, TIMEOUT_SECONDS, digest, product_digest
from .starts import PROGRAMS, prepare_starts, start

# The state of the cache, and what stands before the command.
PROGRAM_ROWS = {
    "cold": ("cold", ""),
    "recorded": ("cold", "bootwarm run --name {name} --"),
    "predicted": ("cold", "bootwarm run --name none --"),
    "warm": ("warm", ""),
}
# A program is left open this long before it is recorded or measured, to finish its first run.
FIRST_RUN_SECONDS = 30


def record(boot, name):
    """On a warm cache, as a user would who has just been running the program."""
    start(boot, name, "warm", open_seconds=FIRST_RUN_SECONDS)
    start(boot, name, "warm", f"bootwarm record --user user --name {name} --", user="root")
    boot.check(f"test -s /home/user/.local/state/bootwarm/{name}.list")


def measure_program(boot, name, n_rounds):
    record(boot, name)
    rows, order = {row: [] for row in PROGRAM_ROWS}, [row for row in PROGRAM_ROWS if row != "warm"]
    for number in range(n_rounds):
        turn = number % len(order)
        for row in (*order[turn:], *order[:turn], "warm"):
            cache, prefix = PROGRAM_ROWS[row]
            rows[row].append(start(boot, name, cache, prefix.format(name=name)))
            progress(f"Round {number + 1}, {name}, {row}: {rows[row][-1]['seconds']:.2f} s")
    return rows


def measure_programs(store, settings):
    conditions = {"guest": digest(disk_image(DESKTOP).parent.name), "product": product_digest(),
                  "stretch": settings.stretch}
    store.settle_stale(["programs"], conditions, settings.discard_stale)
    if store.read("programs"):
        return
    with Guest(DESKTOP) as guest, store.saving("programs", conditions) as (_, summary):
        prepare_starts(guest)
        with guest.boot(model="hdd", stretch=settings.stretch, options=OFF, observe=False,
                        timeout=TIMEOUT_SECONDS * settings.rounds) as boot:
            boot.wait_ready()
            summary["programs"] = {name: measure_program(boot, name, settings.rounds)
                                   for name in PROGRAMS}
            boot.cut_power()
