/* From binary trace records to a profile's ranges, for the layouts of several kernels. */
#include <string.h>

#include "record/event_decoder.h"
#include "tests/unit/unit.h"

#define PAGE (4 * KIB)
#define DEVICE 0x800001
#define INODE 77
#define ADDED_ID 500
#define WRITE_ID 600
#define USE_ID 700

#define FIELD(declaration, offset, size)                                                           \
	"\tfield:" declaration ";\toffset:" #offset ";\tsize:" #size ";\tsigned:0;\n"
#define FORMAT(name, id, fields)                                                                   \
	"name: " name "\nID: " #id "\nformat:\n" FIELD("unsigned short common_type", 0, 2)         \
		FIELD("int common_pid", 4, 4) "\n" fields "\nprint fmt: \"\"\n"
#define ADDED_FORMAT(fields) FORMAT("mm_filemap_add_to_page_cache", 500, fields)
#define INDEX_AND_DEVICE FIELD("unsigned long index", 24, 8) FIELD("dev_t s_dev", 32, 4)

static const char inode_second[] = ADDED_FORMAT(
	FIELD("unsigned long i_ino", 16, 8) INDEX_AND_DEVICE FIELD("unsigned char order", 36, 1));
static const char inode_first[] =
	ADDED_FORMAT(FIELD("u64 i_ino", 8, 8) INDEX_AND_DEVICE FIELD("unsigned char order", 36, 1));
static const char no_order[] = ADDED_FORMAT(FIELD("unsigned long i_ino", 16, 8) INDEX_AND_DEVICE);
static const char no_inode[] = ADDED_FORMAT(INDEX_AND_DEVICE);
static const char write_begin[] =
	FORMAT("ext4_da_write_begin", 600,
	       FIELD("dev_t dev", 8, 4) FIELD("ino_t ino", 16, 8) FIELD("loff_t pos", 24, 8)
		       FIELD("unsigned int len", 32, 4));

static const char get_pages[] = FORMAT(
	"mm_filemap_get_pages", 700,
	FIELD("unsigned long i_ino", 8, 8) FIELD("dev_t s_dev", 16, 4)
		FIELD("unsigned long index", 24, 8) FIELD("unsigned long last_index", 32, 8));

struct rig {
	struct event_decoder decoder;
	struct page_log log;
	struct profile profile;
};

static int set_up(void **state)
{
	static struct rig rig;

	rig = (struct rig){ .log.page_bytes = PAGE };
	*state = &rig;
	return event_decoder_init(&rig.decoder);
}

static int tear_down(void **state)
{
	struct rig *rig = *state;

	event_decoder_done(&rig->decoder);
	page_log_done(&rig->log);
	profile_done(&rig->profile);
	return 0;
}

static int learn(struct rig *rig, const char *format)
{
	for (size_t i = 0; i < N_ELEMENTS(trace_events); i++)
		if (strncmp(format + strlen("name: "), trace_events[i].name,
			    strlen(trace_events[i].name)) == 0)
			return event_decoder_learn(&rig->decoder, &trace_events[i], format);
	return -ENOENT;
}

static void feed(struct rig *rig, const uint64_t record[5], uint32_t time_ms)
{
	struct source_event event;

	assert_true(
		event_decoder_decode(&rig->decoder, record, time_ms * UINT64_C(1000000), &event));
	assert_int_equal(feed_add(&rig->log, NULL, &event), 0);
}

static void add_pages(struct rig *rig, uint64_t index, uint64_t order, uint32_t time_ms)
{
	feed(rig, (uint64_t[]){ ADDED_ID, 0, INODE, index, DEVICE | order << 32 }, time_ms);
}

static void expect_ranges(struct rig *rig, uint64_t from_bytes, uint64_t length_bytes,
			  const char *expected)
{
	AUTO_FREE char *text = NULL;
	const struct traced_inode *inode;
	struct profile_entry *entry;
	size_t n_bytes;

	if (!rig->log.chunks)
		assert_int_equal(page_log_seal(&rig->log), 0);
	inode = page_log_find(&rig->log, (struct inode_key){ DEVICE, INODE });
	assert_non_null(inode);
	assert_int_equal(profile_add(&rig->profile, "/f", 0, TIME_UNKNOWN, &entry), 0);
	assert_int_equal(page_log_add_ranges(&rig->log, inode, from_bytes, length_bytes, 0,
					     &rig->profile, entry),
			 0);
	assert_int_equal(profile_format(&rig->profile, &text, &n_bytes), 0);
	assert_string_equal(strstr(text, "/f\t") + strlen("/f\t"), expected);
}

static void large_folio_covers_all_its_pages(void **state)
{
	assert_int_equal(learn(*state, inode_second), 0);
	add_pages(*state, 32, 5, 700);
	expect_ranges(*state, 0, GIB, "131072+131072@700\n");
}

