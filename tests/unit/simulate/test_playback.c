/* The player, disk placement, the cold start and the choice of kernel. */
#include <stdlib.h>
#include <string.h>

#include "simulate/boot_reads.h"
#include "simulate/cold_start.h"
#include "tests/unit/unit.h"

#define PAGE (4 * KIB)
#define MS UINT64_C(1000000)

/* A turn takes 10 ms and holds 1,000,000 bytes. Every seek takes 2 ms. */
static const struct disk_model rotating = { .bytes_per_sec = 100000000,
					    .n_parallel = 1,
					    .rpm = 6000,
					    .seek_min_nsec = 2 * MS,
					    .max_wait_nsec = 500 * MS };

static void playback_done(struct playback *playback)
{
	free(playback->reads);
}

static struct playback play(const struct disk_model *model, size_t max_reads,
			    const uint64_t *addresses, size_t n, uint32_t length_bytes)
{
	struct playback playback = { 0 };
	struct player player = { .model = model,
				 .playback = &playback,
				 .max_reads = max_reads,
				 .max_bytes = UINT64_MAX };
	uint64_t sum_nsec = 0;

	for (size_t i = 0; i < n; i++) {
		struct list_extent read = { .physical_bytes = addresses[i],
					    .length_bytes = length_bytes };

		assert_int_equal(player_submit(&player, &read), 0);
	}
	player_drain(&player);
	for (size_t i = 0; i < playback.n_reads; i++)
		sum_nsec += playback.reads[i].disk_nsec;
	assert_int_equal(sum_nsec, playback.disk_nsec);
	assert_int_equal(playback.n_bytes, n * length_bytes);
	return playback;
}

static void test_a_queue_lets_the_disk_take_what_comes_round_first(void **state UNUSED)
{
	/* These addresses pass the head 2, 9 and 6 ms into a turn, and take 1 ms each to read. */
	static const uint64_t addresses[] = { 2200000, 5900000, 9600000 };
	AUTO(playback_done) struct playback alone = play(&rotating, 1, addresses, 3, 100000);
	AUTO(playback_done) struct playback queued = play(&rotating, 3, addresses, 3, 100000);

	assert_int_equal(alone.disk_nsec, 17 * MS);
	assert_int_equal(queued.disk_nsec, 10 * MS);
	assert_int_equal(queued.reads[1].physical_bytes, addresses[2]);
	assert_int_equal(queued.n_seeks, 3);
}

static void test_a_contiguous_run_takes_one_seek_wherever_it_begins(void **state UNUSED)
{
	for (uint64_t start = GIB; start < GIB + MIB; start += 64 * KIB) {
		AUTO(playback_done)
		struct playback run = play(disk_model_find("hdd"), 4, &start, 1, 64 * MIB);

		assert_int_equal(run.n_seeks, 1);
	}
}

static void test_commands_overlap_on_flash_but_transfers_do_not(void **state UNUSED)
{
	static const uint64_t addresses[4] = { 0 };
	const struct disk_model *ssd = disk_model_find("ssd");
	AUTO(playback_done) struct playback alone = play(ssd, 1, addresses, 4, 500000);
	AUTO(playback_done) struct playback queued = play(ssd, 4, addresses, 4, 500000);

	assert_int_equal(alone.disk_nsec, 4 * MS + 4 * MS / 10);
	assert_int_equal(queued.disk_nsec, 4 * MS + MS / 10);
	assert_int_equal(queued.n_seeks, 0);
}

static void test_a_long_read_is_split(void **state UNUSED)
{
	AUTO(playback_done)
	struct playback playback = play(&rotating, 1, &(uint64_t){ 0 }, 1, 2 * MIB + PAGE);

	assert_int_equal(playback.n_reads, 3);
	assert_int_equal(playback.n_seeks, 1);
	assert_int_equal(playback.reads[2].physical_bytes, 2 * MIB);
	assert_int_equal(playback.reads[2].length_bytes, PAGE);
}

static void add_page(struct list *list, uint32_t file, uint64_t page, uint64_t physical_bytes,
		     uint32_t first_use_ms)
{
	struct list_extent extent = { .physical_bytes = physical_bytes,
				      .offset_bytes = page * PAGE,
				      .length_bytes = PAGE,
				      .file = file,
				      .first_use_ms = first_use_ms,
				      .kind = EXTENT_DATA };

	assert_true(list_add_extent(list, extent) >= 0);
}

