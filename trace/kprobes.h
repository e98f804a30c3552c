/* Kprobes of our own, for what a kernel has no trace event for. Builds with klibc. */
#pragma once

enum kprobe_set {
	KPROBES_USE,	 /* of cached pages, before Linux 6.12 */
	KPROBES_LOOKUPS, /* of inodes, which on a warm cache read no block */
};

/* Adds all of a set's events to the group, or none. */
int kprobes_add(int tracefs_fd, const char *group, enum kprobe_set set);

/* They can be removed only while they are off. */
void kprobes_remove(int tracefs_fd, const char *group, enum kprobe_set set);
