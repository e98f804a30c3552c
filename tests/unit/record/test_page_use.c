/* What the page log makes of use: in large folios, and as a sign that a boot is still busy. */
#include <string.h>

#include "record/folios.h"
#include "tests/unit/unit.h"

#define PAGE (4 * KIB)
#define FILE_BYTES (64 * MIB)
#define AUTO_LOG AUTO(page_log_done) struct page_log

static const struct inode_key file = { 1, 2 };

static struct page_log new_log(bool maps_whole_folios, uint32_t fault_around_bytes)
{
	return (struct page_log){ .page_bytes = PAGE,
				  .use_known = true,
				  .maps_whole_folios = maps_whole_folios,
				  .fault_around_bytes = fault_around_bytes };
}

static void mark(struct page_log *log, enum page_mark kind, uint64_t first, uint64_t n_pages,
		 uint32_t time_ms)
{
	assert_int_equal(
		page_log_mark(log, (struct page_event){ file, kind, first, n_pages, time_ms }), 0);
}

/* A command's file may not be opened here, so the cache cannot be asked. */
static void expect_listed(struct page_log *log, const char *expected, uint64_t grain_bytes)
{
	AUTO(profile_done) struct profile profile = { 0 };
	const struct traced_inode *inode;
	struct profile_entry *entry;
	AUTO_FREE char *text = NULL;
	size_t n_bytes;

	assert_int_equal(page_log_seal(log), 0);
	folios_spread_use(log);
	inode = page_log_find(log, file);
	folios_spread_cached_use(log, inode, NULL, FILE_BYTES);
	assert_int_equal(profile_add(&profile, "/f", 0, TIME_UNKNOWN, &entry), 0);
	assert_int_equal(
		log->of_command
			? page_log_add_touched(log, inode, FILE_BYTES, &profile, entry)
			: page_log_add_ranges(log, inode, 0, FILE_BYTES, 0, &profile, entry),
		0);
	assert_int_equal(profile_format(&profile, &text, &n_bytes), 0);
	assert_string_equal(strchr(text, '\t') + 1, expected);
	assert_int_equal(page_log_grain_bytes(log), grain_bytes);
}

static void map_one_folio_and_read_another(struct page_log *log)
{
	mark(log, PAGE_ADDED, 0, 64, 1);
	mark(log, PAGE_ADDED, 64, 64, 1);
	mark(log, PAGE_ADDED, 128, 64, 1);
	mark(log, PAGE_MAPPED, 37, 1, 5);
	mark(log, PAGE_USED, 130, 1, 9);
}

static void test_a_fault_uses_its_whole_folio_and_a_read_does_not(void **state UNUSED)
{
	for (int of_command = 0; of_command < 2; of_command++) {
		AUTO_LOG log = new_log(true, PAGE);

		log.of_command = of_command;
		map_one_folio_and_read_another(&log);
		expect_listed(&log, "0+262144@5,532480+4096@9\n", 256 * KIB);
	}
}

static void test_older_kernels_map_only_huge_pages_whole(void **state UNUSED)
{
	AUTO_LOG small = new_log(false, PAGE), huge = new_log(false, PAGE);

	map_one_folio_and_read_another(&small);
	expect_listed(&small, "151552+4096@5,532480+4096@9\n", PAGE);
	mark(&huge, PAGE_ADDED, 512, 512, 1);
	mark(&huge, PAGE_ADDED, 1024, 512, 1);
	mark(&huge, PAGE_MAPPED, 600, 1, 5);
	expect_listed(&huge, "2097152+2097152@5\n", 2 * MIB);

	assert_false(folios_are_mapped_whole("6.12.57+deb13-amd64"));
	assert_false(folios_are_mapped_whole("6.2.0"));
	assert_true(folios_are_mapped_whole("6.18.0-rc1"));
	assert_true(folios_are_mapped_whole("10.0"));
}

