"""The results folder. Each finished step is a folder in it, which appears whole or not at all."""

import contextlib
import json
import shutil
import time
from pathlib import Path

SUMMARY = "step.json"


class BenchError(Exception):
    """The benchmark cannot do what was asked."""


def write_json(path, value, indent=None):
    path.write_text(json.dumps(value, indent=indent) + "\n")


def boot_name(disk, row, round_number):
    return f"boots/{disk}-{row}-{round_number}"


class Store:
    def __init__(self, folder):
        self.folder = Path(folder).resolve()

    def read(self, name, file=SUMMARY):
        """A step's JSON file, or None if the step has not been done."""
        path = self.folder / name / file
        return json.loads(path.read_text()) if path.exists() else None

    def boot_names(self):
        return [f"boots/{path.parent.name}"
                for path in sorted(self.folder.glob(f"boots/*/{SUMMARY}"))]

    @contextlib.contextmanager
    def saving(self, name, conditions):
        """Yields a folder and a summary to fill. conditions are all that the step depends on."""
        partial = self.folder / "partial"
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        summary = {"conditions": conditions}
        yield partial, summary
        write_json(partial / SUMMARY, {**summary, "finished": time.time()}, indent=1)
        (self.folder / name).parent.mkdir(exist_ok=True)
        partial.rename(self.folder / name)

    def settle_stale(self, names, current, discard):
        """Refuses, or deletes, those steps whose conditions differ from the current ones."""
        stale = {}
        for name in filter(self.read, names):
            changed = {key for key, value in self.read(name)["conditions"].items()
                       if current.get(key, value) != value}
            if changed:
                stale[name] = changed
        if stale and not discard:
            causes = ", ".join(sorted(set().union(*stale.values())))
            raise BenchError(
                f"{self.folder} holds results made under other conditions (changed: {causes}).\n"
                "Give another --output, or --discard-stale to delete the results that depend on "
                "what changed.\nWith --keep-list as well, a new build does not record again.")
        for name in stale:
            shutil.rmtree(self.folder / name)
