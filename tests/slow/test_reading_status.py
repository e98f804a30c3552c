"""What a person reads in three boots: the first, a cold one, and a prefetched one."""

import re
import textwrap
from types import SimpleNamespace

import pytest

from probes import WAIT_FOR_REPLAY, log_lines, status
from vm.cycle import WAIT_FOR_REFRESH, finish_refresh, finish_recording
from vm.guest import Guest
from vm.host import SOURCE

CHECK = "bootwarm status --check"
COMPARE = textwrap.dedent(re.search(r"## Comparing a cold boot.*?```sh\n(.*?) *```",
                                    (SOURCE / "docs/status.md").read_text(), re.DOTALL)[1])
STATE = "cd /var/lib/bootwarm; stat -c '%n %i %y' *; md5sum *"
# As systemd before 256, which answers with nothing.
WITHOUT_COUNT = """mkdir -p /run/older; PATH=/run/older:$PATH
echo 'case $* in *SoftRebootsCount*) exit; esac; exec /usr/bin/systemctl "$@"' >/run/older/systemctl
chmod +x /run/older/systemctl
"""


@pytest.fixture(scope="module")
def guest():
    with Guest() as guest:
        yield guest


@pytest.fixture(scope="module")
def first(guest):
    with guest.boot(model="instant", observe=False, timeout=1200) as boot:
        during = boot.wait_ready().run(CHECK)
        finish_recording(boot)
        return SimpleNamespace(during=during, after=boot.run(CHECK), log=log_lines(boot),
                               summary=boot.check("journalctl --sync; journalctl -b -o cat "
                                                  "-u bootwarm-record"))


@pytest.fixture(scope="module")
def cold(guest, first):
    with guest.boot(options="rd.bootwarm=0", observe=False, timeout=1200) as boot:
        return SimpleNamespace(compared=boot.wait_ready().check(COMPARE), check=boot.run(CHECK),
                               log=log_lines(boot), figures=boot.figures())


@pytest.fixture(scope="module")
def warm(guest, cold):
    with guest.boot(observe=False, timeout=1800) as boot:
        seen = SimpleNamespace(compared=boot.wait_ready().check(COMPARE), figures=boot.figures())
        finish_refresh(boot).check(WAIT_FOR_REPLAY)
        seen.log, seen.text = log_lines(boot), boot.check("bootwarm status")
        seen.check, seen.verify = boot.run(CHECK), boot.run("bootwarm verify")
        seen.as_user = boot.run(f"setpriv --reuid=nobody {CHECK}")
        seen.status, seen.state = status(boot), boot.check(STATE)
        seen.without_count = boot.run(WITHOUT_COUNT + CHECK)
        print(seen.text, seen.log, seen.compared, cold.compared)

        boot._agent.run_into_restart("systemctl soft-reboot; sleep 600")
        boot.check(f"until systemctl is-active -q multi-user.target; do sleep 1; done\n"
                   f"{WAIT_FOR_REFRESH}")
        seen.soft = SimpleNamespace(
            check=boot.run(CHECK), text=boot.check("bootwarm status"), status=status(boot),
            state=boot.check(STATE), failed=boot.check("systemctl --failed --no-legend"),
            without_count=boot.run(WITHOUT_COUNT + CHECK))
    return seen


def test_a_first_boot_is_no_fault(first):
    assert first.log == ["there is no list yet; recording this boot"]
    assert (first.during.status, first.after.status) == (0, 0)
    assert "being recorded" in first.during.stdout
    assert first.after.stdout == "This boot was recorded, and the next will be prefetched.\n"


def test_a_boot_that_is_turned_off_names_the_switch(cold):
    assert cold.log == ["doing nothing: turned off by the kernel option rd.bootwarm=0"]
    assert cold.check.status == 3 and "the kernel option rd.bootwarm=0" in cold.check.stdout


def test_the_docs_compare_a_cold_boot_with_a_prefetched_one(cold, warm):
    assert re.match(r".*rd.bootwarm=0.*\nStartup finished in .* = ", cold.compared)
    assert re.match(r"This boot .*prefetched.*\nStartup finished in .* = ", warm.compared)
    assert warm.figures.seeks < 0.5 * cold.figures.seeks


def test_a_healthy_machine_passes_the_check_while_its_database_is_stale(warm):
    assert warm.verify.status == 3 and "postgresql" in warm.verify.stdout
    assert (warm.check.status, warm.as_user.status) == (0, 0)
    assert re.fullmatch(r"This boot had \d+% of its reading prefetched and took [\d.]+ s, "
                        r"against [\d.]+ s when it was recorded\.\n", warm.check.stdout)
    assert warm.text.startswith(warm.check.stdout)


def test_recorder_replayer_and_status_give_one_count_and_one_size(first, warm):
    n_files, size = re.search(r"Recorded (\d+) files \(and \d+ only looked up\), (\S+ MiB)",
                              first.summary).groups()
    (line,) = warm.log
    read = re.fullmatch(r"prefetched (.*) in \d+ ms", line)[1]
    assert re.match(rf"\d+ of {n_files} files, \S+ MiB for a list of {size}", read)
    assert f"Read:           {read}\n" in warm.text
    listed = warm.status["list"]
    assert f"Contents:       {listed['files'] - listed['looked_up_files']} files" in warm.text


def test_a_soft_reboot_shows_no_old_figures_and_learns_nothing(warm):
    soft = warm.soft
    assert soft.check.status == 0 and soft.check.stdout.startswith("This was a soft reboot")
    assert (warm.status["soft_reboot"], soft.status["soft_reboot"]) == (False, True)
    assert [soft.status[key] for key in ("boot", "measured", "refresh")] == [None] * 3
    assert "Measured:" not in soft.text
    assert (soft.status["history"], soft.state) == (warm.status["history"], warm.state)
    assert "bootwarm" not in soft.failed
    assert (warm.without_count, soft.without_count) == (warm.check, soft.check)
