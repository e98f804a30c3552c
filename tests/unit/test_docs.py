"""The pages that guide contributors name only files that exist."""

import re

import pytest

from vm.host import SOURCE

FILE = r"[\w.-]+\.(?:c|h|py|mk|scd)"


def missing(paths):
    assert len(paths) > 10
    return [path for path in paths if "NAME" not in path and not (SOURCE / path).exists()]


@pytest.mark.parametrize("page", ["CONTRIBUTING.md", "docs/architecture.md"])
def test_named_source_files_exist(page):
    assert missing(re.findall(rf"`([a-z][\w/.-]*/{FILE})`", (SOURCE / page).read_text())) == []


def test_the_index_of_files_is_true():
    index = (SOURCE / "docs/architecture.md").read_text().split("## Index of files")[1]
    rows = re.findall(r"^\| `(\S+)` \|(.*)", index, re.MULTILINE)
    assert missing([folder + name for folder, cell in rows
                    for name in re.findall(rf"`({FILE})`", cell)]) == []
