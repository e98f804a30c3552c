"""simulate, on lists of a scratch tree and its image."""
import json

import pytest

from ext_images import Image

KIB = 1024
FILES = [f"/{folder}/file" for folder in "abcdefgh"]
INIT = "/usr/lib/systemd/systemd"
SCENARIOS = ("cold", "replayed", "contiguous")


@pytest.fixture
def simulate(bootwarm, tmp_path):
    """Builds a list from a profile's text, and gives its simulation as JSON."""
    tree = tmp_path / "tree"
    for path in (*FILES, INIT):
        (tree / path[1:]).parent.mkdir(parents=True)
        (tree / path[1:]).write_bytes(b"x" * 1024 * KIB)

    def run(text, *options, bound=True):
        source = (("--image", Image.make(tmp_path / "image", tree).path) if bound
                  else ("--root", tree))
        bootwarm("build", "-", "-o", tmp_path / "list", *source, input=text)
        return json.loads(bootwarm("simulate", tmp_path / "list", "--json", *options).stdout)
    return run


def test_replay_gains_on_recorded_reads_of_scattered_pages(simulate):
    result = simulate("".join(f"{path}\t0+4096 at=1000 read=0+65536@1000\n" for path in FILES))
    cold, replayed, contiguous = (result[name] for name in SCENARIOS)
    assert result["simulated"] and result["notes"] == []
    assert cold["disk_ms"] > replayed["disk_ms"] > contiguous["disk_ms"]
    assert cold["bytes"] - contiguous["bytes"] == len(FILES) * 60 * KIB
    assert replayed["gain"] == pytest.approx(1 - replayed["disk_ms"] / cold["disk_ms"], abs=0.001)


def test_contiguous_blocks_take_one_seek(simulate):
    contiguous = simulate("\n".join(FILES))["contiguous"]
    assert contiguous["seeks"] == 1
    # At 100 MB/s, after one turn.
    assert contiguous["disk_ms"] == pytest.approx(contiguous["bytes"] / 1e5 + 11.111, abs=0.01)


def test_flash_costs_what_the_options_say(simulate):
    result = simulate("/a/file", "--disk", "emmc", "--transfer", "12.5", "--per-command", "0.25")
    assert result["model"]["bytes_per_second"] == 12_500_000 and result["model"]["seek_ms"] is None
    for played in (result[name] for name in SCENARIOS):
        assert played["seeks"] == 0
        assert played["disk_ms"] == pytest.approx(
            played["reads"] * 0.25 + played["bytes"] / 12_500, abs=0.01)


@pytest.mark.parametrize("slower", ["--rpm 600", "--seek 50", "--stroke 1000", "--transfer 0.5"])
def test_each_figure_counts(simulate, slower):
    usual, slow = (simulate("\n".join(FILES), *options, bound=False)["cold"]["disk_ms"]
                   for options in ((), slower.split()))
    assert slow > 1.5 * usual


@pytest.mark.parametrize("kib, modelled_kib", [("0", 4), ("128", 128), ("4096", 1024)])
def test_read_ahead_is_modelled_where_none_was_recorded(simulate, kib, modelled_kib):
    result = simulate("/a/file\t8192+4096\n", "--read-ahead", kib)
    assert result["modelled_bytes"] == modelled_kib * KIB and not result["has_reads"]


def test_the_table_tells_what_was_guessed(simulate, bootwarm, tmp_path):
    result = simulate("\n".join(FILES), bound=False)
    text = bootwarm("simulate", tmp_path / "list").stdout
    assert not any(result[f"has_{part}"] for part in ("times", "addresses", "metadata", "reads"))
    assert len(result["notes"]) == 5 and all(note in text for note in result["notes"])
    assert "simulated" in text
    rows = {line.split()[0]: line.split() for line in text.splitlines() if line}
    for name in SCENARIOS:
        assert rows[name][3:5] == [str(result[name]["seeks"]), str(result[name]["reads"])]


