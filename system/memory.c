#include "system/memory.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>

#include "system/cgroup.h"

/* The other half is for the programs that the boot starts. */
#define BUDGET_SHARE_OF_AVAILABLE 2
/* Well above where the kernel starts to evict, which would be the pages that we read first. */
#define SHORT_SHARE_OF_TOTAL 10

uint64_t memory_budget_bytes(const struct settings *settings)
{
	static const char label[] = "MemAvailable:";
	AUTO_FREE char *text = NULL;
	const char *line;
	size_t n_bytes;

	if (settings->budget_bytes != BUDGET_AUTO)
		return settings->budget_bytes;
	if (read_whole_file(AT_FDCWD, "/proc/meminfo", 64 * KIB, &text, &n_bytes) < 0)
		return UINT64_MAX;
	line = strstr(text, label);
	return line ? strtoull(line + strlen(label), NULL, 10) * KIB / BUDGET_SHARE_OF_AVAILABLE
		    : UINT64_MAX;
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