static void test_with_fault_around_a_huge_page_is_used_unseen(void **state UNUSED)
{
	AUTO_LOG log = new_log(true, 64 * KIB);

	mark(&log, PAGE_ADDED, 0, 1, 1);
	mark(&log, PAGE_ADDED, 256, 256, 1);
	mark(&log, PAGE_ADDED, 512, 512, 1);
	mark(&log, PAGE_MAPPED, 0, 16, 5);
	expect_listed(&log, "0+4096@5,2097152+2097152@5\n", 2 * MIB);
}

static void test_a_cached_folio_of_unknown_size_is_taken_for_huge(void **state UNUSED)
{
	AUTO_LOG log = new_log(true, PAGE);

	log.of_command = true;
	mark(&log, PAGE_MAPPED, 700, 1, 5);
	expect_listed(&log, "2097152+2097152@5\n", 2 * MIB);
}

static void use_pages(struct page_log *log, uint64_t first, uint32_t time_ms)
{
	for (uint64_t page = first; page < first + DEMAND_BUSY_PAGES; page++)
		mark(log, PAGE_MAPPED, page, 1, time_ms);
}

static void test_only_the_first_use_of_a_disks_pages_keeps_a_boot_busy(void **state UNUSED)
{
	AUTO_LOG log = new_log(true, PAGE);

	mark(&log, PAGE_PREFETCHED, 512, 512, 1);
	mark(&log, PAGE_ADDED, 1024, 512, 2);
	assert_int_equal(demand_quiet_since_ms(&log.demand), 0);
	use_pages(&log, 512, 3000);
	assert_int_equal(demand_quiet_since_ms(&log.demand), 3000);
	use_pages(&log, 1024, 4000);
	assert_int_equal(demand_quiet_since_ms(&log.demand), 4000);

	/* Used again; never added, as in tmpfs; written first; and a mere trickle. */
	use_pages(&log, 1024, 5000);
	use_pages(&log, 2048, 6000);
	mark(&log, PAGE_WRITTEN, 4096, 512, 7000);
	mark(&log, PAGE_ADDED, 4096, 512, 7000);
	use_pages(&log, 4096, 7000);
	mark(&log, PAGE_USED, 1500, 8, 8000);
	assert_int_equal(demand_quiet_since_ms(&log.demand), 4000);
}

static void test_small_files_keep_it_busy_too(void **state UNUSED)
{
	AUTO_LOG log = { .page_bytes = PAGE };

	for (uint64_t inode = 0; inode < DEMAND_BUSY_PAGES / DEMAND_FILE_PAGES; inode++) {
		assert_int_equal(demand_quiet_since_ms(&log.demand), 0);
		assert_int_equal(
			page_log_mark(&log,
				      (struct page_event){ { 1, inode }, PAGE_ADDED, 0, 1, 900 }),
			0);
	}
	assert_int_equal(demand_quiet_since_ms(&log.demand), 900);
}

static void test_a_mebibyte_keeps_it_busy_whatever_the_page_size(void **state UNUSED)
{
	AUTO_LOG log = { .page_bytes = 64 * KIB };

	mark(&log, PAGE_ADDED, 16, 15, 700);
	assert_int_equal(demand_quiet_since_ms(&log.demand), 0);
	mark(&log, PAGE_ADDED, 31, 1, 900);
	assert_int_equal(demand_quiet_since_ms(&log.demand), 700);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_fault_uses_its_whole_folio_and_a_read_does_not),
		cmocka_unit_test(test_older_kernels_map_only_huge_pages_whole),
		cmocka_unit_test(test_with_fault_around_a_huge_page_is_used_unseen),
		cmocka_unit_test(test_a_cached_folio_of_unknown_size_is_taken_for_huge),
		cmocka_unit_test(test_only_the_first_use_of_a_disks_pages_keeps_a_boot_busy),
		cmocka_unit_test(test_small_files_keep_it_busy_too),
		cmocka_unit_test(test_a_mebibyte_keeps_it_busy_whatever_the_page_size),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
