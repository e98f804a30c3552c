/* Sets up and tears down the kernel's trace of a boot or a command. */
#pragma once

#include "base/util.h"
#include "trace/events.h"

#define FAULT_AROUND_NAME "fault_around_bytes"
#define FAULT_AROUND_DEFAULT_BYTES 65536u
#define KERNEL_BTF_PATH "/sys/kernel/btf/vmlinux"
/* If the kernel has this event (Linux 6.12), the use of pages is seen without kprobes. */
#define USE_EVENT_PATH "events/filemap/mm_filemap_fault"

struct trace {
	const char *name; /* of the trace instance, and of the group of its kprobes */
	const char *tracefs_path, *fault_around_path, *btf_path;
	int tracefs_fd, fault_around_fd;
	char saved_fault_around[24]; /* the value to put back; empty if there is none */
};

#define TRACE_NAMED(name)                                                                          \
	((struct trace){ name, TRACEFS_PATH, "/sys/kernel/debug/" FAULT_AROUND_NAME,               \
			 KERNEL_BTF_PATH, -1, -1, "" })

/* instance.c. These four say in the fault why the kernel cannot trace. Checks change nothing. */
int trace_check_kernel(struct fault *fault);
int trace_check_exact(struct fault *fault);
int trace_mount(struct fault *fault);
int trace_open(struct trace *trace, struct fault *fault);

/* Only closes the descriptors: the trace goes on. */
void trace_close(struct trace *trace);

int trace_create(const struct trace *trace, struct fault *fault);
int trace_remove(const struct trace *trace);

/* Writes to a file of the instance. */
int trace_set(const struct trace *trace, const char *file, const char *value);

/* max_bytes is for all CPUs together. A system with little memory gets less. */
int trace_size_buffer(const struct trace *trace, uint64_t max_bytes);

/* Skips an optional event that the kernel lacks. filter may be NULL. */
int trace_enable(const struct trace *trace, const struct trace_event *event, const char *filter);

/* Describes an error in setting a trace up, and returns it. */
int trace_describe_error(struct fault *fault, int error);

/* kprobes.c */
enum kprobe_set {
	KPROBES_USE,	 /* the use of cached pages; skipped where the kernel has events for it */
	KPROBES_LOOKUPS, /* lookups of inodes, which read no block when the cache is warm */
};

/* Adds all kprobes of a set, or none. The kernel removes only those that are disabled. */
int kprobes_add(const struct trace *trace, enum kprobe_set set);
void kprobes_remove(const struct trace *trace, enum kprobe_set set);

/* fault_around.c */
void trace_open_fault_around(struct trace *trace);

/*
 * Sets fault_around_bytes to one page, and returns the value now in force. The old value is first
 * written to note_fd after note_prefix, so that it can be put back even if this process is killed.
 */
uint32_t trace_suspend_fault_around(struct trace *trace, int note_fd, const char *note_prefix);
void trace_restore_fault_around(struct trace *trace);

/* guard.c */
enum guard_wakeup {
	WAKEUP_IDLE,
	WAKEUP_ORDER, /* orders_fd can be read */
	WAKEUP_END,   /* the recorder has hung up, or the deadline has passed */
};

/* Waits for half a second at most. orders_fd may be negative. */
enum guard_wakeup trace_guard_wait(int recorder_fd, int orders_fd, uint64_t deadline_ms);

/* Undoes everything but the instance itself, whose buffers can still be read. */
void trace_stop(struct trace *trace);

/* Stops and removes a trace that another process set up. The saved value may be NULL. */
void trace_tear_down(struct trace trace, const char *saved_fault_around);
