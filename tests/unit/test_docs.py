"""The pages that guide contributors name only files that exist."""

import re

import pytest

from vm.host import SOURCE


@pytest.mark.parametrize("page", ["CONTRIBUTING.md", "docs/architecture.md"])
def test_named_source_files_exist(page):
    paths = re.findall(r"`([a-z][\w/.-]*/[\w.-]+\.(?:c|h|py|mk|scd))`", (SOURCE / page).read_text())
    assert len(paths) > 10
    assert [path for path in paths if "NAME" not in path and not (SOURCE / path).exists()] == []
