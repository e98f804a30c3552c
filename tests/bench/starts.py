"""Starts large programs on a running desktop, and times them."""

from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from vm.measures import SECTOR_BYTES, busy_seconds, total_bytes


class Program(NamedTuple):
    command: str
    started_at: str = "exit"  # or its first window


PROGRAMS = {
    "gdb": Program("gdb -batch -ex quit"),
    "clang": Program("clang -O2 -c -o /dev/null /usr/local/src/hello.c"),
    "firefox": Program("firefox about:blank", "window"),
    # With -Xbatch no thread patches code that another runs, which QEMU can get wrong.
    "java": Program("java -Xbatch -m java.base/sun.security.tools.keytool.Main -list -cacerts "
                    "-storepass changeit"),
    "gcc": Program("gcc -O2 -c -o /dev/null /usr/local/src/hello.c"),
    "python": Program("python3 /usr/local/src/mean.py"),
    "dot": Program("dot -Tsvg /usr/local/src/graph.dot"),
    "ffmpeg": Program("ffmpeg -nostdin -f lavfi -i sine=d=0.1 -f null -"),
}
TEST_PAGE = "/usr/share/cups/data/default-testpage.pdf"
# No threshold may be tuned on these: they check that the rules hold for other programs too.
HELD_OUT = {
    "emacs": Program("emacs --batch --eval t"),
    "gs": Program(f"gs -q -sDEVICE=nullpage -dBATCH -dNOPAUSE {TEST_PAGE}"),
    "magick": Program("magick -size 64x64 xc:red png:-"),
    "node": Program("node -e 0"),
    "poppler": Program(f"pdftocairo -svg {TEST_PAGE} -"),
}
SOURCES = {
    "hello.c": '#include <stdio.h>\nint main(void) { return puts("hello") < 0; }\n',
    "mean.py": "import argparse, json, logging, numpy\nprint(json.dumps(numpy.mean([1, 2])))\n",
    "graph.dot": "digraph { a -> b }\n",
}
START = "/usr/local/bin/start-program"
AWAIT_LEARNING = "while pgrep -x bootwarm-run >/dev/null; do sleep 1; done"
CLOSE = """kill {pid} 2>/dev/null || :
while test -e /proc/{pid} || pgrep -f '^[^ ]*(firefox|bootwarm)' >/dev/null; do
    sleep 0.5
done"""
COUNT_SECTORS = "read -r _ _ sectors _ </sys/block/sda/stat; echo $sectors"


def prepare_starts(guest):
    for name, text in SOURCES.items():
        guest.put(f"/usr/local/src/{name}", text)
    guest.put(START, Path(__file__).with_name("files") / "start-program", 0o755)


def bytes_unseen_by_kernel(boot):
    """What the firmware has read. The two counts are compared while no read is under way."""
    while True:
        before, logged = boot.check(COUNT_SECTORS), total_bytes(boot.reads)
        if boot.check(f"sleep 1; {COUNT_SECTORS}") == before and total_bytes(boot.reads) == logged:
            return logged - int(before) * SECTOR_BYTES


def reads_between(reads, from_bytes, to_bytes):
    """The reads that ended between two totals, and those that were under way at the second."""
    reads = sorted(reads, key=lambda read: read.end)
    totals = zip(reads, accumulate(read.length for read in reads))
    later = [(read, total) for read, total in totals if total > from_bytes]
    end = max((read.end for read, total in later if total <= to_bytes), default=0)
    return [read for read, _ in later if read.arrival <= end]


def start(boot, name, cache, prefix="", open_seconds=0, awaits_learning=False):
    """Starts and closes a program. The disk's figures are up to the end of its start."""
    program, unseen_bytes = {**PROGRAMS, **HELD_OUT}[name], bytes_unseen_by_kernel(boot)
    pid, begun, up, *sectors = boot.check(
        f"{START} user {cache} {program.started_at} {prefix} {program.command}").split()
    if program.started_at == "window":
        boot.check(AWAIT_LEARNING if awaits_learning else f"sleep {open_seconds}")
    boot.check(CLOSE.format(pid=pid))
    reads = reads_between(boot.reads, *(unseen_bytes + int(n) * SECTOR_BYTES for n in sectors))
    return {"seconds": float(up) - float(begun), "disk_seconds": busy_seconds(reads),
            "seeks": sum(read.seek for read in reads), "bytes_read": total_bytes(reads)}
