/* Which bytes the placer moves, in what order, and into which rooms. */
#include <stdlib.h>

#include "gather/placement.h"
#include "gather/system_files.h"
#include "tests/unit/unit.h"

#define PAGE (4 * KIB)
#define MAX_TEST_FILES 20
#define AUTO_LIST AUTO(list_done) struct list
#define AUTO_PLACEMENT AUTO(placement_done) struct placement

static uint32_t add_file(struct list *list, const char *path, uint64_t size_bytes)
{
	if (list->n_filesystems == 0)
		assert_int_equal(list_add_filesystem(list, "/", (struct list_filesystem){ 0 }), 0);
	return list_add_file(list, path, (struct list_file){ .size_bytes = size_bytes });
}

static void add_data(struct list *list, uint32_t file, uint64_t offset_bytes, uint32_t length_bytes,
		     uint32_t first_use_ms)
{
	struct list_extent extent = { GIB + file * GIB + offset_bytes,
				      offset_bytes,
				      length_bytes,
				      file,
				      first_use_ms,
				      .kind = EXTENT_DATA };

	assert_true(list_add_extent(list, extent) >= 0);
}

static struct placement choose(const struct list *list, uint32_t unit_bytes,
			       uint64_t read_ahead_bytes)
{
	const struct placement_disk disk = { unit_bytes, read_ahead_bytes };
	AUTO_FREE bool *may_move = system_files_of(list);
	struct placement placement;

	assert_int_equal(placement_choose(list, may_move, disk, &placement), 0);
	return placement;
}

static void assert_piece(const struct piece *piece, uint32_t file, uint64_t offset_bytes,
			 uint64_t length_bytes)
{
	assert_int_equal(piece->file, file);
	assert_int_equal(piece->offset_bytes, offset_bytes);
	assert_int_equal(piece->length_bytes, length_bytes);
}

static void test_files_lie_in_order_of_first_use_and_small_gaps_move_too(void **state UNUSED)
{
	AUTO_LIST list = { 0 };
	AUTO_PLACEMENT placement = { 0 };

	add_data(&list, add_file(&list, "/usr/late", 100), 0, PAGE, 900);
	add_data(&list, add_file(&list, "/usr/early", 40 * KIB + 1), 2 * PAGE, PAGE, 950);
	add_data(&list, 1, 6 * PAGE, PAGE, 5);
	add_data(&list, add_file(&list, "/usr/untimed", PAGE), 0, PAGE, TIME_UNKNOWN);
	placement = choose(&list, PAGE, 8 * MIB);
	assert_int_equal(placement.n_pieces, 3);
	assert_piece(&placement.pieces[0], 1, 0, 44 * KIB);
	assert_piece(&placement.pieces[1], 0, 0, PAGE);
	assert_piece(&placement.pieces[2], 2, 0, PAGE);
	assert_int_equal(placement.n_bytes, 52 * KIB);
}

static void add_pages(struct list *list, uint64_t size_bytes, uint64_t step_bytes)
{
	uint32_t file = add_file(list, "/usr/library", size_bytes);

	for (uint64_t at = 0; at < size_bytes; at += step_bytes)
		add_data(list, file, at, PAGE, file);
}

static void test_gaps_are_carried_if_that_is_cheaper_than_the_seeks(void **state UNUSED)
{
	AUTO_LIST list = { 0 };
	AUTO_PLACEMENT placement = { 0 };

	/* Three pieces and a tail would be six extents. Without the shortest gap they are four. */
	add_data(&list, add_file(&list, "/usr/library", 20 * MIB), 0, PAGE, 0);
	add_data(&list, 0, 600 * KIB, PAGE, 0);
	add_data(&list, 0, 10 * MIB, PAGE, 0);
	add_pages(&list, MIB, 64 * KIB);
	add_pages(&list, 4 * MIB, 64 * KIB);
	placement = choose(&list, PAGE, 8 * MIB);
	assert_int_equal(placement.n_pieces, 2 + 1 + 64);
	assert_piece(&placement.pieces[0], 0, 0, 604 * KIB);
	assert_piece(&placement.pieces[1], 0, 10 * MIB, PAGE);
	assert_piece(&placement.pieces[2], 1, 0, MIB);
	assert_piece(&placement.pieces[4], 2, 64 * KIB, PAGE);
	for (size_t i = 0; i < placement.n_pieces; i++)
		assert_int_equal(placement.pieces[i].n_tree_blocks, i == 3);
}

static void test_a_file_is_split_finely_only_if_the_read_ahead_is_large(void **state UNUSED)
{
	AUTO_LIST list = { 0 };
	AUTO_PLACEMENT fine = { 0 };
	AUTO_PLACEMENT coarse = { 0 };

	add_pages(&list, 64 * MIB, 128 * KIB);
	fine = choose(&list, PAGE, 8 * MIB);
	assert_int_equal(fine.n_pieces, 512);
	/* 1,024 extents, at 340 to a block. */
	assert_int_equal(fine.pieces->n_tree_blocks, 4);
	coarse = choose(&list, PAGE, 128 * KIB);
	assert_int_equal(coarse.n_pieces, 1);
	assert_piece(coarse.pieces, 0, 0, 64 * MIB);
}

