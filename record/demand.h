/* Tells when a boot's reading has died down. Prefetched pages count too, at their first use. */
#pragma once

#include <stdint.h>

/* A boot is busy while it needs this many new pages in the settling time: 1 MiB. */
#define DEMAND_BUSY_PAGES 256
/* A file's first page counts as this many, since each small file costs the disk a seek. */
#define DEMAND_FILE_PAGES 16

/* A ring of the times at which the latest pages were first needed. It starts as all zeroes. */
struct demand {
	uint32_t times_ms[DEMAND_BUSY_PAGES];
	unsigned oldest;
};

static inline void demand_add(struct demand *demand, unsigned n_pages, uint32_t time_ms)
{
	while (n_pages-- > 0) {
		demand->times_ms[demand->oldest] = time_ms;
		demand->oldest = (demand->oldest + 1) % DEMAND_BUSY_PAGES;
	}
}

/* After this time, fewer than DEMAND_BUSY_PAGES were needed. */
static inline uint32_t demand_quiet_since_ms(const struct demand *demand)
{
	return demand->times_ms[demand->oldest];
}
