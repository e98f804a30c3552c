/* Works out a replay's memory budget from the settings, /proc/meminfo and the cgroups. */
#include "system/memory.h"

#include <fcntl.h>
#include <sys/sysinfo.h>

#include "system/cgroup.h"
#include "system/counters.h"

/* A replay takes half of the available memory, and leaves half to the programs being started. */
#define BUDGET_SHARE_OF_AVAILABLE 2
/* Stop well before the kernel starts to evict, since it would evict the pages prefetched first. */
#define SHORT_SHARE_OF_TOTAL 10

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
