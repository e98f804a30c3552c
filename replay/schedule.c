#include "replay/schedule.h"

#include <errno.h>
#include <stdlib.h>

#include "blocklist/kernel_modules.h"

/* The head passes over a gap anyway, and a string of tiny commands falls behind the platter. */
#define ROTATING_GAP_BYTES (64 * KIB)
/* Up to this, reading across a gap takes no longer than half a turn of the platter. */
#define WIDEST_GAP_BYTES (512 * KIB)
/* On flash, neighbours are joined whenever they are used, up to this size. */
#define FLASH_READ_BYTES (256 * KIB)
/* In order of need, metadata goes this far ahead, so that opening a file does not wait for it. */
#define METADATA_LEAD_MS 3000

/* A kernel with larger pages than the list's reads each one whole, and the budget is to count that.
 */
static void round_to_pages(const struct schedule_rules *rules, struct list_extent *read)
{
	uint32_t mask = rules->page_bytes - 1;
	bool by_address = goes_through_device(rules->mode, read);
	uint32_t lead_bytes = (by_address ? read->physical_bytes : read->offset_bytes) & mask;

	if (rules->page_bytes <= PAGE_BYTES)
		return;
	if (!by_address)
		read->offset_bytes -= lead_bytes;
	if (!(read->flags & EXTENT_NO_ADDRESS))
		read->physical_bytes -= MIN(read->physical_bytes, lead_bytes);
	read->length_bytes = (lead_bytes + read->length_bytes + mask) & ~mask;
}

/*
 * The first use of a page that is not listed reads half of the read-ahead on each side of it, while
 * the boot waits. So the larger that is, the wider the gaps in a file that are worth closing.
 */
static uint64_t widest_gap_bytes(const struct schedule_rules *rules, const struct list_extent *read)
{
	if (rules->disk != DISK_HDD)
		return 0;
	if (read->kind == EXTENT_METADATA)
		return ROTATING_GAP_BYTES;
	return MAX(ROTATING_GAP_BYTES, MIN(rules->read_ahead_bytes / 2, WIDEST_GAP_BYTES));
}

static bool join(const struct list *list, const struct schedule_rules *rules,
		 struct list_extent *read, const struct list_extent *next)
{
	bool rotating = rules->disk == DISK_HDD,
	     by_address = goes_through_device(rules->mode, read);
	uint64_t distance = by_address ? next->physical_bytes - read->physical_bytes
				       : next->offset_bytes - read->offset_bytes;

	if (read->batch != next->batch || read->kind != next->kind || read->flags != next->flags ||
	    list_extent_filesystem(list, read) != list_extent_filesystem(list, next))
		return false;
	if (!by_address &&
	    (read->file != next->file || (!(read->flags & EXTENT_NO_ADDRESS) &&
					  next->physical_bytes - read->physical_bytes != distance)))
		return false;
	/* The distance to something that lies behind is huge. */
	if (distance > read->length_bytes + widest_gap_bytes(rules, read) ||
	    distance + next->length_bytes > (rotating ? MAX_EXTENT_BYTES : FLASH_READ_BYTES))
		return false;
	/* They overlap where they share a large page. */
	read->length_bytes = MAX(read->length_bytes, distance + next->length_bytes);
	read->first_use_ms = MIN(read->first_use_ms, next->first_use_ms);
	return true;
}

static void join_neighbours(const struct list *list, const struct schedule_rules *rules,
			    struct schedule *schedule)
{
	size_t n_joined = 0;

	for (size_t i = 0; i < schedule->n_reads; i++)
		if (n_joined == 0 ||
		    !join(list, rules, &schedule->reads[n_joined - 1], &schedule->reads[i]))
			schedule->reads[n_joined++] = schedule->reads[i];
	schedule->n_reads = n_joined;
}

/* klibc's sort is not stable, so every order ends in this one. */
static int compare_places(const struct list_extent *a, const struct list_extent *b)
{
	return COMPARE(a->physical_bytes, b->physical_bytes) ?: COMPARE(a->file, b->file) ?: COMPARE(a->offset_bytes, b->offset_bytes);
}

static int64_t due_ms(const struct list_extent *read)
{
	return (int64_t)read->first_use_ms - (read->kind == EXTENT_METADATA ? METADATA_LEAD_MS : 0);
}

/* Data with no time is needed in the order of the list's files, which is that of a plain list. */
static int compare_by_need(const void *left, const void *right)
{
	const struct list_extent *a = left, *b = right;
	int order = COMPARE(due_ms(a), due_ms(b));

	if (order == 0 && due_ms(a) == TIME_UNKNOWN)
		order = COMPARE(a->file, b->file);
	return order ?: compare_places(a, b);
}

static int compare_by_batch_and_need(const void *left, const void *right)
{
	const struct list_extent *a = left, *b = right;

	return COMPARE(a->batch, b->batch) ?: compare_by_need(a, b);
}

/* Whose reads are being sorted. klibc has no qsort_r. */
static const struct list *sorted_list;

/* Each file system's reads stay together, since their places count from different starts. */
static int compare_in_sweep(const struct list_extent *a, const struct list_extent *b)
{
	return COMPARE(list_extent_filesystem(sorted_list, a),
		       list_extent_filesystem(sorted_list, b))
		       ?: compare_places(a, b);
}

