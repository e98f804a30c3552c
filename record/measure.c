/* Computes the figures of a traced boot, for local disks only: tmpfs uses the page cache too. */
#include "record/record.h"

#include "system/kernel_files.h"

static bool is_local(const struct mounts *mounts, const struct layers *layers, uint64_t device)
{
	for (size_t i = 0; i < mounts->n_items; i++)
		if (mounts->items[i].local_disk && kernel_device(mounts->items[i].device) == device)
			return true;
	return layers_hold_device(layers, device);
}

static dev_t block_device(const struct mount_info *mount)
{
	struct stat status;

	return mount->local_disk && stat(mount->device_path, &status) == 0 ? status.st_rdev : 0;
}

uint64_t record_count_disk_reads(const struct status_file *boot)
{
	AUTO(mounts_done) struct mounts mounts = { 0 };
	uint64_t total_bytes = 0, n_bytes, earlier_bytes;
	bool counted = false;

	if (mounts_load("/", &mounts) < 0)
		return FIGURE_UNKNOWN;
	for (size_t i = 0; i < mounts.n_items; i++) {
		dev_t device = block_device(&mounts.items[i]);
		char key[64], *number = stpcpy(key, EARLIER_READS_KEY);
		size_t first = 0;

		while (device && first < i && block_device(&mounts.items[first]) != device)
			first++;
		sprintf(number, "%u:%u", major(device), minor(device));
		if (!device || first < i || count_device_reads(number, &n_bytes) < 0)
			continue;
		if (status_file_number(boot, key, &earlier_bytes) && earlier_bytes <= n_bytes)
			n_bytes -= earlier_bytes;
		total_bytes += n_bytes;
		counted = true;
	}
	return counted ? total_bytes : FIGURE_UNKNOWN;
}

static void sum_up(struct page_log *log, const struct record_result *result, uint64_t *of)
{
	struct reclaim_totals reclaims = reclaim_log_sum(&log->reclaims);
	AUTO(mounts_done) struct mounts mounts = { 0 };
	struct page_counts data = { 0 }, metadata = { 0 };
	struct layers layers;

	of[FIGURE_LOST_EVENTS] = result->n_lost_events;
	of[FIGURE_BULK_BYTES] = log->bulk_bytes;
	if (result->finished_ms > 0)
		of[FIGURE_BOOT_MS] = result->finished_ms;
	if (result->reclaim_traced) {
		of[FIGURE_RECLAIMS] = reclaims.count;
		of[FIGURE_RECLAIM_US] = reclaims.total_ns / 1000;
		of[FIGURE_RECLAIM_MAX_US] = reclaims.longest_ns / 1000;
	}
	if (mounts_load("/", &mounts) < 0)
		return;
	layers = layers_find(&mounts, log);
	for (const struct traced_inode *at = log->inodes; at < log->inodes + log->n_inodes; at++) {
		if (is_local(&mounts, &layers, at->key.device))
			page_log_count(at, &data);
		else if (at->key.device >> KERNEL_MINOR_BITS == 0 &&
			 is_local(&mounts, &layers, at->key.inode))
			page_log_count(at, &metadata);
	}

	of[FIGURE_PAGES_ADDED] = data.n_added + metadata.n_added;
	if (log->use_known) {
		of[FIGURE_USED_BYTES] = data.n_used * log->page_bytes;
		of[FIGURE_WASTED_BYTES] = (data.n_prefetched - data.n_used) * log->page_bytes;
	}
	if (!result->removals_traced)
		return;
	/* Mounting and udev's probes also drop a device's cache, so only prefetched pages count. */
	of[FIGURE_PAGES_EVICTED] = data.n_removed + metadata.n_evicted;
	of[FIGURE_EVICTED_BYTES] = data.n_evicted * log->page_bytes;
	if (log->use_known) {
		of[FIGURE_PAGES_EVICTED_UNUSED] = data.n_evicted_unused;
		of[FIGURE_EVICTED_UNUSED_BYTES] = data.n_evicted_unused * log->page_bytes;
	}
}

void record_measure(struct page_log *log, const struct record_result *result,
		    struct figures *figures)
{
	sum_up(log, result, figures->of);
	/* After lost events a count is a lower bound, and a bound of zero says nothing. */
	for (size_t i = FIGURE_USED_BYTES; result->n_lost_events > 0 && i < FIGURE_LOST_EVENTS; i++)
		if (figures->of[i] == 0)
			figures->of[i] = FIGURE_UNKNOWN;
}
