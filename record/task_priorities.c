/* Keeps the priority of each task, from samples and from fork and exit events. */
#include "record/task_priorities.h"

#include <dirent.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A task at this nice value or higher is in the background. It is nice(1)'s default. */
#define BACKGROUND_NICE 10
#define KERNEL_PRIORITY_OF_NICE_0 120
#define IO_PRIORITY_OF_TASK 1
#define IO_CLASS_SHIFT 13
#define IO_CLASS_IDLE 3
/* These two limit the cost of a boot that forks without end. */
#define MAX_TASKS 65536
#define MAX_ANCESTORS 16

struct task {
	uint32_t parent;    /* 0 if unknown */
	uint32_t normal_ms; /* when it was last seen at normal priority */
	bool niced, idle;   /* idle: in the idle class of the disk or the CPU */
	bool asked, answered, exited;
};

void task_priorities_done(struct task_priorities *priorities)
{
	table_done(&priorities->tasks);
}

static struct task *find_task(struct task_priorities *priorities, uint32_t pid)
{
	struct task *task = table_find(&priorities->tasks, &pid, sizeof(pid));

	if (task || pid == 0 || priorities->tasks.n_rows >= MAX_TASKS)
		return task;
	return table_add(&priorities->tasks, &pid, sizeof(pid), sizeof(*task));
}

static void ask_kernel(struct task *task, uint32_t pid)
{
	long io_priority;
	int nice, policy;

	task->asked = true;
	errno = 0;
	nice = getpriority(PRIO_PROCESS, pid);
	policy = sched_getscheduler((pid_t)pid);
	io_priority = syscall(SYS_ioprio_get, IO_PRIORITY_OF_TASK, pid);
	if (errno != 0)
		return;
	task->answered = true;
	task->niced = nice >= BACKGROUND_NICE;
	task->idle = (policy & ~SCHED_RESET_ON_FORK) == SCHED_IDLE ||
		     io_priority >> IO_CLASS_SHIFT == IO_CLASS_IDLE;
}

void task_priorities_sample(struct task_priorities *priorities, uint32_t now_ms)
{
	DIR *processes = opendir("/proc");

	for (struct dirent *entry; processes && (entry = readdir(processes));) {
		uint32_t pid = strtoul(entry->d_name, NULL, 10);
		struct task *task = find_task(priorities, pid);

		if (!task)
			continue;
		ask_kernel(task, pid);
		if (!task->niced && !task->idle)
			task->normal_ms = now_ms;
	}
	if (processes)
		closedir(processes);
}

void task_priorities_note_fork(struct task_priorities *priorities, uint32_t parent, uint32_t child)
{
	struct task *task = find_task(priorities, child);

	if (task)
		task->parent = parent;
}

void task_priorities_note_exit(struct task_priorities *priorities, uint32_t pid,
			       uint64_t kernel_priority)
{
	struct task *task = find_task(priorities, pid);

	if (!task)
		return;
	task->asked = task->exited = true;
	task->niced = kernel_priority >= KERNEL_PRIORITY_OF_NICE_0 + BACKGROUND_NICE;
}

static bool was_lowered_after(const struct task *task, uint32_t time_ms)
{
	return task && (task->niced || task->idle) && task->normal_ms >= time_ms;
}

/* A task that was never sampled, such as a thread, is taken to have its parent's priority. */
bool task_is_background(struct task_priorities *priorities, uint32_t pid, uint32_t time_ms)
{
	bool nice_known = false;

	for (unsigned depth = 0; depth < MAX_ANCESTORS; depth++) {
		struct task *task = find_task(priorities, pid);

		if (!task)
			break;
		if (!task->asked)
			ask_kernel(task, pid);
		if (task->idle || (task->niced && !nice_known))
			return !was_lowered_after(task, time_ms) &&
			       !was_lowered_after(find_task(priorities, task->parent), time_ms);
		if (task->answered)
			break;
		nice_known |= task->exited;
		pid = task->parent;
	}
	return false;
}
