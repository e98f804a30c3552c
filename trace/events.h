/* The trace events that are turned on for a boot or a command, and that the recorder reads. */
#pragma once

#include "system/paths.h"

enum event_meaning {
	EVENT_PAGES_ADDED,
	/* Writing a page adds it to the cache too, and that is no read. */
	EVENT_BYTES_WRITTEN,
	EVENT_PAGES_REMOVED,
	EVENT_RECLAIM_BEGINS,
	EVENT_RECLAIM_ENDS,
	/* These two tell the priority of a short-lived task. Their one field is given as start. */
	EVENT_TASK_FORKED,
	EVENT_TASK_EXITED,
	/* These three are on only with the "exact" setting. A run of pages is given by its last. */
	EVENT_PAGES_USED,
	EVENT_PAGES_MAPPED,
	EVENT_BYTES_USED,
	EVENT_LOOKED_UP, /* only for a command */
};

/* Fields are given by name, since their order and size change between kernels. */
struct trace_event {
	const char
		*system; /* NULL for a kprobe of ours, whose group is named as its trace instance */
	const char *name;
	enum event_meaning meaning;
	const char *device, *inode, *start, *amount;
};

#define REQUIRED_EVENT_PATH "events/filemap/mm_filemap_add_to_page_cache"
#define ACCESS_EVENT_PATH "events/filemap/mm_filemap_fault"
#define FAULT_AROUND_NAME "fault_around_bytes"
#define FAULT_AROUND_PATH "/sys/kernel/debug/" FAULT_AROUND_NAME
#define KERNEL_BTF_PATH "/sys/kernel/btf/vmlinux"

/* Only the first must exist. */
static const struct trace_event trace_events[] __attribute__((unused)) = {
	{ "filemap", "mm_filemap_add_to_page_cache", EVENT_PAGES_ADDED, "s_dev", "i_ino", "index",
	  "order" },
	{ "ext4", "ext4_da_write_begin", EVENT_BYTES_WRITTEN, "dev", "ino", "pos", "len" },
	{ "ext4", "ext4_write_begin", EVENT_BYTES_WRITTEN, "dev", "ino", "pos", "len" },
	{ "f2fs", "f2fs_write_begin", EVENT_BYTES_WRITTEN, "dev", "ino", "pos", "len" },
	{ "xfs", "xfs_file_buffered_write", EVENT_BYTES_WRITTEN, "dev", "ino", "offset", "count" },
	{ "filemap", "mm_filemap_delete_from_page_cache", EVENT_PAGES_REMOVED, "s_dev", "i_ino",
	  "index", "order" },
	{ "vmscan", "mm_vmscan_direct_reclaim_begin", EVENT_RECLAIM_BEGINS, NULL, NULL, NULL,
	  NULL },
	{ "vmscan", "mm_vmscan_direct_reclaim_end", EVENT_RECLAIM_ENDS, NULL, NULL, NULL, NULL },
	{ "sched", "sched_process_fork", EVENT_TASK_FORKED, NULL, NULL, "child_pid", NULL },
	{ "sched", "sched_process_exit", EVENT_TASK_EXITED, NULL, NULL, "prio", NULL },
	{ "filemap", "mm_filemap_fault", EVENT_PAGES_MAPPED, "s_dev", "i_ino", "index", "index" },
	{ "filemap", "mm_filemap_map_pages", EVENT_PAGES_MAPPED, "s_dev", "i_ino", "index",
	  "last_index" },
	{ "filemap", "mm_filemap_get_pages", EVENT_PAGES_USED, "s_dev", "i_ino", "index",
	  "last_index" },
	{ NULL, "fault", EVENT_PAGES_MAPPED, "dev", "ino", "first", "first" },
	{ NULL, "map", EVENT_PAGES_MAPPED, "dev", "ino", "first", "last" },
	{ NULL, "read", EVENT_BYTES_USED, "dev", "ino", "pos", "count" },
	{ NULL, "access", EVENT_LOOKED_UP, "dev", "ino", "ino", "mask" },
	{ NULL, "stat", EVENT_LOOKED_UP, "dev", "ino", "ino", "mask" },
	{ NULL, "follow", EVENT_LOOKED_UP, "dev", "ino", "ino", "mask" },
	{ NULL, "readlink", EVENT_LOOKED_UP, "dev", "ino", "ino", "mask" },
};

/* Why a mounted tracefs cannot record, in the same words at boot and afterwards. */
#define NO_TRACEFS_TEXT "this kernel has no tracefs (CONFIG_FTRACE)"
#define LOCKED_DOWN_TEXT "tracefs is locked down or turned off (see the kernel option lockdown=)"
#define NO_EVENT_TEXT "this kernel lacks the trace event filemap:mm_filemap_add_to_page_cache"
