"""Mapping a live file whose data has not reached the disk."""
import json
import os
import tempfile

from vm.host import build_dir


def test_data_written_into_reserved_space_is_listed_and_the_empty_rest_is_not(bootwarm, tmp_path):
    """Until its writeback ends, such data lies in an unwritten extent."""
    with tempfile.NamedTemporaryFile(dir=build_dir().resolve()) as file:
        os.posix_fallocate(file.fileno(), 0, 2**23)
        os.pwrite(file.fileno(), b"x" * 2**21, 2**21)
        bootwarm("build", "-", "-o", tmp_path / "list", input=f"{file.name}\n")
    extents = json.loads(bootwarm("show", "--json", tmp_path / "list").stdout)["extents"]
    data = [extent for extent in extents if extent["kind"] == "data"]
    assert sum(extent["length"] for extent in data) == 2**21
    assert min(extent["offset"] for extent in data) == 2**21