static void fields_are_found_by_name(void **state)
{
	assert_int_equal(learn(*state, inode_first), 0);
	feed(*state, (uint64_t[]){ ADDED_ID, INODE, 12345, 3, DEVICE }, 9);
	expect_ranges(*state, 0, GIB, "12288+4096@9\n");
}

static void missing_order_means_one_page(void **state)
{
	assert_int_equal(learn(*state, no_order), 0);
	add_pages(*state, 1, 5, 9);
	expect_ranges(*state, 0, GIB, "4096+4096@9\n");
}

static void missing_inode_field_is_refused(void **state)
{
	assert_int_equal(learn(*state, no_inode), -EPROTO);
}

static void each_page_keeps_its_first_use(void **state)
{
	assert_int_equal(learn(*state, inode_second), 0);
	add_pages(*state, 0, 0, 9000);
	add_pages(*state, 0, 0, 100);
	add_pages(*state, 1, 0, 120);
	add_pages(*state, 2, 0, 5000);
	expect_ranges(*state, 0, GIB, "0+8192@100,8192+4096@5000\n");
}

static void page_brought_in_by_a_write_was_not_read(void **state)
{
	assert_int_equal(learn(*state, inode_second), 0);
	assert_int_equal(learn(*state, write_begin), 0);
	add_pages(*state, 0, 0, 10);
	add_pages(*state, 1, 1, 20);
	feed(*state, (uint64_t[]){ WRITE_ID, DEVICE, INODE, PAGE - 1, PAGE + 2 }, 20);
	expect_ranges(*state, 0, GIB, "0+4096@10\n");
}

static void page_must_be_both_read_and_used(void **state)
{
	assert_int_equal(learn(*state, inode_second), 0);
	assert_int_equal(learn(*state, get_pages), 0);
	add_pages(*state, 0, 3, 10);
	feed(*state, (uint64_t[]){ USE_ID, INODE, DEVICE, 6, 40 }, 900);
	expect_ranges(*state, 0, GIB, "24576+8192@900\n");
}

static void long_read_takes_all_that_was_read(void **state)
{
	assert_int_equal(learn(*state, inode_second), 0);
	assert_int_equal(learn(*state, get_pages), 0);
	feed(*state, (uint64_t[]){ USE_ID, INODE, DEVICE, 0, UINT32_MAX }, 5);
	add_pages(*state, 0, 9, 10);
	expect_ranges(*state, 0, GIB, "0+2097152@10\n");
}

static void expect_of_entry(struct rig *rig, bool reads, const char *expected)
{
	const struct inode_key key = { DEVICE, INODE };
	AUTO(profile_done) struct profile profile = { 0 };
	struct profile_entry *entry;
	AUTO_FREE char *text = NULL;
	size_t n_bytes;

	assert_int_equal(page_log_seal(&rig->log), 0);
	assert_int_equal(profile_add(&profile, "/f", 0, TIME_UNKNOWN, &entry), 0);
	assert_int_equal(reads ? page_log_add_reads(&rig->log, page_log_find(&rig->log, key),
						    &profile, entry)
			       : page_log_add_touched(&rig->log, page_log_find(&rig->log, key),
						      300 * PAGE, &profile, entry),
			 0);
	assert_int_equal(profile_format(&profile, &text, &n_bytes), 0);
	assert_string_equal(strchr(text, '\t') + 1, expected);
}

static void pages_that_come_together_are_one_read(void **state)
{
	assert_int_equal(learn(*state, inode_second), 0);
	add_pages(*state, 0, 1, 10);
	add_pages(*state, 2, 1, 11);
	add_pages(*state, 4, 2, 30);
	add_pages(*state, 9, 0, 30);
	expect_of_entry(*state, true,
			"lookup\tread=0+16384@10,read=16384+16384@30,read=36864+4096@30\n");
}

static void command_uses_cached_pages_as_far_as_the_file_goes(void **state)
{
	struct rig *rig = *state;

	rig->log.of_command = true;
	rig->log.start_ns = 100 * UINT64_C(1000000);
	assert_int_equal(learn(rig, get_pages), 0);
	feed(rig, (uint64_t[]){ USE_ID, INODE, DEVICE, 2, 3 }, 105);
	feed(rig, (uint64_t[]){ USE_ID, INODE, DEVICE, 20, 119 }, 1100);
	feed(rig, (uint64_t[]){ USE_ID, INODE, DEVICE, 200, UINT32_MAX }, 2100);
	expect_of_entry(rig, false, "8192+8192@5,81920+409600@1000,819200+409600@2000\n");
}

