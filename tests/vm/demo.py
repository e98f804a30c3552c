"""Boots a Debian guest cold, recording and prefetched, and prints what changed."""

import argparse
import math
import sys

from .cycle import run_cycle
from .guest import Guest
from .host import GuestError, progress, uses_kvm
from .measures import share_prefetched
from .recipes import BACKPORTS, SERVER, STOCK
from .rootfs import kernel_release

# An emulated CPU is many times slower than a real one, and would hide a disk at its true speed.
EMULATED_STRETCH = 3

STEPS = {
    "cold": "Boot 1 of 3: cold, with bootwarm switched off",
    "recording": "Boot 2 of 3: bootwarm records what the boot reads",
    "prefetched": "Boot 3 of 3: bootwarm prefetches it",
}
ROWS = (
    ("Disk time", "disk_seconds", lambda seconds: f"{seconds:.1f} s"),
    ("Seeks", "seeks", lambda count: f"{count:,}"),
    ("Bytes read", "bytes_read", lambda size: f"{size / 1e6:.1f} MB"),
    ("Boot time", "boot_seconds", lambda seconds: f"{seconds:.1f} s"),
)
LINE = "{:<12}{:>12}{:>12}{:>8}"


def table(cold, prefetched):
    lines = [LINE.format("", "Cold", "Prefetched", "Ratio")]
    for label, field, show in ROWS:
        before, after = getattr(cold, field), getattr(prefetched, field)
        lines.append(LINE.format(label, show(before), show(after), f"{after / before:.2f}"))
    return "\n".join(lines)


def factor(text):
    if not 0 < float(text) < math.inf:
        raise ValueError(text)
    return float(text)


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python3 -m vm.demo", description=__doc__)
    parser.add_argument("--kernel", choices=(STOCK, BACKPORTS), default=STOCK)
    parser.add_argument("--stretch", type=factor, default=1 if uses_kvm() else EMULATED_STRETCH,
                        help="multiplies the simulated disk's times (default: %(default)s)")
    return parser.parse_args()


def demo(kernel, stretch):
    with Guest() as guest:
        cycle = run_cycle(guest, lambda step: progress(STEPS[step]), kernel=kernel,
                          stretch=stretch, timeout=600 + 60 * stretch)
    print("\nDebian 13 with OpenSSH, nginx and PostgreSQL, on Linux "
          f"{kernel_release(SERVER, kernel)}\n")
    print(table(cycle.cold.figures(), cycle.prefetched.figures()))
    print(f"\nShare prefetched: {share_prefetched(cycle.cold, cycle.prefetched):.1%}\n")
    print(f"The disk is a simulated 5400 rpm drive, with its times stretched {stretch:g}-fold.")
    if not uses_kvm():
        print("The CPU is emulated, and the stretch keeps the disk in proportion to it.")
    print("Boot time swings with this machine's load; the disk's figures swing far less.")


def main():
    arguments = parse_arguments()
    try:
        demo(arguments.kernel, arguments.stretch)
    except GuestError as error:
        sys.exit(f"demo: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