def test_only_a_boot_probes_and_mounts(simulate, bootwarm, tmp_path):
    command = simulate("/a/file", "--probes", "9")
    assert command["model"]["probes"] is None
    assert not any(any(command[name]["boot"].values()) for name in SCENARIOS)

    boot = simulate(INIT)
    text = bootwarm("simulate", tmp_path / "list").stdout
    assert boot["model"]["probes"] == 5 and "5 assumed" in text and "a boot's" in text
    assert f"{boot['cold']['disk_ms'] / 1000:.3f} s" in text
    for name in ("replayed", "contiguous"):
        assert (boot[name]["boot"]["bytes"] - boot["cold"]["boot"]["bytes"] ==
                (tmp_path / "list").stat().st_size)
        assert boot[name]["gain"] == pytest.approx(
            1 - boot[name]["disk_ms"] / boot["cold"]["disk_ms"], abs=0.001)


def test_each_probe_costs_every_scenario_the_same(simulate):
    none, three = (simulate(INIT, "--disk", "emmc", "--probes", n) for n in "03")
    for name in SCENARIOS:
        assert none[name]["boot"]["reads"] > 0
        for before, after in ((none[name], three[name]), (none[name]["boot"], three[name]["boot"])):
            more = {key: after[key] - before[key] for key in ("reads", "bytes", "disk_ms")}
            # A guest's log has 48 reads for a probe: 512 KiB at each end, and five blocks more.
            assert more["reads"] == 3 * 48 and more["bytes"] == 3 * 1044 * KIB
            assert more["disk_ms"] == pytest.approx(3 * 48 * 0.5 + more["bytes"] / 1e5, abs=0.01)


@pytest.mark.parametrize("options", ["", "--parallel 2", "--per-command 2", "--transfer 3000"])
def test_contiguous_blocks_are_never_slower_on_parallel_flash(simulate, options):
    result = simulate("".join(f"{path}\t0+{384 * KIB}\n" for path in FILES),
                      "--disk", "ssd", *options.split())
    contiguous, model = result["contiguous"], result["model"]
    assert contiguous["disk_ms"] <= result["replayed"]["disk_ms"]
    # Every command but the first is hidden behind a transfer.
    assert contiguous["disk_ms"] == pytest.approx(
        model["per_command_ms"] + 1000 * contiguous["bytes"] / model["bytes_per_second"], abs=0.002)


@pytest.mark.parametrize("bound", [True, False], ids=["image", "unbound"])
@pytest.mark.parametrize("folder", ["sbin", "usr/sbin", "usr/bin"])
def test_init_may_be_a_link_to_another_program(simulate, tmp_path, folder, bound):
    tree = tmp_path / "tree"
    (tree / folder).mkdir()
    (tree / folder / "init").symlink_to("/a/file")
    if folder != "sbin":
        (tree / "sbin").symlink_to(folder)
    assert simulate("/sbin/init", bound=bound)["model"]["probes"] == 5
    assert simulate("/a/file", bound=bound)["model"]["probes"] is None


@pytest.mark.parametrize("path, options, warns", [
    ("/a/file", ["--probes", "2"], True), ("/a/file", [], False), (INIT, ["--probes", "2"], False)])
def test_ignored_probes_get_a_warning(simulate, bootwarm, tmp_path, path, options, warns):
    simulate(path, bound=False)
    result = bootwarm("simulate", tmp_path / "list", *options)
    assert ("--probes is ignored" in result.stderr) == warns


@pytest.mark.parametrize("options, message", [
    ("--disk tape", "hdd, emmc or ssd"),
    ("--transfer 0", "from 0.1 to 16000"),
    ("--transfer nan", "from 0.1 to 16000"),
    ("--seek=-1", "from 0 to 1000"),
    ("--stroke 1.2.3", "from 0 to 1000"),
    ("--per-command 1e2", "from 0 to 1000"),
    ("--rpm 0.5", "a whole number from 0 to 100000"),
    ("--disk ssd --parallel 17", "from 1 to 16"),
    ("--probes 1001", "a whole number from 0 to 1000"),
    ("--parallel 2", "one command at a time"),
    ("--disk ssd --seek 1", "for a rotating disk"),
])
def test_a_bad_figure_is_a_usage_error(simulate, bootwarm, tmp_path, options, message):
    simulate("/a/file", bound=False)
    result = bootwarm("simulate", tmp_path / "list", *options.split(), status=2)
    assert message in result.stderr and not result.stdout
