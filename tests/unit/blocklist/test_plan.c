/* Merging and ordering a list's extents. */
#include "blocklist/plan.h"
#include "tests/unit/unit.h"

#include <stdio.h>
#include <string.h>

#define N_FILESYSTEMS 2
#define N_FILES 4
#define MODEL_BYTES 48

#define METADATA(physical, length, file, time)                                                     \
	((struct list_extent){ physical, 0, length, file, time, 0, EXTENT_METADATA, 0 })
#define FLAGGED(physical, offset, length, file, time, flags)                                       \
	((struct list_extent){ physical, offset, length, file, time, 0, EXTENT_DATA, flags })
#define DATA(physical, offset, length, file, time) FLAGGED(physical, offset, length, file, time, 0)
#define EXTENTS(...)                                                                               \
	(struct list_extent[]){ __VA_ARGS__ }, N_ELEMENTS(((struct list_extent[]){ __VA_ARGS__ }))

/* Even files lie on the first file system, odd ones on the second. */
static struct list make_list(const struct list_extent *extents, size_t n)
{
	struct list list = { 0 };

	assert_int_equal(list_add_filesystem(&list, "/", (struct list_filesystem){ 0 }), 0);
	assert_int_equal(list_add_filesystem(&list, "/var", (struct list_filesystem){ 0 }), 1);
	for (int i = 0; i < N_FILES; i++) {
		struct list_file file = { .filesystem = i % N_FILESYSTEMS };

		assert_int_equal(list_add_file(&list, "/file", file), i);
	}
	for (size_t i = 0; i < n; i++)
		assert_int_equal(list_add_extent(&list, extents[i]), i);
	return list;
}

static void assert_step(int (*step)(struct list *), const struct list_extent *given, size_t n_given,
			const struct list_extent *expected, size_t n_expected)
{
	AUTO(list_done) struct list list = make_list(given, n_given);

	assert_int_equal(step(&list), 0);
	assert_int_equal(list.n_extents, n_expected);
	assert_memory_equal(list.extents, expected, n_expected * sizeof(*expected));
}

static void test_metadata_goes_to_the_file_that_needs_it_first(void **state UNUSED)
{
	assert_step(plan_merge,
		    EXTENTS(METADATA(0, 30, 0, 9), METADATA(10, 10, 2, 5), METADATA(0, 5, 1, 1),
			    METADATA(50, 5, 2, 7), METADATA(55, 5, 0, 7)),
		    EXTENTS(METADATA(0, 10, 0, 9), METADATA(10, 10, 2, 5), METADATA(20, 10, 0, 9),
			    METADATA(50, 10, 0, 7), METADATA(0, 5, 1, 1)));
}

static void test_data_joins_only_if_contiguous_in_file_and_on_disk(void **state UNUSED)
{
	assert_step(plan_list,
		    EXTENTS(DATA(100, 0, 10, 0, 1), DATA(110, 10, 10, 0, 1), DATA(50, 20, 10, 0, 1),
			    DATA(60, 40, 10, 0, 1), DATA(70, 50, 10, 2, 1)),
		    EXTENTS(DATA(50, 20, 10, 0, 1), DATA(60, 40, 10, 0, 1), DATA(70, 50, 10, 2, 1),
			    DATA(100, 0, 20, 0, 1)));
}

static void test_no_extent_grows_past_the_limit(void **state UNUSED)
{
	assert_step(plan_list, EXTENTS(DATA(0, 0, 10, 0, 1), DATA(10, 10, 2 * GIB, 0, 1)),
		    EXTENTS(DATA(0, 0, GIB, 0, 1), DATA(GIB, GIB, GIB, 0, 1),
			    DATA(2 * GIB, 2 * GIB, 10, 0, 1)));
}

static void test_close_uses_join_but_do_not_chain(void **state UNUSED)
{
	assert_step(plan_order,
		    EXTENTS(METADATA(0, 1, 0, 350), METADATA(1, 1, 2, 100), METADATA(2, 1, 0, 351),
			    METADATA(3, 1, 0, TIME_UNKNOWN)),
		    EXTENTS(METADATA(0, 2, 2, 100), METADATA(2, 1, 0, 351),
			    METADATA(3, 1, 0, TIME_UNKNOWN)));
}

