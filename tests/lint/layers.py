"""Checks the tree against the layer table in docs/architecture.md.

Usage: layers.py OBJECT_FOLDER, from the top of the tree. Includes are read from the sources, and
calls from the object files.
"""

import graphlib
import os
import re
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path

TABLE = Path("docs/architecture.md")
MAX_FOLDER_LINES = 4000
PRINTING = re.compile(r"stdout|stderr|puts|putchar|perror|v?(warn|err)x?|(__)?v?printf(_chk)?")


def read_layers():
    """Maps each folder of the table to its row, from the top."""
    section = TABLE.read_text().split("\n## Layers\n")[1].split("\n#")[0]
    folders = re.findall(r"^\| `(\w+)/`", section, re.MULTILINE)
    return {folder: row for row, folder in enumerate(folders)}


def project_files():
    for folder, subfolders, names in os.walk("."):
        # A build folder, whatever its name, has the settings that it was built with.
        subfolders[:] = [name for name in subfolders if not name.startswith((".", "__"))
                         and name != "build" and not Path(folder, name, "settings").is_dir()]
        yield from filter(Path.is_file, (Path(folder, name) for name in sorted(names)))


def read_includes(source):
    for name in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', source.read_text(), re.MULTILINE):
        for candidate in (source.parent / name, Path(name)):
            if candidate.is_file():
                yield Path(os.path.normpath(candidate))
                break


def read_symbols(object_file):
    """Returns the global symbols that it defines, and those that it uses."""
    lines = subprocess.run(["nm", "--extern-only", "--portability", object_file], check=True,
                           capture_output=True, text=True).stdout.splitlines()
    kinds = dict(line.split()[:2] for line in lines)
    used = {name for name, kind in kinds.items() if kind == "U"}
    return set(kinds) - used, used


def find_cycles(uses):
    uses = {file: set(others) - {file} for file, others in uses.items()}
    while True:
        try:
            graphlib.TopologicalSorter({file: sorted(uses[file]) for file in uses}).prepare()
            return
        except graphlib.CycleError as error:
            cycle = error.args[1][::-1]
            uses[cycle[0]].remove(cycle[1])
            yield " -> ".join(map(str, cycle))


def check_uses(layers, verb, uses):
    for source, others in uses.items():
        for other in sorted(others):
            if layers.get(other.parts[0], len(layers)) > layers[source.parts[0]]:
                yield f"{source} {verb} {other}, against the layer table in {TABLE}"


def check_includes(layers, sources):
    includes = {source: set(read_includes(source)) for source in sources}
    yield from check_uses(layers, "includes", includes)
    # A .c file and its header count as one.
    modules = defaultdict(set)
    for source, others in includes.items():
        modules[source.with_suffix("")] |= {other.with_suffix("") for other in others}
    yield from (f"a cycle of includes: {cycle}" for cycle in find_cycles(modules))


def check_calls(layers, sources, objects):
    symbols = {source: read_symbols(objects / source.with_suffix(".o"))
               for source in sources if source.suffix == ".c"}
    homes = {name: source for source, (defined, _) in symbols.items() for name in defined}
    calls = {source: {homes[name] for name in used if name in homes}
             for source, (_, used) in symbols.items()}
    yield from check_uses(layers, "calls", calls)
    yield from (f"a cycle of calls: {cycle}" for cycle in find_cycles(calls))
    for source, (defined, used) in symbols.items():
        printing = sorted(filter(PRINTING.fullmatch, used))
        if printing and source.parts[0] != "cli" and "main" not in defined:
            yield f"{source} uses {', '.join(printing)}, but only cli/ may print"


def check_texts(sources):
    for source in sources:
        text = source.read_text()
        if source.parts[0] != "cli" and re.search(r"\bstruct options\b", text):
            yield f"{source} uses struct options, which belongs to cli/"
        if not text.startswith("/*"):
            yield f"{source} does not open with a comment on its job"


def check_sizes(files):
    lines = Counter()
    for file in files:
        contents = file.read_bytes()
        lines[file.parent] += 0 if b"\0" in contents else contents.count(b"\n")
    for folder, n_lines in lines.items():
        if n_lines > MAX_FOLDER_LINES:
            yield f"{folder}/ has {n_lines} lines of its own, past {MAX_FOLDER_LINES}; split it"


def check(objects):
    layers = read_layers()
    files = list(project_files())
    code = [file for file in files if file.suffix in (".c", ".h") and file.parts[0] != "tests"]
    sources = [file for file in code if file.parts[0] in layers]
    yield from (f"{file} is in no folder of the layer table in {TABLE}"
                for file in code if file.parts[0] not in layers)
    yield from check_includes(layers, sources)
    yield from check_calls(layers, sources, objects)
    yield from check_texts(sources)
    yield from check_sizes(files)


if __name__ == "__main__":
    sys.exit("\n".join(check(Path(sys.argv[1]))) or None)
