"""The libraries and the root that the tests of predict share."""
import os
from pathlib import Path

import pytest

from elf_samples import LOADER, link, made_up_elf, put, really_mapped, spread


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    """libtop.so needs libleaf.so, and does not say where it is."""
    folder = tmp_path_factory.mktemp("libraries")
    leaf = link(folder / "libleaf.so")
    return link(folder / "libtop.so", leaf), leaf


@pytest.fixture(scope="module")
def system(tmp_path_factory, libraries):
    """A root with no cache, whose absolute links lead elsewhere or nowhere on the host."""
    root, (top, leaf) = tmp_path_factory.mktemp("system"), libraries
    put(root, {path: Path(path).read_bytes() for path in really_mapped("/bin/true")[0]})
    link(root / "usr/bin/program", top, f"-Wl,-rpath-link,{leaf.parent}")
    spread(root, top, "opt/first", "opt/second")
    return put(root, {
        "lib": Path("usr/lib"), LOADER: Path(os.path.realpath(LOADER)),
        "usr/bin/script": "#!/usr/bin/program\n", "store/leaf": leaf.read_bytes(),
        "opt/second/libleaf.so": Path("/etc/alternatives/leaf"),
        "etc/alternatives/leaf": Path("../../../../store/leaf"),
        "etc/ld.so.preload": "# none.so\n/opt/preloaded.so\n", "opt/preloaded.so": made_up_elf(),
        "etc/ld.so.conf": "# folders\r\ninclude  ld.so.conf.d/*.conf /none/*\r\n",
        "etc/ld.so.conf.d/b.conf": "/opt/second/ # last\ninclude /etc/ld.so.conf",
        "etc/ld.so.conf.d/a.conf": "\t/opt/first\n", "etc/ld.so.conf.d/0.off": "/opt/second\n"})