static void test_extents_with_no_address_come_last_by_first_use(void **state UNUSED)
{
	const uint8_t none = EXTENT_NO_ADDRESS;

	assert_step(plan_order,
		    EXTENTS(FLAGGED(0, 0, 5, 0, 30, none), FLAGGED(0, 5, 5, 0, 20, none),
			    FLAGGED(0, 0, 5, 2, 10, none), DATA(900, 50, 5, 0, 99)),
		    EXTENTS(DATA(900, 50, 5, 0, 99), FLAGGED(0, 0, 5, 2, 10, none),
			    FLAGGED(0, 0, 10, 0, 20, none)));
}

static void test_a_file_system_with_no_addresses_is_given_none(void **state UNUSED)
{
	AUTO(list_done)
	struct list list = make_list(EXTENTS(DATA(0, 0, 30, 0, 900), DATA(0, 0, 10, 0, 1)));
	const struct list_extent expected[] = { DATA(0, 0, 10, 0, 1), DATA(0, 10, 20, 0, 900) };

	list.filesystems[0].flags = FS_NO_ADDRESSES;
	assert_int_equal(plan_list(&list), 0);
	assert_int_equal(list.n_extents, 2);
	assert_memory_equal(list.extents, expected, sizeof(expected));
}

/* A row for each file system's metadata, then one for each file's data. */
struct model {
	struct model_byte {
		uint64_t n_uses, physical, first_use_ms;
	} bytes[N_FILESYSTEMS + N_FILES][MODEL_BYTES];
};

static struct model paint(const struct list *list)
{
	struct model model = { 0 };

	for (size_t i = 0; i < list->n_extents; i++) {
		const struct list_extent *extent = &list->extents[i];
		struct model_byte *byte =
			extent->kind == EXTENT_DATA
				? &model.bytes[N_FILESYSTEMS + extent->file][extent->offset_bytes]
				: &model.bytes[extent->file % N_FILESYSTEMS]
					      [extent->physical_bytes];

		for (size_t at = 0; at < extent->length_bytes; at++, byte++) {
			if (byte->n_uses++ == 0 || extent->first_use_ms < byte->first_use_ms)
				byte->first_use_ms = extent->first_use_ms;
			if (!(extent->flags & EXTENT_NO_ADDRESS))
				byte->physical = extent->physical_bytes + at;
		}
	}
	return model;
}

static void assert_each_byte_once(const struct model *wanted, const struct list *list,
				  uint64_t early_ms)
{
	struct model actual = paint(list);

	for (size_t row = 0; row < N_ELEMENTS(actual.bytes); row++)
		for (size_t at = 0; at < MODEL_BYTES; at++) {
			const struct model_byte *want = &wanted->bytes[row][at];
			const struct model_byte *got = &actual.bytes[row][at];

			assert_int_equal(got->n_uses, want->n_uses > 0);
			assert_int_equal(got->physical, want->physical);
			assert_in_range(want->first_use_ms - got->first_use_ms, 0, early_ms);
		}
}

/* A file lies in two pieces, the second before the first. The last file has no address. */
static struct list_extent random_extent(uint64_t *seed)
{
	static const uint32_t times[] = { 0, 100, 200, 300, 400, 900, TIME_UNKNOWN };
	const uint32_t half = MODEL_BYTES / 2;
	uint32_t start = random_below(seed, MODEL_BYTES), file = random_below(seed, N_FILES);
	uint32_t length = 1 + random_below(seed, half - start % half);
	uint32_t time_ms = RANDOM_ELEMENT(seed, times);

	if (random_below(seed, 3) == 0)
		return METADATA(start, length, file, time_ms);
	if (file == N_FILES - 1)
		return FLAGGED(0, start, length, file, time_ms, EXTENT_NO_ADDRESS);
	return DATA(1000 * (N_FILES - file) + (start + half) % MODEL_BYTES, start, length, file,
		    time_ms);
}

