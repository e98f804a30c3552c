#!/bin/sh
# Refreshes bootwarm's list when a kernel comes or goes. Under dpkg, that waits for its own hook.
test -n "$DPKG_RUNNING_VERSION" || test ! -x @PREFIX@/bin/bootwarm ||
	@PREFIX@/bin/bootwarm refresh --hook >&2 || true
