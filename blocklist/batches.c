/*
 * Chooses a list's batches by timing every way of cutting it on the disk model. One sweep costs the
 * disk least, but the boot must wait for all of it; each further batch adds seeks.
 */
#include "blocklist/plan.h"

#include <stdlib.h>
#include <string.h>

#include "blocklist/disk_model.h"

/* A batch is a run of slices, each with about the same number of bytes. */
#define N_SLICES 16
/* Nearby data up to this size shares a batch: seeking back to it would cost more. */
#define CLUSTER_BYTES (4 * MIB)
/*
 * The recorded times include waits for a disk of unknown speed. So assume that a prefetched boot is
 * twice as fast, and lasts at most a few sweeps. On a faster disk, extra batches cost little.
 */
#define BOOT_SPEED_UP 2
#define BOOT_IN_SWEEPS 3
/* Weights of a stall in the boot, of the delay to the root switch, and of plain disk time. */
#define STALL_WEIGHT 4
#define HOLD_WEIGHT 2
#define DISK_WEIGHT 1

#define NSEC_PER_MS UINT64_C(1000000)

struct slicing {
	const struct disk_model *model;
	uint32_t *due_ms; /* for each extent */
	uint32_t start_ms[N_SLICES];
	unsigned n_slices;
	uint64_t sweep_nsec[N_SLICES][N_SLICES]; /* of a batch, by its first and last slice */
	uint64_t need_nsec[N_SLICES];		 /* when a slice is needed, from the root switch */
};

static uint64_t end_of(const struct list_extent *extent)
{
	return extent->physical_bytes + extent->length_bytes;
}

static bool joins_cluster(const struct list *list, const struct disk_model *model,
			  const struct list_extent *first, const struct list_extent *next)
{
	return list_extent_filesystem(list, first) == list_extent_filesystem(list, next) &&
	       !((first->flags | next->flags) & EXTENT_NO_ADDRESS) &&
	       next->physical_bytes <= end_of(next - 1) + model->look_ahead_bytes &&
	       end_of(next) - first->physical_bytes <= CLUSTER_BYTES;
}

/* Extents that lie close together on the disk are all due at the earliest use of any of them. */
static void find_due_times(const struct list *list, size_t first, struct slicing *slicing)
{
	const struct list_extent *extents = list->extents;

	while (first < list->n_extents) {
		uint32_t due_ms = extents[first].first_use_ms;
		size_t end = first + 1;

		for (; end < list->n_extents &&
		       joins_cluster(list, slicing->model, &extents[first], &extents[end]);
		     end++)
			due_ms = MIN(due_ms, extents[end].first_use_ms);
		while (first < end)
			slicing->due_ms[first++] = due_ms;
	}
}

struct due_bytes {
	uint32_t due_ms, n_bytes;
};

static int compare_due_times(const void *left, const void *right)
{
	return COMPARE(((const struct due_bytes *)left)->due_ms,
		       ((const struct due_bytes *)right)->due_ms);
}

static int cut_slices(const struct list *list, size_t first_data, struct slicing *slicing)
{
	size_t n_data = list->n_extents - first_data;
	AUTO_FREE struct due_bytes *due = calloc(n_data, sizeof(*due));
	uint64_t left_bytes = 0, slice_bytes = 0;

	if (!due)
		return -ENOMEM;
	for (size_t i = 0; i < n_data; i++) {
		due[i] = (struct due_bytes){ slicing->due_ms[first_data + i],
					     list->extents[first_data + i].length_bytes };
		left_bytes += due[i].n_bytes;
	}
	qsort(due, n_data, sizeof(*due), compare_due_times);

	for (size_t i = 0; i < n_data && slicing->n_slices < N_SLICES;) {
		uint64_t share_bytes = left_bytes / (N_SLICES - slicing->n_slices + 1),
			 group_bytes = 0;
		uint32_t due_ms = due[i].due_ms;

		for (; i < n_data && due[i].due_ms == due_ms; i++)
			group_bytes += due[i].n_bytes;
		/* Start a slice if this time's data does not fit, so no earlier data waits. */
		if (slicing->n_slices == 0 || slice_bytes + group_bytes > share_bytes) {
			slicing->start_ms[slicing->n_slices++] = due_ms;
			left_bytes -= TAKE(slice_bytes, 0);
		}
		slice_bytes += group_bytes;
	}
	return 0;
}

static unsigned slice_of(const struct slicing *slicing, size_t extent)
{
	unsigned slice = 0;

	while (slice + 1 < slicing->n_slices &&
	       slicing->start_ms[slice + 1] <= slicing->due_ms[extent])
		slice++;
	return slice;
}

