/* bootwarm's own kprobes, for what a kernel has no trace event for. */
#pragma once

#include "trace/trace.h"

enum kprobe_set {
	KPROBES_USE,	 /* the use of cached pages; skipped where the kernel has events for it */
	KPROBES_LOOKUPS, /* lookups of inodes, which read no block when the cache is warm */
};

/* Adds all kprobes of a set, or none. */
int kprobes_add(const struct trace *trace, enum kprobe_set set);

/* The kernel removes only kprobes whose events are disabled. */
void kprobes_remove(const struct trace *trace, enum kprobe_set set);
