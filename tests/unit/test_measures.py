"""The check that the observer's trace and the disk's log show the same boot."""

import pytest

from vm.host import GuestError
from vm.measures import MARKS, ObservedRead, check_agreement

MIB = 2**20
READY = ObservedRead(0, "dd", next(at for at, name in MARKS.items() if name == "ready"), 4096)


def read(first_mib, n_mib):
    return ObservedRead(0, "cat", first_mib * MIB, n_mib * MIB)


@pytest.mark.parametrize("observed, served", [
    pytest.param([read(0, 8), read(8, 2), READY], [read(0, 8), READY, read(8, 2)], id="overtaken"),
    pytest.param([read(0, 8), READY, read(8, 2)], [read(0, 8), read(8, 2), READY], id="overtaking"),
    pytest.param([read(0, 8), read(8, 2), READY], [read(0, 10), READY], id="merged"),
    pytest.param([read(0, 8), READY], [read(0, 8), READY, read(8, 2)], id="after the trace"),
    pytest.param([read(1, 99), READY], [read(0, 100), READY], id="1% unseen"),
])
def test_the_same_reads_agree(observed, served):
    assert check_agreement(observed, served) is None


@pytest.mark.parametrize("observed, served, unseen_mib, unserved_mib", [
    pytest.param([read(2, 98)], [read(0, 100)], 2, 0, id="unseen"),
    pytest.param([read(0, 10)], [read(0, 8)], 0, 2, id="unserved"),
    pytest.param([read(0, 8)], [read(0, 8), read(0, 2)], 2, 0, id="read twice and seen once"),
    pytest.param([read(0, 8)], [read(8, 8)], 8, 8, id="as many bytes elsewhere"),
])
def test_other_reads_do_not(observed, served, unseen_mib, unserved_mib):
    with pytest.raises(GuestError, match=f"missed {unseen_mib * MIB} .* saw {unserved_mib * MIB} "):
        check_agreement([*observed, READY], [*served, READY])
