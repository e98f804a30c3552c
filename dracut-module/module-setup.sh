#!/bin/bash
# dracut sources this file, and sets the variables that it uses.
# shellcheck disable=SC2154

# Only on request, which `bootwarm enable` makes. Declining that would make dracut fail.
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
	# After the hook that mounts /usr. With systemd too, for what the unit could not serve.
	inst_hook pre-pivot 60 "$moddir/bootwarm-pre-pivot.sh"

	dracut_module_included systemd || return 0
	bootwarm_install_unit bootwarm-replay.service
	# Under systemd, it is dracut-systemd that runs the hooks.
	dracut_module_included dracut-systemd || bootwarm_install_unit bootwarm-replay-late.service
}