static void assert_readable_in_one_sweep(const struct list *list)
{
	AUTO(list_done) struct list parsed = { 0 };
	AUTO_FREE void *bytes = NULL;
	size_t n_bytes = 0;

	assert_int_equal(list_serialize(list, &bytes, &n_bytes), 0);
	assert_int_equal(list_parse(bytes, n_bytes, LIST_WHOLE, &parsed, NULL), 0);
	for (size_t i = 1; i < list->n_extents; i++) {
		const struct list_extent *a = &list->extents[i - 1], *b = &list->extents[i];

		if (a->batch != b->batch || a->kind != b->kind ||
		    list_extent_filesystem(list, a) != list_extent_filesystem(list, b))
			continue;
		if (a->flags & EXTENT_NO_ADDRESS)
			assert_true(b->flags == a->flags && a->first_use_ms <= b->first_use_ms);
		else if (!(b->flags & EXTENT_NO_ADDRESS))
			assert_true(a->physical_bytes + a->length_bytes <= b->physical_bytes);
	}
}

static void test_each_byte_is_planned_once_in_any_order(void **state UNUSED)
{
	uint64_t seed = 3;

	for (int round = 0; round < 2000; round++) {
		AUTO(list_done) struct list list = { 0 };
		struct list_extent extents[40];
		size_t n = 1 + random_below(&seed, N_ELEMENTS(extents));
		struct model wanted;

		for (size_t i = 0; i < n; i++)
			extents[i] = random_extent(&seed);
		list = make_list(extents, n);
		wanted = paint(&list);

		assert_int_equal(plan_merge(&list), 0);
		assert_each_byte_once(&wanted, &list, 0);
		SHUFFLE(&seed, extents, n);
		assert_step(plan_merge, extents, n, list.extents, list.n_extents);

		for (size_t i = 1; i < list.n_extents; i++)
			list.extents[i].batch = list.extents[i].first_use_ms >= 300;
		SHUFFLE(&seed, list.extents, list.n_extents);
		assert_int_equal(plan_order(&list), 0);
		assert_each_byte_once(&wanted, &list, 250);
		assert_readable_in_one_sweep(&list);
	}
}

static void test_a_plan_does_not_depend_on_the_order_of_its_input(void **state UNUSED)
{
	uint64_t seed = 4;

	for (int round = 0; round < 1000; round++) {
		AUTO(list_done) struct list list = { 0 };
		struct list_extent extents[30];

		/* Addresses that contradict each other leave more ties to break. */
		for (size_t i = 0; i < N_ELEMENTS(extents); i++) {
			extents[i] = random_extent(&seed);
			extents[i].physical_bytes += random_below(&seed, 2);
		}
		list = make_list(extents, N_ELEMENTS(extents));
		assert_int_equal(plan_list(&list), 0);
		SHUFFLE(&seed, extents, N_ELEMENTS(extents));
		assert_step(plan_list, extents, N_ELEMENTS(extents), list.extents, list.n_extents);
	}
}

static unsigned count_batches_on(const char *type)
{
	AUTO(list_done)
	struct list list = make_list(EXTENTS(FLAGGED(0, 0, 4096, 0, 1, EXTENT_NO_ADDRESS),
					     FLAGGED(0, 0, 4096, 2, 9000, EXTENT_NO_ADDRESS)));

	list.filesystems->flags = FS_NO_ADDRESSES;
	snprintf(list.filesystems->type, FS_TYPE_BYTES, "%s", type);
	assert_int_equal(plan_list(&list), 0);
	return list_n_batches(&list);
}

static void test_btrfs_is_read_in_one_sweep(void **state UNUSED)
{
	assert_int_equal(count_batches_on("erofs"), 2);
	assert_int_equal(count_batches_on("btrfs"), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_metadata_goes_to_the_file_that_needs_it_first),
		cmocka_unit_test(test_data_joins_only_if_contiguous_in_file_and_on_disk),
		cmocka_unit_test(test_no_extent_grows_past_the_limit),
		cmocka_unit_test(test_close_uses_join_but_do_not_chain),
		cmocka_unit_test(test_extents_with_no_address_come_last_by_first_use),
		cmocka_unit_test(test_a_file_system_with_no_addresses_is_given_none),
		cmocka_unit_test(test_btrfs_is_read_in_one_sweep),
		cmocka_unit_test(test_each_byte_is_planned_once_in_any_order),
		cmocka_unit_test(test_a_plan_does_not_depend_on_the_order_of_its_input),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
