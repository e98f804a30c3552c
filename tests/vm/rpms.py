"""RPM packages, made by Debian 13's rpmbuild."""

from typing import NamedTuple

from .build_root import building_in
from .host import FILES, SOURCE, run_as_root

# Debian's rpm knows of no installed package, so it would find every dependency missing.
NO_DEPENDENCIES = "--nodeps"
PRINT_REPLAYER = "rpm2cpio build/*.rpm | cpio --extract --to-stdout '*/bootwarm-replay'"


class Package(NamedTuple):
    archive: bytes
    replayer: bytes


def bootwarm_package(*options):
    with building_in("trixie") as (_, run):
        flags = " ".join([NO_DEPENDENCIES, *options])
        run("make", "rpm", "WERROR=-Werror", f"RPMBUILD_FLAGS={flags}")
        return Package(run("sh", "-c", "cat build/*.rpm").stdout,
                       run("sh", "-c", PRINT_REPLAYER).stdout)


def package_of_nginx(program):
    """The bytes of a package that holds this file as /usr/sbin/nginx."""
    with building_in("trixie") as (sources, run):
        run_as_root("cp", program, sources / "program")
        run("rpmbuild", "-bb", "--define=_topdir /src/other", "--define=program /src/program",
            (FILES / "other.spec").relative_to(SOURCE))
        return run("sh", "-c", "cat other/RPMS/*/other-*.rpm").stdout
