#!/bin/bash
# Adds the replayer, its udev rule, its hook and its units to a dracut initramfs.
# dracut sources this file, and sets the variables used here.
# shellcheck disable=SC2154

# 255 means "only if configured", as `bootwarm enable` does. Returning 1 would make dracut fail.
check() {
	return 255
}

depends() {
	return 0
}

bootwarm_install_unit() {
	inst_simple "$moddir/$1" "$systemdsystemunitdir/$1"
	$SYSTEMCTL -q --root "$initdir" add-wants initrd.target "$1"
}

install() {
	[[ -z $IN_KDUMP ]] || return 0
	if [[ ! -x $dracutsysrootdir@LIBDIR@/bootwarm/bootwarm-replay ]]; then
		dwarn "bootwarm-replay is missing, so this initramfs will not prefetch"
		return 0
	fi

	inst_simple @LIBDIR@/bootwarm/bootwarm-replay
	inst_simple @LIBDIR@/bootwarm/59-bootwarm.rules /usr/lib/udev/rules.d/59-bootwarm.rules
	# Runs after the hook that mounts /usr. Needed with systemd too, if the unit ran too early.
	inst_hook pre-pivot 60 "$moddir/bootwarm-pre-pivot.sh"

	dracut_module_included systemd || return 0
	bootwarm_install_unit bootwarm-replay.service
	# Under systemd, hooks run only if the dracut-systemd module is included.
	dracut_module_included dracut-systemd || bootwarm_install_unit bootwarm-replay-late.service
}
