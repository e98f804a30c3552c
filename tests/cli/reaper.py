"""reaper.py LOG COMMAND...: runs the command, waits for its orphans too, and ends as it did.

Each orphan that fails adds a line to the file LOG.
"""
import ctypes
import os
import signal
import subprocess
import sys

PR_SET_CHILD_SUBREAPER = 36


def reap_all():
    """Gives the exit code of each child by process ID, negative for a signal."""
    codes = {}
    while True:
        try:
            pid, status = os.wait()
        except ChildProcessError:
            return codes
        codes[pid] = os.waitstatus_to_exitcode(status)


def main(log, *words):
    if ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1), 0, 0, 0) != 0:
        sys.exit("cannot become a subreaper")
    command = subprocess.Popen(words)
    codes = reap_all()
    code = codes.pop(command.pid)
    with open(log, "w") as lines:
        lines.writelines(f"an orphan ended with {other}\n" for other in codes.values() if other)
    if code < 0:
        if -code != signal.SIGKILL:
            signal.signal(-code, signal.SIG_DFL)
        signal.raise_signal(-code)
    sys.exit(code)


if __name__ == "__main__":
    main(*sys.argv[1:])
