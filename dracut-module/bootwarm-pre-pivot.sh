#!/bin/sh
# Runs the replayer just before the root switch.
# The initramfs's init sources this file, so it must not exit.

@LIBDIR@/bootwarm/bootwarm-replay "$NEWROOT" || :
