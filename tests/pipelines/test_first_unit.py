"""A Debian server with no generator, whose initramfs lacks bootwarm: the first unit starts it."""

import json
import shutil

from vm import SERVER, Guest, finish_recording, share_prefetched
from vm.cycle import finish_refresh
from vm.ext4 import Image
from vm.host import build_dir, run
from vm.product import staged_product

BOOT = {"initramfs": "plain", "timeout": 1200}


def test_the_first_unit_records_and_replays(tmp_path):
    stage = shutil.copytree(staged_product(SERVER), tmp_path / "stage", symlinks=True)
    run(build_dir() / "bootwarm", "disable", "--no-rebuild", "--root", stage)
    with Guest(SERVER, product=False) as guest:
        Image(guest.disk).put_tree(stage)
        guest.remove("/usr/bin/dracut")
        with guest.boot(**BOOT) as cold:
            assert "bootwarm-start.service" in cold.wait_ready().check("bootwarm enable")
        with guest.boot(**BOOT) as recording:
            finish_recording(recording)
        with guest.boot(**BOOT) as warm:
            status = json.loads(finish_refresh(warm).check("bootwarm status --json"))
            journal = warm.check("journalctl --boot --no-pager --output=cat")

    assert status["healthy"] and status["boot"]["started_by"] == "init"
    assert "ordering cycle" not in journal
    share = share_prefetched(cold, warm)
    print(f"{share:.1%} prefetched; cold {cold.figures()}, warm {warm.figures()}")
    # systemd, its libraries, its generators and the units are read before any unit runs.
    assert share >= 0.5