/* /f has 70 pages. Page 2 is used last, at 1 GiB; page 67 first, at 2 GiB. */
static struct list two_pages(void)
{
	struct list list = { 0 };

	assert_int_equal(list_add_filesystem(&list, "/", (struct list_filesystem){ 0 }), 0);
	assert_int_equal(list_add_file(&list, "/f", (struct list_file){ .size_bytes = 70 * PAGE }),
			 0);
	add_page(&list, 0, 2, GIB, 20);
	add_page(&list, 0, 67, 2 * GIB, 10);
	return list;
}

static struct playback start_cold(const char *text, uint64_t read_ahead_bytes)
{
	AUTO(list_done) struct list list = two_pages();
	AUTO(profile_done) struct profile profile = { 0 };
	AUTO(disk_placement_done) struct disk_placement placement = { 0 };
	struct playback playback = { 0 };
	struct player player = { .model = &rotating, .playback = &playback };
	struct cold_sources sources;

	assert_int_equal(profile_parse(&profile, text, strlen(text), NULL), 0);
	assert_int_equal(profile_normalize(&profile), 0);
	assert_int_equal(disk_placement_make(&list, NULL, NULL, &placement), 0);
	assert_int_equal(cold_start_play(&placement, &profile, read_ahead_bytes, &player, &sources),
			 0);
	assert_int_equal(sources.recorded_bytes + sources.modelled_bytes, playback.n_bytes);
	return playback;
}

static void assert_read(const struct playback *playback, size_t index, uint64_t page,
			uint64_t n_pages, uint64_t physical_bytes)
{
	assert_true(index < playback->n_reads);
	assert_int_equal(playback->reads[index].offset_bytes, page * PAGE);
	assert_int_equal(playback->reads[index].length_bytes, n_pages * PAGE);
	assert_int_equal(playback->reads[index].physical_bytes, physical_bytes);
}

static void test_read_ahead_is_modelled_up_to_the_end_of_the_file(void **state UNUSED)
{
	AUTO(playback_done) struct playback usual = start_cold("", 128 * KIB);
	AUTO(playback_done) struct playback none = start_cold("", 0);

	assert_int_equal(usual.n_reads, 2);
	assert_read(&usual, 0, 64, 6, 2 * GIB - 3 * PAGE);
	assert_read(&usual, 1, 0, 32, GIB - 2 * PAGE);
	assert_int_equal(none.n_bytes, 2 * PAGE);
}

static void test_no_page_is_both_recorded_and_modelled(void **state UNUSED)
{
	AUTO(playback_done)
	struct playback playback =
		start_cold("/f\tread=65536+65536@30 read=270336+8192@5\n", 128 * KIB);

	assert_int_equal(playback.n_reads, 3);
	assert_read(&playback, 0, 66, 2, 2 * GIB - PAGE);
	assert_read(&playback, 1, 0, 16, GIB - 2 * PAGE);
	assert_read(&playback, 2, 16, 16, GIB + 14 * PAGE);
}

static void test_a_huge_read_is_cut_to_the_file_and_its_pieces(void **state UNUSED)
{
	AUTO(playback_done)
	struct playback playback = start_cold("/f\tread=0+4611686018427387904@1\n", 128 * KIB);

	assert_int_equal(playback.n_reads, 2);
	assert_read(&playback, 0, 0, 35, GIB - 2 * PAGE);
	assert_read(&playback, 1, 35, 35, 2 * GIB - 32 * PAGE);
}

static void test_reads_of_another_build_are_ignored(void **state UNUSED)
{
	AUTO(playback_done) struct playback playback = start_cold("/f\tsize=9 read=0+65536\n", 0);

	assert_int_equal(playback.n_bytes, 2 * PAGE);
}

static void test_file_systems_follow_one_another(void **state UNUSED)
{
	AUTO(list_done) struct list list = two_pages();
	AUTO(disk_placement_done) struct disk_placement placement = { 0 };

	assert_int_equal(list_add_filesystem(&list, "/var", (struct list_filesystem){ 0 }), 1);
	assert_int_equal(list_add_file(&list, "/var/g", (struct list_file){ .filesystem = 1 }), 1);
	add_page(&list, 1, 0, MIB, 0);
	assert_int_equal(disk_placement_make(&list, NULL, NULL, &placement), 0);
	assert_false(placement.made_up_addresses);
	assert_int_equal(placement.list.extents[2].physical_bytes, 2 * GIB + PAGE + MIB);
}

