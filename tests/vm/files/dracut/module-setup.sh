#!/bin/bash
# The test guests' own dracut module: marks, the observer and the agent's port.
# shellcheck disable=SC2154 # dracut sets moddir and its kin

check() {
	return 255
}

install() {
	inst_multiple dd mkdir mount umount
	# Debian 13's modprobe loads it by name, and only dracut's systemd modules know that.
	inst_libdir_file 'liblzma.so*'
	inst_simple "$moddir/mark" /usr/local/lib/guest/mark
	inst_hook cmdline 00 "$moddir/guest-observe.sh"
	inst_hook cleanup 99 "$moddir/guest-switch.sh"

	if dracut_module_included systemd; then
		inst_simple "$moddir/guest-mounted.service" "$systemdsystemunitdir/guest-mounted.service"
		$SYSTEMCTL -q --root "$initdir" add-wants initrd-root-fs.target guest-mounted.service
	else
		inst_hook pre-pivot 00 "$moddir/guest-mounted.sh"
		inst_multiple tar sync
	fi
}