static int compare_by_batch_and_place(const void *left, const void *right)
{
	const struct list_extent *a = left, *b = right;

	return COMPARE(a->batch, b->batch) ?: compare_in_sweep(a, b);
}

static int compare_by_batch_kind_and_place(const void *left, const void *right)
{
	const struct list_extent *a = left, *b = right;

	return COMPARE(a->batch, b->batch) ?: COMPARE(a->kind, b->kind) ?: compare_in_sweep(a, b);
}

static void sort_reads(struct schedule *schedule, int (*compare)(const void *, const void *))
{
	qsort(schedule->reads, schedule->n_reads, sizeof(*schedule->reads), compare);
}

/* With no file to open, metadata need not come first, and one sweep does for both kinds. */
static void order_by_place(const struct list *list, enum replay_mode mode,
			   struct schedule *schedule)
{
	sorted_list = list;
	sort_reads(schedule, mode == MODE_DEVICE ? compare_by_batch_and_place
						 : compare_by_batch_kind_and_place);
}

/* Each batch keeps its number of reads, so that waiting for the first still means something. */
static void order_by_need(struct schedule *schedule)
{
	uint32_t n_in_batch[MAX_BATCHES] = { 0 };
	unsigned batch = 0;

	for (size_t i = 0; i < schedule->n_reads; i++)
		n_in_batch[schedule->reads[i].batch]++;
	sort_reads(schedule, compare_by_need);
	for (size_t i = 0; i < schedule->n_reads; i++) {
		while (n_in_batch[batch] == 0)
			batch++;
		schedule->reads[i].batch = batch;
		n_in_batch[batch]--;
	}
}

static uint64_t total_bytes(const struct schedule *schedule)
{
	uint64_t n_bytes = 0;

	for (size_t i = 0; i < schedule->n_reads; i++)
		n_bytes += schedule->reads[i].length_bytes;
	return n_bytes;
}

/* Leaves out the latest batches, and of the last that is begun, what is needed latest. */
static void keep_to_budget(struct schedule *schedule, const struct schedule_rules *rules)
{
	uint64_t page_bytes = MAX(rules->page_bytes, PAGE_BYTES);
	uint64_t budget_bytes = rules->budget_bytes;
	uint64_t wanted_bytes = total_bytes(schedule);
	size_t n_kept = 0;

	sort_reads(schedule, compare_by_batch_and_need);
	for (; n_kept < schedule->n_reads && budget_bytes >= page_bytes; n_kept++) {
		struct list_extent *read = &schedule->reads[n_kept];

		read->length_bytes = MIN(read->length_bytes, budget_bytes & -page_bytes);
		budget_bytes -= read->length_bytes;
	}
	schedule->n_reads = n_kept;
	schedule->left_out_bytes = wanted_bytes - total_bytes(schedule);
}

/* A block of metadata is put down to one file, but may serve others too. */
static bool is_wanted(const struct list *list, const struct schedule_rules *rules,
		      const struct list_extent *extent)
{
	if (rules->device_only && !goes_through_device(rules->mode, extent))
		return false;
	return !rules->absent[list_extent_filesystem(list, extent)] &&
	       (extent->kind == EXTENT_METADATA ||
		!file_is_another_kernels(list, extent->file, rules->kernel_release));
}

static int make(const struct list *list, const struct schedule_rules *rules, struct schedule *ret)
{
	struct schedule schedule = { .reads =
					     calloc(list->n_extents + 1, sizeof(*schedule.reads)) };
	bool device_mode = rules->mode == MODE_DEVICE;
	bool in_disk_order = rules->disk == DISK_HDD || device_mode;

	if (!schedule.reads)
		return -ENOMEM;
	for (size_t i = 0; i < list->n_extents; i++) {
		struct list_extent read = list->extents[i];

		if (rules->places && (read.flags & EXTENT_NO_ADDRESS))
			read.physical_bytes = rules->places[i];
		round_to_pages(rules, &read);
		if (is_wanted(list, rules, &read))
			schedule.reads[schedule.n_reads++] = read;
	}
	if (device_mode || rules->places)
		order_by_place(list, rules->mode, &schedule);
	join_neighbours(list, rules, &schedule);
	if (!in_disk_order)
		order_by_need(&schedule);

	if (total_bytes(&schedule) > rules->budget_bytes) {
		keep_to_budget(&schedule, rules);
		if (in_disk_order)
			order_by_place(list, rules->mode, &schedule);
	}
	schedule.spare_bytes = rules->budget_bytes - total_bytes(&schedule);
	*ret = schedule;
	return 0;
}

int schedule_make(const struct list *list, const struct schedule_rules *rules, struct schedule *ret)
{
	struct schedule_rules narrow = *rules;
	int r = make(list, rules, ret);

	if (r < 0 || ret->left_out_bytes == 0 || rules->read_ahead_bytes / 2 <= ROTATING_GAP_BYTES)
		return r;
	/* Wide gaps are not to take the place of what is listed. */
	free(TAKE_PTR(ret->reads));
	narrow.read_ahead_bytes = 0;
	return make(list, &narrow, ret);
}
