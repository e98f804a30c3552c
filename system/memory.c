/* Works out a replay's memory budget from the settings, /proc/meminfo and the cgroups. */
#include "system/memory.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysinfo.h>

#include "system/kernel_files.h"

/* A replay takes half of the available memory, and leaves half to the programs being started. */
#define BUDGET_SHARE_OF_AVAILABLE 2
/* Stop when free memory is below 1/10 of all: the kernel would evict the earliest prefetch. */
#define SHORT_SHARE_OF_TOTAL 10

static const struct hierarchy {
	const char *mark; /* before the process's path, in /proc/self/cgroup */
	const char *mount_point;
	const char *usage, *limits[2];
	const char *reclaimable[3]; /* keys of memory.stat */
} hierarchies[] = {
	{ "0::",
	  "sys/fs/cgroup",
	  "memory.current",
	  { "memory.max", "memory.high" },
	  { "active_file", "inactive_file", "slab_reclaimable" } },
	{ ":memory:",
	  "sys/fs/cgroup/memory",
	  "memory.usage_in_bytes",
	  { "memory.limit_in_bytes" },
	  { "total_active_file", "total_inactive_file" } },
};

static uint64_t reclaimable_bytes(const struct hierarchy *hierarchy, int group_fd)
{
	AUTO_FREE char *text = read_small_file(group_fd, "memory.stat");
	uint64_t sum_bytes = 0, n_bytes;

	for (size_t i = 0; i < N_ELEMENTS(hierarchy->reclaimable) && hierarchy->reclaimable[i]; i++)
		if (find_labelled_number(text, hierarchy->reclaimable[i], &n_bytes) >= 0)
			sum_bytes += n_bytes;
	return sum_bytes;
}

static uint64_t available_in_group(const struct hierarchy *hierarchy, int root_fd, const char *path)
{
	AUTO_CLOSE int fd = openat(root_fd, path, O_PATH | O_CLOEXEC, 0);
	uint64_t limit_bytes = UINT64_MAX, used_bytes = 0, n_bytes;

	/* A limit that is not set reads "max". */
	for (size_t i = 0; i < N_ELEMENTS(hierarchy->limits) && hierarchy->limits[i]; i++)
		if (read_number_file(fd, hierarchy->limits[i], &n_bytes) >= 0)
			limit_bytes = MIN(limit_bytes, n_bytes);
	if (limit_bytes == UINT64_MAX)
		return UINT64_MAX;
	read_number_file(fd, hierarchy->usage, &used_bytes);
	n_bytes = reclaimable_bytes(hierarchy, fd);
	used_bytes -= MIN(used_bytes, n_bytes);
	return limit_bytes - MIN(limit_bytes, used_bytes);
}

/* Walks up to the mount point itself, which in a container may be the only visible group. */
static uint64_t available_in_hierarchy(const struct hierarchy *hierarchy, int root_fd,
				       const char *group)
{
	char path[MAX_PATH_BYTES + 1], *below_mount = path + strlen(hierarchy->mount_point), *slash;
	uint64_t least_bytes = UINT64_MAX;

	/* The process is outside its cgroup namespace, so none of the mounted groups holds it. */
	if (path_is_under(group, "/.."))
		return UINT64_MAX;
	snprintf(path, sizeof(path), "%s%s/", hierarchy->mount_point, group);
	while ((slash = strrchr(below_mount, '/'))) {
		uint64_t n_bytes;

		*slash = '\0';
		n_bytes = available_in_group(hierarchy, root_fd, path);
		least_bytes = MIN(least_bytes, n_bytes);
	}
	return least_bytes;
}

uint64_t cgroup_available_bytes(int root_fd)
{
	uint64_t least_bytes = UINT64_MAX;
	AUTO_FREE char *text = read_small_file(root_fd, "proc/self/cgroup");

	for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
		for (size_t i = 0; i < N_ELEMENTS(hierarchies); i++) {
			const char *group = strchr(line, '/');
			const char *mark = strstr(line, hierarchies[i].mark);
			uint64_t available_bytes;

			if (!mark || mark + strlen(hierarchies[i].mark) != group)
				continue;
			available_bytes = available_in_hierarchy(&hierarchies[i], root_fd, group);
			least_bytes = MIN(least_bytes, available_bytes);
		}
	return least_bytes;
}

uint64_t memory_budget_bytes(const struct settings *settings)
{
	AUTO_FREE char *meminfo = NULL;
	uint64_t available_kib;

	if (settings->budget_bytes != BUDGET_AUTO)
		return settings->budget_bytes;
	meminfo = read_small_file(AT_FDCWD, "/proc/meminfo");
	if (find_labelled_number(meminfo, "MemAvailable:", &available_kib) < 0)
		return UINT64_MAX;
	return available_kib * KIB / BUDGET_SHARE_OF_AVAILABLE;
}

void memory_fit_budget_to_cgroup(struct settings *settings)
{
	AUTO_CLOSE int root_fd = open("/", O_PATH | O_CLOEXEC);
	uint64_t allowed_bytes = cgroup_available_bytes(root_fd), budget_bytes;

	if (allowed_bytes == UINT64_MAX)
		return;
	if (settings->budget_bytes == BUDGET_AUTO)
		allowed_bytes /= BUDGET_SHARE_OF_AVAILABLE;
	budget_bytes = memory_budget_bytes(settings);
	settings->budget_bytes = MIN(budget_bytes, allowed_bytes);
}

bool memory_is_short(void)
{
	struct sysinfo memory;

	return sysinfo(&memory) == 0 && memory.freeram < memory.totalram / SHORT_SHARE_OF_TOTAL;
}
