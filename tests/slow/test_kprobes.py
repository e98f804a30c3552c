"""Recording a command on Linux 6.1, which has no events for the use of a page."""

from test_applications import booted, check_known_pages
from vm import DEBIAN_12_SERVER


def test_the_same_pages_are_recorded_by_kprobes_on_an_older_kernel():
    with booted(DEBIAN_12_SERVER) as boot:
        check_known_pages(boot)