static uint32_t add_path(struct list *list, const char *path, enum file_type type)
{
	int index = list_add_file(list, path, (struct list_file){ .type = type });

	assert_true(index >= 0);
	return index;
}

static void test_made_up_metadata_lies_near_its_folders_files(void **state UNUSED)
{
	static const char *const folders[] = { "/", "/home", "/usr", "/usr/bin", "/var" };
	/* A folder with no files lies near the next that has some, or else the last. */
	static const uint64_t past_gib[] = { 400, 400, 1, 1, 1 }, n_strides[] = { 1, 2, 1, 2, 3 };
	AUTO(list_done) struct list list = { 0 };
	AUTO(disk_placement_done) struct disk_placement placement = { 0 };

	assert_int_equal(list_add_filesystem(&list, "/", (struct list_filesystem){ 0 }), 0);
	for (size_t i = 0; i < N_ELEMENTS(folders); i++)
		add_path(&list, folders[i], FILE_DIRECTORY);
	add_page(&list, add_path(&list, "/usr/bin/tool", FILE_REGULAR), 0, GIB, 0);
	add_page(&list, add_path(&list, "/home/notes", FILE_REGULAR), 0, 400 * GIB, 0);
	assert_int_equal(disk_placement_make(&list, NULL, NULL, &placement), 0);
	for (size_t i = 0; i < N_ELEMENTS(folders); i++) {
		assert_int_equal(placement.list.extents[i].file, i);
		assert_int_equal(placement.list.extents[i].physical_bytes,
				 past_gib[i] * GIB + n_strides[i] * (PAGE + MIB));
	}
}

static void assert_kernel(const struct list *list, const char *preferred, const char *expected)
{
	char release[KERNEL_RELEASE_BYTES];

	list_choose_kernel(list, preferred, release);
	assert_string_equal(release, expected);
}

static void test_the_running_kernel_is_chosen_and_else_the_newest(void **state UNUSED)
{
	AUTO(list_done) struct list list = two_pages();

	add_page(&list, add_path(&list, "/lib/modules/6.9.0/a.ko", FILE_REGULAR), 0, 0, 0);
	add_page(&list, add_path(&list, "/lib/modules/extra/a.ko", FILE_REGULAR), 0, 0, 0);
	add_path(&list, "/lib/modules/7.0.0/looked-up.ko", FILE_REGULAR);
	assert_kernel(&list, "6.1.0", "");

	add_page(&list, add_path(&list, "/usr/lib/modules/6.12.0/a.ko", FILE_REGULAR), 0, 0, 0);
	add_page(&list, add_path(&list, "/lib/modules/6.1.0/a.ko", FILE_REGULAR), 0, 0, 0);
	assert_kernel(&list, NULL, "6.12.0");
	assert_kernel(&list, "6.1", "6.12.0");
	assert_kernel(&list, "6.1.0", "6.1.0");
	assert_kernel(&list, "6.9.0", "6.9.0");
}

static void test_an_empty_list_reads_nothing(void **state UNUSED)
{
	AUTO(disk_placement_done) struct disk_placement placement = { 0 };
	AUTO(playback_done) struct playback playback = { 0 };
	struct player player = { .model = &rotating, .playback = &playback };
	struct cold_sources sources;

	assert_int_equal(disk_placement_make(&(struct list){ 0 }, NULL, NULL, &placement), 0);
	assert_int_equal(cold_start_play(&placement, &(struct profile){ 0 }, 0, &player, &sources),
			 0);
	assert_int_equal(playback.n_reads, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_queue_lets_the_disk_take_what_comes_round_first),
		cmocka_unit_test(test_a_contiguous_run_takes_one_seek_wherever_it_begins),
		cmocka_unit_test(test_commands_overlap_on_flash_but_transfers_do_not),
		cmocka_unit_test(test_a_long_read_is_split),
		cmocka_unit_test(test_read_ahead_is_modelled_up_to_the_end_of_the_file),
		cmocka_unit_test(test_no_page_is_both_recorded_and_modelled),
		cmocka_unit_test(test_a_huge_read_is_cut_to_the_file_and_its_pieces),
		cmocka_unit_test(test_reads_of_another_build_are_ignored),
		cmocka_unit_test(test_file_systems_follow_one_another),
		cmocka_unit_test(test_made_up_metadata_lies_near_its_folders_files),
		cmocka_unit_test(test_the_running_kernel_is_chosen_and_else_the_newest),
		cmocka_unit_test(test_an_empty_list_reads_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
