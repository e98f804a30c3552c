"""Real Debian guests in QEMU, booted from a simulated disk."""

from .boot import Boot
from .cycle import Cycle, finish_recording, measure, record, run_cycle
from .guest import Guest
from .host import GuestError
from .measures import Figures, share_prefetched
from .recipes import BACKPORTS, DEBIAN_12_SERVER, SERVER, STOCK, Recipe

__all__ = [
    "BACKPORTS", "Boot", "Cycle", "DEBIAN_12_SERVER", "Figures", "Guest", "GuestError", "Recipe",
    "SERVER", "STOCK", "finish_recording", "measure", "record", "run_cycle", "share_prefetched",
]
