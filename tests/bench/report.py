"""The table, the targets, the JSON file and the pictures."""

from pathlib import Path

from vm.measures import MAX_OBSERVER_ERROR, MAX_READ_GROWTH

from .drawing import draw
from .figures import load_rows, saved_reads, spread
from .store import BenchError, write_json
from .targets import (boot_verdicts, build_verdicts, delay_verdicts, page_verdicts,
                      program_verdicts, refresh_verdicts, resource_verdicts)

# Heading, field, scale and decimals.
COLUMNS = (
    ("Desktop, s", "boot_seconds", 1, 1),
    ("Disk time, s", "disk_seconds", 1, 1),
    ("Seeks", "seeks", 1, 0),
    ("Read, MB", "bytes_read", 1e-6, 0),
    ("Prefetched, %", "share_prefetched", 100, 1),
    ("Unused, MB", "unused_bytes", 1e-6, 1),
    ("Unused data, MB", "unused_data_bytes", 1e-6, 1),
)
SPREADS = {True: "wider than the margin", False: "within the margin", None: "unknown"}


def aligned(lines):
    widths = [max(map(len, column)) for column in zip(*lines)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def cell(boots, field, scale, decimals):
    values = spread(boots, field)
    if not values:
        return "void" if any(field in boot for boot in boots) else "-"
    middle, least, most = (f"{value * scale:.{decimals}f}" for value in values.values())
    return middle if least == most else f"{middle} ({least}-{most})"


def table(rows):
    return aligned([("Disk", "Row", "Boots", *(column[0] for column in COLUMNS)),
                    *((*key, str(len(boots)), *(cell(boots, *column[1:]) for column in COLUMNS))
                      for key, boots in rows.items())])


def verdict_line(verdict):
    goal = f"{verdict['comparison']} {verdict['limit']:.3g}"
    if verdict["figure"] is None:
        return verdict["target"], goal, "-", "no figure", ""
    extent = "" if verdict["min"] is None else f"{verdict['min']:.3f} to {verdict['max']:.3f}, "
    return (verdict["target"], goal, f"{verdict['figure']:.3f}",
            "met" if verdict["met"] else "NOT met",
            extent + SPREADS[verdict["spread_exceeds_margin"]])


def notes(boots, conditions, recorded, resources):
    yield "Medians (least-greatest). The disks are simulated."
    yield "Conditions: " + ", ".join(f"{key} {value}" for key, value in conditions.items() if value)
    yield (f"A share is void in a boot that read over {MAX_READ_GROWTH} times the cold one's "
           "bytes. Use was observed in blocks of 4 KiB.")
    for name in ("desktop", "tenfold") if resources else ():
        runs = resources[name]["runs"]
        yield (f"Replayer, {name} list of {resources[name]['files']} files and "
               f"{resources[name]['extents']} extents: {cell(runs, 'bytes', 1e-6, 0)} MB in "
               f"{cell(runs, 'seconds', 1, 1)} s, peak {cell(runs, 'peak_kib', 1, 0)} KiB.")
    yield (f"Recorder: peak {recorded['recorder_kib']} KiB, and {recorded['buffers_kib']} KiB of "
           "trace buffers.")
    if len({recorded["conditions"]["product"], *(boot["product"] for boot in boots)}) > 1:
        yield ("The list, or rows without bootwarm, were kept from an earlier build. "
               "Kept rows were not interleaved with the rest.")
    for boot in boots:
        if abs(boot["observed_bytes"] / boot["bytes_read"] - 1) > MAX_OBSERVER_ERROR:
            yield (f"In {boot['name']} the observer saw {boot['observed_bytes']} bytes, but the "
                   f"disk {boot['bytes_read']}.")


def refresh_notes(refresh):
    for size in (refresh["usual"], refresh["tenfold"]) if refresh else ():
        yield (f"Refresh of {size['files']} files: {cell(size['runs'], 'seconds', 1, 3)} s and "
               f"peak {cell(size['runs'], 'peak_kib', 1, 0)} KiB for an image; "
               f"{cell(size['live_runs'], 'seconds', 1, 2)} s mounted, in a guest.")


def build_table(build):
    def line(name, runs):
        return name, cell(runs, "seconds", 1, 3), cell(runs, "peak_kib", 1 / 1024, 1)

    return aligned([("Build", "Time, s", "Peak, MiB"),
                    *(line(f"{kind}, {size['files']} files", size["runs"])
                      for kind, sizes in build["images"].items() for size in sizes.values()),
                    *(line(f"refused: {name}", runs)
                      for name, runs in {**build["damaged"], **build["oversized"]}.items())])


def page_note(page):
    return (f"Report of {page['files']} files: {page['bytes'] / 1e6:.1f} MB, written in "
            f"{cell(page['writes'], 'seconds', 1, 2)} s and opened in "
            f"{cell(page['openings'], 'seconds', 1, 2)} s by Chromium {page['chromium']}.")


def program_table(programs):
    columns = (("Start, s", "seconds", 1, 2), *COLUMNS[1:4])
    return aligned([("Program", "Row", *(column[0] for column in columns)),
                    *((name, row, *(cell(starts, *column[1:]) for column in columns))
                      for name, rows in programs["programs"].items()
                      for row, starts in rows.items())])


def scheduler_table(schedulers):
    columns = (("Ready, s", "boot_seconds", 1, 1), ("Longest hold, s", "hold_seconds", 1, 1))
    return aligned([("Disk", "Scheduler", "Class", *(column[0] for column in columns)),
                    *((*case.split(), *(cell(boots, *column[1:]) for column in columns))
                      for case, boots in schedulers["rows"].items())])


def delay_note(delay):
    return "A warm start, ms: " + "; ".join(f"{row} {cell(starts, 'seconds', 1000, 2)}"
                                            for row, starts in delay["rows"].items())


def draw_boots(store, boots):
    folder = store.folder / "pictures"
    folder.mkdir(exist_ok=True)
    for old in folder.glob("*.svg"):
        old.unlink()
    for boot in boots:
        # One scale of time for a disk, so that its pictures can be compared.
        seconds = max(other["boot_seconds"] for other in boots if other["disk"] == boot["disk"])
        picture = draw(f"{boot['row']}, simulated {boot['disk']} disk, round {boot['round']}",
                       saved_reads(store, boot["name"]), boot["marks"], seconds * 1.02)
        (folder / f"{Path(boot['name']).name}.svg").write_text(picture, encoding="utf-8")


def report_boots(store, recorded):
    """Prints and draws all that needed a guest, and returns it for the JSON file."""
    resources, refresh, rows = store.read("resources"), store.read("refresh"), load_rows(store)
    boots = [boot for row in rows.values() for boot in row]
    conditions = {key: value for step in (recorded, *boots)
                  for key, value in step["conditions"].items()}
    print(table(rows),
          "\n".join([*notes(boots, conditions, recorded, resources), *refresh_notes(refresh)]),
          sep="\n\n", end="\n\n")
    draw_boots(store, boots)
    return {
        "conditions": conditions, "recorded": recorded, "resources": resources, "refresh": refresh,
        "targets": [*boot_verdicts(rows), *resource_verdicts(recorded, resources),
                    *refresh_verdicts(refresh)],
        "rows": [{"disk": disk, "row": row, "boots": boots,
                  **{column[1]: spread(boots, column[1]) for column in COLUMNS}}
                 for (disk, row), boots in rows.items()],
    }


def report(store):
    steps = {"build": (build_table, build_verdicts), "page": (page_note, page_verdicts),
             "delay": (delay_note, delay_verdicts), "programs": (program_table, program_verdicts),
             "schedulers": (scheduler_table, lambda _: ())}
    recorded, saved = store.read("recorded"), {name: store.read(name) for name in steps}
    if not recorded and not any(saved.values()):
        raise BenchError(f"there are no results in {store.folder}")
    results = report_boots(store, recorded) if recorded else {"targets": []}
    for name, (describe, verdicts) in steps.items():
        if saved[name]:
            print(describe(saved[name]), end="\n\n")
            results["targets"] += verdicts(saved[name])
    print(aligned([("Target", "Goal", "Figure", "Verdict", "Spread"),
                   *map(verdict_line, results["targets"])]))
    write_json(store.folder / "results.json", {**results, **saved}, indent=1)
    print(f"\nSee results.json{' and pictures/' if recorded else ''} in {store.folder}")
