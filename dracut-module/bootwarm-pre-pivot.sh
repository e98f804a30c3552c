#!/bin/sh
# Sourced by the initramfs's init, so it must not exit.

@PREFIX@/lib/bootwarm/bootwarm-replay "$NEWROOT" || :