static void test_only_system_files_that_the_boot_does_not_write_move(void **state UNUSED)
{
	static const char *const staying[] = { "/home/ann/a", "/root/a",     "/usr/home/bob/a",
					       "/var/lib/a",  "/boot/a",     "/usrx/a",
					       "/swapfile",   "/etc/written" };
	AUTO_LIST list = { 0 };
	AUTO_PLACEMENT placement = { 0 };

	add_data(&list, add_file(&list, "/etc/read", PAGE), 0, PAGE, 1);
	for (size_t i = 0; i < N_ELEMENTS(staying); i++)
		add_data(&list, add_file(&list, staying[i], PAGE), 0, PAGE, 1);
	list.files[list.n_files - 1].flags |= FILE_WRITTEN;
	placement = choose(&list, PAGE, 8 * MIB);
	assert_int_equal(placement.n_pieces, 1);
	assert_int_equal(placement.pieces[0].file, 0);
}

static void test_the_smallest_room_that_is_enough_or_else_the_largest(void **state UNUSED)
{
	struct byte_range rooms[] = { { 0, 10 }, { 100, 150 }, { 200, 230 }, { 300, 335 } };

	assert_int_equal(placement_choose_rooms(rooms, 4, 25), 1);
	assert_int_equal(rooms[0].start, 200);
	assert_int_equal(placement_choose_rooms(rooms, 4, 100), 3);
	assert_true(rooms[0].start == 100 && rooms[1].start == 200 && rooms[2].start == 300);
	assert_int_equal(placement_choose_rooms(rooms, 4, 1000), 4);
	assert_int_equal(placement_choose_rooms(rooms, 0, 1), 0);
}

static void add_random_files(struct list *list, uint64_t *random)
{
	for (uint32_t n_files = 1 + random_below(random, MAX_TEST_FILES); n_files > 0; n_files--) {
		uint64_t size_bytes = 1 + random_below(random, 1 << random_below(random, 25));
		uint32_t file = add_file(list, "/usr/file", size_bytes);

		for (uint64_t at = random_below(random, 2) * PAGE; at < size_bytes;
		     at += PAGE * (1 + random_below(random, 1 << random_below(random, 10))))
			add_data(list, file, at, PAGE, random_below(random, 50));
	}
	SHUFFLE(random, list->extents, list->n_extents);
}

static size_t count_holders(const struct placement *placement, const struct list_extent *extent)
{
	size_t n_holders = 0;

	for (const struct piece *piece = placement->pieces;
	     piece < placement->pieces + placement->n_pieces; piece++)
		n_holders += piece->file == extent->file &&
			     extent->offset_bytes - piece->offset_bytes < piece->length_bytes;
	return n_holders;
}

static void test_every_listed_page_gets_one_place_and_no_place_two_pages(void **state UNUSED)
{
	for (uint64_t seed = 0; seed < 200; seed++) {
		uint64_t random = seed, end_bytes = 0, unit_bytes = PAGE << seed % 3 * 2;
		uint64_t split_bytes = unit_bytes * (1 + random_below(&random, 50));
		const struct byte_range rooms[] = { { 0, split_bytes }, { GIB, 2 * GIB } };
		AUTO_LIST list = { 0 };
		AUTO_PLACEMENT placement = { 0 };
		uint64_t chosen_bytes;

		add_random_files(&list, &random);
		placement = choose(&list, unit_bytes, seed % 2 ? 8 * MIB : 0);
		chosen_bytes = placement.n_bytes;
		assert_int_equal(placement_fit(&placement, rooms, 2), 0);
		assert_int_equal(placement.n_bytes, chosen_bytes);
		for (size_t i = 0; i < list.n_extents; i++)
			assert_int_equal(count_holders(&placement, &list.extents[i]), 1);
		for (size_t i = 0; i < placement.n_pieces; i++) {
			const struct piece *piece = &placement.pieces[i];

			assert_int_equal(piece->target_bytes,
					 end_bytes == split_bytes ? GIB : end_bytes);
			assert_int_equal((piece->offset_bytes | piece->length_bytes) % unit_bytes,
					 0);
			assert_true(piece->offset_bytes + piece->length_bytes <=
				    round_up(list.files[piece->file].size_bytes, unit_bytes));
			end_bytes = piece->target_bytes + piece->length_bytes;
		}
		assert_int_equal(placement_fit(&placement, rooms, 1), 0);
		assert_int_equal(placement.n_bytes, MIN(chosen_bytes, split_bytes));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_files_lie_in_order_of_first_use_and_small_gaps_move_too),
		cmocka_unit_test(test_gaps_are_carried_if_that_is_cheaper_than_the_seeks),
		cmocka_unit_test(test_a_file_is_split_finely_only_if_the_read_ahead_is_large),
		cmocka_unit_test(test_only_system_files_that_the_boot_does_not_write_move),
		cmocka_unit_test(test_the_smallest_room_that_is_enough_or_else_the_largest),
		cmocka_unit_test(test_every_listed_page_gets_one_place_and_no_place_two_pages),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
