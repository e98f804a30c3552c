/* Tells which of a boot's tasks ran in the background: at nice 10 or more, or in an idle class. */
#pragma once

#include "base/table.h"
#include "base/util.h"

/* All zeroes is empty. */
struct task_priorities {
	struct table tasks;
};

void task_priorities_done(struct task_priorities *priorities);

/* Call it often: no trace event shows an idle class, so it must be read while a task runs. */
void task_priorities_sample(struct task_priorities *priorities, uint32_t now_ms);

/* From trace events, for the tasks that end between two samples. */
void task_priorities_note_fork(struct task_priorities *priorities, uint32_t parent, uint32_t child);
void task_priorities_note_exit(struct task_priorities *priorities, uint32_t pid,
			       uint64_t kernel_priority);

/* The answer depends on time_ms, by the trace's clock, since a task may be lowered later. */
bool task_is_background(struct task_priorities *priorities, uint32_t pid, uint32_t time_ms);
