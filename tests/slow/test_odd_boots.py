"""Real boots with something in them that is no part of booting: a backup, a slow typist."""

import pytest

from probes import replayer_bytes, shown_list, status
from vm.cycle import LIST, finish_refresh, measure, wait_for_recording
from vm.guest import Guest

MIB = 2**20
UNIT = "/etc/systemd/system/odd.service"
WANTED = "/etc/systemd/system/multi-user.target.wants/odd.service"
MAKE_HOME = """mkdir -p /home/user/Photos; cd /home/user; head -c 3M /dev/urandom >/run/photo
for n in $(seq 127); do cp /run/photo Photos/$n.jpg; done
for n in $(seq 40); do mkdir -p Mail/$n; (cd Mail/$n; seq 100 | split -l 1); done"""
BACKUP = """[Service]
ExecStart=sh -c '{}tar --create /home | cat >/dev/null'
{}
"""
IDLE_BACKUP = BACKUP.format("", "Nice=19\nIOSchedulingClass=idle")
PLAIN_BACKUP = BACKUP.format("until systemctl -q is-active default.target; do sleep 1; done; ", "")
# As for an encrypted /home. Nobody answers, and a splash screen spins meanwhile.
PROMPT = """[Unit]
DefaultDependencies=no
Before=sysinit.target
[Service]
Type=oneshot
ExecStart=-sh -c 'timeout 30 sh -c "while :; do :; done" & \\
    systemd-ask-password --no-tty --timeout=30 Passphrase'
"""


def add_unit(guest, text):
    guest.put(UNIT, text)
    guest.symlink(WANTED, UNIT)


def listed_paths(guest, folder):
    return {item["path"] for item in shown_list(guest)["extents"]
            if item["kind"] == "data" and item["path"].startswith(folder)}


def prefetched_boot(guest, **settings):
    with guest.boot(**settings) as boot:
        boot.status = status(finish_refresh(boot))
    return boot


@pytest.fixture(scope="module")
def with_home():
    with Guest() as guest:
        with guest.boot(model="instant", options="rd.bootwarm=0", observe=False) as boot:
            boot.wait_ready().check(MAKE_HOME)
        yield guest


@pytest.mark.parametrize("backup", [IDLE_BACKUP, PLAIN_BACKUP], ids=["idle", "normal"])
def test_backup_in_the_recorded_boot_is_not_prefetched(with_home, cycle, backup):
    with with_home.clone() as guest:
        add_unit(guest, backup)
        with guest.boot(observe=False) as boot:
            wait_for_recording(boot)
            bulk_bytes = status(boot)["measured"]["bulk_bytes"]
            profile = boot.check("bootwarm export")
        guest.remove(WANTED)
        n_bytes, usual_bytes = (boot.figures().bytes_read
                                for boot in (measure(guest), cycle.prefetched))
        print(f"\nLeft out {bulk_bytes}; then read {n_bytes}, against {usual_bytes} with no backup")
        assert bulk_bytes > 50 * MIB and not listed_paths(guest, "/home/user/")
        assert backup != IDLE_BACKUP or "/home/user/" not in profile
        assert n_bytes <= 1.25 * usual_bytes


def test_list_that_is_mostly_waste_is_cut_after_one_boot(recorded):
    with recorded.clone() as guest:
        guest.put("/srv/photo", b"x" * 100 * MIB)
        with guest.boot(model="instant", options="rd.bootwarm=0", observe=False) as boot:
            boot.wait_ready().check(
                f"bootwarm export >/run/profile; printf '/srv/photo\\t0+{100 * MIB}@9000\\n' |"
                f" bootwarm build - /run/profile -o {LIST}")
        first, second = (prefetched_boot(guest, model="instant", options="rd.bootwarm.wait=all")
                         for _ in range(2))
    print("\nPrefetched:", replayer_bytes(first), replayer_bytes(second))
    assert "prefetched for nothing" in first.status["summary"]
    assert replayer_bytes(second) <= replayer_bytes(first) - 95 * MIB


def test_waiting_for_a_passphrase_is_no_slowness(recorded):
    """Five boots wait before the root is mounted, and a sixth after it."""
    typist = {"/var/lib/dracut/hooks/pre-mount/10-typist.sh": "sleep 30\n"}
    with recorded.clone() as guest:
        boots = [prefetched_boot(guest, initramfs_files=typist, observe=False) for _ in range(5)]
        add_unit(guest, PROMPT)
        boots.append(prefetched_boot(guest, observe=False))
    history = boots[-1].status["history"]
    print("\nBoot and working times:", [(boot["boot_ms"], boot["working_ms"]) for boot in history])
    assert [boot["kind"] for boot in history] == ["recorded"] + 6 * ["prefetched"]
    assert [boot.status["backoff"] for boot in boots] == 6 * [None]
    # These are waits that the test put in, and no measure of speed.
    usual_ms = history[0]["boot_ms"] - history[0]["working_ms"]
    assert all(boot["boot_ms"] - boot["working_ms"] > usual_ms + 15000 for boot in history[1:])