static void own_prefetch_is_neither_a_miss_nor_a_use(void **state)
{
	const uint64_t replayer = UINT64_C(321) << 32;
	const struct inode_key key = { DEVICE, INODE };
	struct page_counts counts = { 0 };
	struct rig *rig = *state;

	rig->log.replayer_pid = 321;
	assert_int_equal(learn(rig, inode_second), 0);
	assert_int_equal(learn(rig, get_pages), 0);
	feed(rig, (uint64_t[]){ ADDED_ID | replayer, 0, INODE, 0, DEVICE | UINT64_C(3) << 32 }, 1);
	feed(rig, (uint64_t[]){ USE_ID | replayer, INODE, DEVICE, 0, 7 }, 2);
	feed(rig, (uint64_t[]){ USE_ID, INODE, DEVICE, 0, 1 }, 3);
	/* Page 1 goes after its use, page 2 before it, and page 3 has none. */
	assert_int_equal(
		page_log_mark(&rig->log, (struct page_event){ key, PAGE_REMOVED, 1, 3, 4 }), 0);
	feed(rig, (uint64_t[]){ USE_ID, INODE, DEVICE, 2, 2 }, 5);
	add_pages(rig, 2, 0, 5);

	expect_ranges(rig, 0, GIB, "8192+4096@5\n");
	page_log_count(page_log_find(&rig->log, key), &counts);
	assert_memory_equal(&counts,
			    (&(struct page_counts){ .n_added = 9,
						    .n_removed = 3,
						    .n_read = 1,
						    .n_prefetched = 8,
						    .n_used = 2,
						    .n_evicted = 3,
						    .n_evicted_unused = 2 }),
			    sizeof(counts));
}

static void reclaims_are_paired_by_process_in_any_order(void **state)
{
	static const struct source_event events[] = {
		{ EVENT_RECLAIM_ENDS, 1, .time_ns = 900 },
		{ EVENT_RECLAIM_BEGINS, 2, .time_ns = 150 },
		{ EVENT_RECLAIM_BEGINS, 1, .time_ns = 100 },
		{ EVENT_RECLAIM_ENDS, 2, .time_ns = 200 },
		{ EVENT_RECLAIM_BEGINS, 1, .time_ns = 950 },
		{ EVENT_RECLAIM_ENDS, 2, .time_ns = 990 },
	};
	struct rig *rig = *state;
	struct reclaim_totals totals;

	for (size_t i = 0; i < N_ELEMENTS(events); i++)
		assert_int_equal(feed_add(&rig->log, NULL, &events[i]), 0);
	totals = reclaim_log_sum(&rig->log.reclaims);
	assert_int_equal(totals.count, 2);
	assert_int_equal(totals.total_ns, 850);
	assert_int_equal(totals.longest_ns, 800);
}

static void device_pages_become_a_folders_blocks(void **state)
{
	assert_int_equal(learn(*state, inode_second), 0);
	add_pages(*state, 100, 0, 10);
	add_pages(*state, 102, 1, 10);
	expect_ranges(*state, 100 * PAGE + KIB, 2 * PAGE, "0+3072@10,7168+1024@10\n");
}

static void lost_events_make_every_read_page_count(void **state)
{
	struct rig *rig = *state;

	rig->log.use_known = true;
	assert_int_equal(learn(rig, inode_second), 0);
	assert_int_equal(learn(rig, get_pages), 0);
	add_pages(rig, 0, 3, 10);
	feed(rig, (uint64_t[]){ USE_ID, INODE, DEVICE, 6, 6 }, 900);
	assert_int_equal(feed_finish(&rig->log, NULL, true), 0);
	assert_false(rig->log.use_known);
	expect_ranges(rig, 0, GIB, "0+32768@10\n");
}

static void log_stops_growing_at_its_bound(void **state)
{
	struct rig *rig = *state;
	const struct inode_key key = { DEVICE, INODE };

	assert_int_equal(
		page_log_mark(&rig->log, (struct page_event){ key, PAGE_ADDED, 0, UINT32_MAX, 1 }),
		-E2BIG);
	expect_ranges(rig, 0, MAX_OFFSET, "0+3221225472@1\n");
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(large_folio_covers_all_its_pages),
		TEST(fields_are_found_by_name),
		TEST(missing_order_means_one_page),
		TEST(missing_inode_field_is_refused),
		TEST(each_page_keeps_its_first_use),
		TEST(page_brought_in_by_a_write_was_not_read),
		TEST(page_must_be_both_read_and_used),
		TEST(long_read_takes_all_that_was_read),
		TEST(pages_that_come_together_are_one_read),
		TEST(command_uses_cached_pages_as_far_as_the_file_goes),
		TEST(own_prefetch_is_neither_a_miss_nor_a_use),
		TEST(reclaims_are_paired_by_process_in_any_order),
		TEST(device_pages_become_a_folders_blocks),
		TEST(lost_events_make_every_read_page_count),
		TEST(log_stops_growing_at_its_bound),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