/* Times every possible batch in one pass over the list, each with a disk head of its own. */
static void time_sweeps(const struct list *list, struct slicing *slicing)
{
	struct disk_head heads[N_SLICES][N_SLICES] = { 0 };

	for (size_t i = 0; i < list->n_extents; i++) {
		struct disk_read read = { list->extents[i].physical_bytes,
					  list->extents[i].length_bytes, 0 };
		unsigned slice = slice_of(slicing, i);

		for (unsigned first = 0; first <= slice; first++) {
			for (unsigned last = slice; last < slicing->n_slices; last++) {
				uint64_t *clock_nsec = &slicing->sweep_nsec[first][last];
				struct disk_cost cost = disk_read_cost(
					slicing->model, &heads[first][last], &read, *clock_nsec);

				heads[first][last] = cost.head;
				*clock_nsec += cost.total_nsec;
			}
		}
	}
}

/*
 * A cold boot starts with one process that waits for every read, and only later has work to do
 * meanwhile. With the waits gone, a share x of its time therefore shrinks to about x * x.
 */
static void time_needs(struct slicing *slicing)
{
	unsigned last = slicing->n_slices - 1;
	uint64_t span_ms, boot_nsec;

	if (last > 0 && slicing->start_ms[last] == TIME_UNKNOWN)
		last--;
	span_ms = MAX(slicing->start_ms[last] - slicing->start_ms[0], 1);
	boot_nsec = MIN(span_ms * NSEC_PER_MS / BOOT_SPEED_UP,
			slicing->sweep_nsec[0][slicing->n_slices - 1] * BOOT_IN_SWEEPS);
	for (unsigned i = 0; i < slicing->n_slices; i++) {
		uint64_t since_ms = MIN(slicing->start_ms[i] - slicing->start_ms[0], span_ms);

		slicing->need_nsec[i] = boot_nsec / span_ms * since_ms / span_ms * since_ms;
	}
}

/*
 * The cost of one way of cutting: bit i of cuts ends a batch after slice i. Only the first batch
 * holds the root switch, since holding a second is never better than a larger first one.
 */
static uint64_t cost_of_cuts(const struct slicing *slicing, unsigned cuts)
{
	uint64_t hold_nsec = 0, disk_nsec = 0, stall_nsec = 0;

	for (unsigned first = 0, last = 0; last < slicing->n_slices; last++) {
		uint64_t needed_nsec = hold_nsec + stall_nsec + slicing->need_nsec[first];

		if (last + 1 < slicing->n_slices && !(cuts >> last & 1))
			continue;
		disk_nsec += slicing->sweep_nsec[first][last];
		if (first == 0)
			hold_nsec = disk_nsec;
		else if (disk_nsec > needed_nsec)
			stall_nsec += disk_nsec - needed_nsec;
		first = last + 1;
	}
	return HOLD_WEIGHT * hold_nsec + STALL_WEIGHT * stall_nsec + DISK_WEIGHT * disk_nsec;
}

static unsigned best_cuts(const struct slicing *slicing)
{
	uint64_t least = UINT64_MAX;
	unsigned best = 0;

	for (unsigned cuts = 0; cuts < (1u << slicing->n_slices) / 2; cuts++) {
		uint64_t cost = cost_of_cuts(slicing, cuts);

		if (cost < least) {
			least = cost;
			best = cuts;
		}
	}
	return best;
}

/* Whether most extents lie on file systems with no addresses whose type begins so. */
static bool is_mostly_unplaced(const struct list *list, const char *type)
{
	size_t n_unplaced = 0;

	for (size_t i = 0; i < list->n_extents; i++) {
		const struct list_filesystem *filesystem =
			&list->filesystems[list_extent_filesystem(list, &list->extents[i])];

		n_unplaced += (filesystem->flags & FS_NO_ADDRESSES) &&
			      strncmp(filesystem->type, type, strlen(type)) == 0;
	}
	return n_unplaced * 2 > list->n_extents;
}

int plan_batches(struct list *list)
{
	AUTO_FREE uint32_t *due_ms = calloc(list->n_extents + 1, sizeof(*due_ms));
	struct slicing slicing = { .model = disk_model_find("hdd"), .due_ms = due_ms };
	size_t first_data = 0;
	unsigned cuts;

	/* Metadata is small, so all of it goes into batch 0, and no open waits for the disk. */
	while (first_data < list->n_extents && list->extents[first_data].kind == EXTENT_METADATA)
		first_data++;
	/* On btrfs most of the wait is for lookups, and each sweep costs as much as the first. */
	if (first_data == list->n_extents || is_mostly_unplaced(list, "btrfs"))
		return 0;
	if (!due_ms)
		return -ENOMEM;
	find_due_times(list, first_data, &slicing);
	if (cut_slices(list, first_data, &slicing) < 0)
		return -ENOMEM;
	if (is_mostly_unplaced(list, "")) {
		/* With no addresses, any batch may sweep the whole disk, so make just two. */
		cuts = slicing.n_slices > 1 ? 1u << (slicing.n_slices / 2 - 1) : 0;
	} else {
		time_sweeps(list, &slicing);
		time_needs(&slicing);
		cuts = best_cuts(&slicing);
	}
	for (size_t i = first_data; i < list->n_extents; i++)
		list->extents[i].batch =
			__builtin_popcount(cuts & ((1u << slice_of(&slicing, i)) - 1));
	return 0;
}
