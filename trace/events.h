/* The trace events that are enabled for a boot or a command, and that the recorder reads. */
#pragma once

#include "system/paths.h"

enum event_meaning {
	EVENT_PAGES_ADDED,
	/* A write also adds a page to the cache. This event tells that apart from a read. */
	EVENT_BYTES_WRITTEN,
	EVENT_PAGES_REMOVED,
	EVENT_RECLAIM_BEGINS,
	EVENT_RECLAIM_ENDS,
	/* Forks and exits show the priority of short-lived tasks. They use only start. */
	EVENT_TASK_FORKED,
	EVENT_TASK_EXITED,
	/* Uses of cached data; a boot needs "exact". For pages, amount is the last page. */
	EVENT_PAGES_USED,
	EVENT_PAGES_MAPPED,
	EVENT_BYTES_USED,
	EVENT_LOOKED_UP, /* only for a command */
};

/* Fields are given by name, since their order and size change between kernels. */
struct trace_event {
	const char *system; /* NULL for one of bootwarm's kprobes */
	const char *name;
	enum event_meaning meaning;
	const char *device, *inode, *start, *amount;
};

/* Only the first event is required. */
static const struct trace_event trace_events[] __attribute__((unused)) = {
	{ "filemap", "mm_filemap_add_to_page_cache", EVENT_PAGES_ADDED, "s_dev", "i_ino", "index",
	  "order" },
	{ "ext4", "ext4_da_write_begin", EVENT_BYTES_WRITTEN, "dev", "ino", "pos", "len" },
	{ "ext4", "ext4_write_begin", EVENT_BYTES_WRITTEN, "dev", "ino", "pos", "len" },
	{ "f2fs", "f2fs_write_begin", EVENT_BYTES_WRITTEN, "dev", "ino", "pos", "len" },
	{ "xfs", "xfs_file_buffered_write", EVENT_BYTES_WRITTEN, "dev", "ino", "offset", "count" },
	{ "filemap", "mm_filemap_delete_from_page_cache", EVENT_PAGES_REMOVED, "s_dev", "i_ino",
	  "index", "order" },
	{ "vmscan", "mm_vmscan_direct_reclaim_begin", .meaning = EVENT_RECLAIM_BEGINS },
	{ "vmscan", "mm_vmscan_direct_reclaim_end", .meaning = EVENT_RECLAIM_ENDS },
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
