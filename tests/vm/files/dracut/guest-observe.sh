#!/bin/sh
# Traces every read of the root disk, from before its driver is loaded. guest.observe= is the
# buffer's size in KiB for each CPU. tracefs is unmounted again, so that bootwarm must find its own.
guest_observe() {
	mkdir -p /run/guest-tracefs
	mount -t tracefs tracefs /run/guest-tracefs || return
	set -- "$1" /run/guest-tracefs/instances/observer
	mkdir "$2"
	echo "$1" >"$2/buffer_size_kb"
	echo mono >"$2/trace_clock"
	echo 'dev == 0x800000 && rwbs ~ "R*"' >"$2/events/block/block_bio_queue/filter"
	echo 1 >"$2/events/block/block_bio_queue/enable"
	umount /run/guest-tracefs
}

if guest_buffer_kb=$(getarg guest.observe=); then
	guest_observe "$guest_buffer_kb"
fi
