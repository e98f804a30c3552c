"""Starts large programs on a running desktop, and times them."""

from pathlib import Path
from typing import NamedTuple

from vm.measures import busy_seconds, total_bytes


class Program(NamedTuple):
    command: str
    started_at: str  # its first window, or its exit


PROGRAMS = {
    "gdb": Program("gdb -batch -ex quit", "exit"),
    "clang": Program("clang -O2 -c -o /dev/null /usr/local/src/hello.c", "exit"),
    "firefox": Program("firefox-esr about:blank", "window"),
}
HELLO = '#include <stdio.h>\nint main(void) { return puts("hello") < 0; }\n'
START = "/usr/local/bin/start-program"
CLOSE = """kill {pid} 2>/dev/null || :
while test -e /proc/{pid} || pgrep -f '^[^ ]*(firefox|bootwarm)' >/dev/null; do
    sleep 0.5
done"""


def prepare_starts(guest):
    guest.put("/usr/local/src/hello.c", HELLO)
    guest.put(START, Path(__file__).with_name("files") / "start-program", 0o755)


def start(boot, name, cache, prefix="", user="user", open_seconds=0):
    """Starts and closes a program. The disk's figures are up to the end of its start."""
    program, n_before = PROGRAMS[name], len(boot.reads)
    pid, begun, up = boot.check(
        f"{START} {user} {cache} {program.started_at} {prefix} {program.command}").split()
    reads = boot.reads[n_before:]
    if program.started_at == "window":
        boot.check(f"sleep {open_seconds}")
    boot.check(CLOSE.format(pid=pid))
    return {"seconds": float(up) - float(begun), "disk_seconds": busy_seconds(reads),
            "seeks": sum(read.seek for read in reads), "bytes_read": total_bytes(reads)}
