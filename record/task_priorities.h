/* Tells which of a boot's tasks ran in the background: at nice 10 or more, or in an idle class. */
#pragma once

#include "base/table.h"
#include "base/util.h"

/* All zeroes is empty. */
struct task_priorities {
	struct table tasks;
};

void task_priorities_done(struct task_priorities *priorities);

/* Samples all tasks. Call it often: no trace event shows that a task is in an idle class. */
void task_priorities_sample(struct task_priorities *priorities, uint32_t now_ms);

/* From trace events, for the tasks that end between two samples. */
void task_priorities_note_fork(struct task_priorities *priorities, uint32_t parent, uint32_t child);
void task_priorities_note_exit(struct task_priorities *priorities, uint32_t pid,
			       uint64_t kernel_priority);

/* Whether the task was in the background at time_ms, by the trace's clock. */
bool task_is_background(struct task_priorities *priorities, uint32_t pid, uint32_t time_ms);
