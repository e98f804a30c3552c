"""The host's side of the guest's command agent (files/common/usr/local/lib/guest/agent)."""

import time
from typing import NamedTuple


class Result(NamedTuple):
    status: int
    stdout: str
    stderr: str


class Agent:
    def __init__(self, machine):
        self._machine = machine
        self._replies = machine.port.makefile("rb")
        self._greeted = False

    def _transfer(self, operation, *arguments):
        """One operation on the port, under the guest's time limit."""
        self._machine.port.settimeout(max(self._machine.deadline - time.monotonic(), 0.001))
        try:
            return operation(*arguments)
        except TimeoutError:
            raise self._machine.time_limit_error("the guest's agent") from None
        except OSError as error:
            raise self._machine.error(f"the guest's agent is gone: {error}") from None

    def _read_line(self):
        line = self._transfer(self._replies.readline)
        if not line:
            raise self._machine.error("the guest ended before its agent answered")
        return line

    def send(self, script):
        # QEMU drops what is sent before the guest opens its port.
        if not self._greeted:
            self._read_line()
            self._greeted = True
        text = script.encode(errors="surrogateescape")
        self._transfer(self._machine.port.sendall, b"%d\n%s" % (len(text), text))

    def run(self, script):
        self.send(script)
        status, *lengths = map(int, self._read_line().split())
        texts = [self._transfer(self._replies.read, length) for length in lengths]
        return Result(status, *(text.decode(errors="surrogateescape") for text in texts))

    def run_into_restart(self, script):
        """Runs shell text that ends the agent, and waits until another has started."""
        self.send(script)
        while not self._read_line().endswith(b"hello\n"):
            pass

    def close(self):
        self._replies.close()
