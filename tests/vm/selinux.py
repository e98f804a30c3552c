"""A guest with Debian's SELinux policy enforced, and with rpm."""

import re

from .host import cached, copy_disk, progress
from .images import disk_image
from .packaged import GENERATOR_FILES, OVERLAYS, PACKAGES, FreshGuest
from .recipes import Recipe

RECIPE = Recipe("selinux", (*PACKAGES, "dracut", "rpm", "selinux-policy-default", "auditd"),
                OVERLAYS)
# The backlog keeps every denial from before auditd starts.
OPTIONS = "security=selinux audit=1 audit_backlog_limit=8192"
# The host's commands run in the context of root's login.
AGENT_DROP_IN = """[Service]
ExecStart=
ExecStart=/bin/sh /usr/local/lib/guest/agent
SELinuxContext=unconfined_u:unconfined_r:unconfined_t:s0-s0:c0.c1023
"""
AUDIT_LOG = "/var/log/audit/audit.log"
RELABEL = f"""
setfiles -F /etc/selinux/default/contexts/files/file_contexts /
chcon --type=bin_t /usr/local/lib/guest/*
systemctl kill auditd; sleep 2; : >{AUDIT_LOG}
"""


def labelled_disk():
    def build(folder):
        progress("Labelling the SELinux guest's files (once)")
        with FreshGuest("dracut", RECIPE) as guest:
            guest.put("/etc/systemd/system/guest-agent.service.d/login.conf", AGENT_DROP_IN)
            guest.remove("/.autorelabel")
            with guest.boot(model="instant", observe=False,
                            options=f"{OPTIONS} enforcing=0") as boot:
                boot.wait_ready().check(RELABEL)
            copy_disk(guest.disk, folder / "disk")

    inputs = [disk_image(RECIPE), GENERATOR_FILES["dracut"], AGENT_DROP_IN, RELABEL]
    return cached("selinux-labelled-disk", inputs, build) / "disk"


class EnforcingGuest(FreshGuest):
    """A file that put() makes has no label until the guest runs restorecon on it."""

    def __init__(self, disk=None):
        super().__init__("dracut", RECIPE, disk or labelled_disk())

    def boot(self, options="", **settings):
        return super().boot(options=f"{OPTIONS} enforcing=1 {options}", **settings)

    def denials(self):
        """The denials of all the guest's boots so far."""
        return re.findall(r"^type=(?:\w*AVC .*denied|SELINUX_ERR).*",
                          self.get(AUDIT_LOG).decode(errors="replace"), re.MULTILINE)
