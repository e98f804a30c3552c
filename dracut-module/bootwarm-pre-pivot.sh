#!/bin/sh
# Sourced by the initramfs's init, so it must not exit.

@LIBDIR@/bootwarm/bootwarm-replay "$NEWROOT" || :
