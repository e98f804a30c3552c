"""`gather`, `status` and `gather = yes` on a real system, from the request to the second time."""

import json

from probes import lasting_blocks, status
from vm import measure
from vm.aging import REINSTALL
from vm.cycle import finish_refresh

LIMIT = "/var/lib/bootwarm/limit"


def gather(boot, *options):
    return json.loads(boot.check(f"bootwarm gather --json {' '.join(options)}"))


def is_advised(boot):
    advice = json.loads(boot.check("bootwarm report --json"))["advice"]
    return any(item["kind"] == "gather" for item in advice)


def test_a_system_is_gathered_when_asked_and_again_by_itself_after_an_update(recorded):
    with recorded.clone() as guest:
        guest.put("/usr/local/bin/reinstall", REINSTALL, 0o755)
        with guest.boot() as scattered:
            finish_refresh(scattered)
            print(scattered.check("bootwarm status; bootwarm gather --dry-run"))
            assert is_advised(scattered) and not status(scattered)["gathering"]["requested"]
            refusal = scattered.run("runuser -u nobody bootwarm gather")
            assert refusal.status == 1 and "as root" in refusal.stderr
            plan = gather(scattered)
            assert plan["requested"] and plan["gain"] >= 0.1
            assert "gathers" in status(scattered)["next_boot"]["reason"]
        old_blocks = lasting_blocks(guest)
        guest.put(LIMIT, f"{2**30}\n")

        with guest.boot(initramfs="plain") as gathering:
            facts = status(finish_refresh(gathering))["gathering"]
            assert facts["last"]["state"] == "finished" and not facts["requested"]
            assert facts["last"]["moved_bytes"] > 0.9 * plan["bytes"]
            assert "nothing is moved" in gathering.check("bootwarm gather")
            assert not is_advised(gathering)
            assert not status(gathering)["gathering"]["requested"]
            assert "data_err" not in gathering.check("cat /proc/mounts")
        assert len(lasting_blocks(guest) & old_blocks) < 0.2 * len(old_blocks)
        assert guest.exists(LIMIT), "a gathering must not end a backoff"
        guest.remove(LIMIT)

        guest.put("/etc/bootwarm.conf", "gather = yes\n")
        with guest.boot() as gathered:
            print(plan, scattered.figures(), gathered.figures())
            assert gathered.figures().disk_seconds < 0.9 * scattered.figures().disk_seconds
            assert not status(finish_refresh(gathered))["gathering"]["requested"]
            gathered.check("reinstall $(cd /var/lib/dpkg/info; ls *.list | grep -v ^linux- | "
                           "sed 's/.list$//' | grep -E '^(lib|systemd|udev|postgresql)'); "
                           "bootwarm refresh --hook")
            assert status(gathered)["gathering"]["estimate"]["gain"] >= 0.1

        # As if a boot of another kernel had refused, with the disk as slow as it can be.
        guest.put("/var/lib/bootwarm/gathering", "gathering=refused\ndisk_ms=1000000\n")
        with guest.boot() as updated:
            assert status(finish_refresh(updated))["gathering"]["requested"]
        assert "bootwarm: gathering finished" in measure(guest).console
