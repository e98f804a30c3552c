#!/bin/sh
mount -t proc proc /proc
[ -e /sys/class ] || mount -t sysfs sysfs /sys
mount -a
