"""A Debian repository with just what an mkosi project installs, for a guest with no network."""

import json
import shutil
import sys

from .host import cached, progress, run
from .rootfs import root_tree
from .update import apt_options, repack


def wanted_packages(builder, project):
    """As the builder's mkosi reads them from the configuration. Its summary mounts nothing."""
    summary = run(sys.executable, "-B", "-m", "mkosi", "--directory", project, "--json", "summary",
                  env={"PYTHONPATH": root_tree(builder) / "usr/lib/python3/dist-packages",
                       "PATH": "/usr/bin"}).stdout
    return sorted({name for image in json.loads(summary)["Images"] for name in image["Packages"]})


def mirror(builder, project, package):
    """The cached repository. It also has what the package file depends on."""
    wanted = wanted_packages(builder, project)

    def build(folder):
        progress("Fetching the packages of the mkosi example (once; a minute or two)")
        apt = [*apt_options(root_tree(builder), folder / "apt"), "-oDir::State::status=/dev/null"]
        run("apt-get", *apt, "update")
        run("apt-get", *apt, "install", "--yes", "--download-only", "--no-install-recommends",
            "?essential", *wanted, package)
        for fetched in (folder / "apt/cache/archives").glob("*.deb"):
            repack(fetched, builder.left_out, folder / f"{fetched.name.partition('_')[0]}.deb")
        shutil.rmtree(folder / "apt")
        index = folder / f"dists/{builder.suite}/main/binary-amd64/Packages"
        index.parent.mkdir(parents=True)
        index.write_bytes(run("dpkg-scanpackages", "--hash", "sha256", ".", cwd=folder).stdout)

    # The builder's root has bootwarm's libraries, so its key covers what the package depends on.
    return cached("mkosi-mirror", [root_tree(builder), wanted], build)
