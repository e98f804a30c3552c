#!/bin/sh
# Refreshes bootwarm's list after a kernel is added or removed, unless dpkg's hook will do so.
test -n "$DPKG_RUNNING_VERSION" || test ! -x @PREFIX@/bin/bootwarm ||
	@PREFIX@/bin/bootwarm refresh --hook >&2 || true
