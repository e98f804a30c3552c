/* Tests that one change to several file systems of an image is atomic. */
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fsmap/disk/image_change.h"
#include "fsmap/disk/image_lock.h"
#include "fsmap/disk/undo.h"

/* The image ends within a page, and the second superblock spans two pages. */
#define IMAGE_BYTES (64 * KIB + 512)
static const uint64_t filesystems[] = { 0, 32 * KIB + 2560 };

struct sample {
	char path[32], undo_path[64];
	struct region image;
	char bytes[IMAGE_BYTES];
};

static uint64_t dice = 1;

static void fill(char *bytes, size_t n_bytes)
{
	for (size_t i = 0; i < n_bytes; i++)
		bytes[i] = (char)random_below(&dice, 256);
}

static int make_sample(void **state)
{
	struct sample *sample = calloc(1, sizeof(*sample));

	if (!sample)
		return -1;
	*state = sample;
	snprintf(sample->path, sizeof(sample->path), "/tmp/bootwarm-XXXXXX");
	sample->image = (struct region){ mkstemp(sample->path), 0, IMAGE_BYTES };
	snprintf(sample->undo_path, sizeof(sample->undo_path), "%s" UNDO_SUFFIX, sample->path);
	fill(sample->bytes, IMAGE_BYTES);
	return region_write(sample->image, 0, sample->bytes, IMAGE_BYTES);
}

static int remove_sample(void **state)
{
	AUTO_FREE struct sample *sample = *state;

	unlink(sample->undo_path);
	close(sample->image.fd);
	return unlink(sample->path);
}

static bool image_is(const struct sample *sample, const char *expected)
{
	char now[IMAGE_BYTES];

	return region_read(sample->image, 0, now, IMAGE_BYTES) == 0 &&
	       memcmp(now, expected, IMAGE_BYTES) == 0;
}

static void reads_see_writes_and_the_image_only_after_the_commit(void **state)
{
	struct sample *sample = *state;

	for (int round = 0; round < 10; round++) {
		AUTO(image_change_freep) struct image_change *change = NULL;
		char expected[IMAGE_BYTES], seen[IMAGE_BYTES];
		struct fault fault;

		memcpy(expected, sample->bytes, IMAGE_BYTES);
		assert_int_equal(image_change_begin(sample->image.fd, &change, &fault), 0);
		for (size_t i = 0; i < N_ELEMENTS(filesystems); i++)
			assert_int_equal(image_change_add_filesystem(change, filesystems[i]), 0);
		for (int i = 0; i <= 4 * round; i++) {
			size_t at = random_below(&dice, IMAGE_BYTES),
			       n_bytes = random_below(&dice, 10000);

			n_bytes = MIN(n_bytes, IMAGE_BYTES - at);
			fill(expected + at, n_bytes);
			assert_int_equal(image_change_write(change, at, expected + at, n_bytes), 0);
			assert_int_equal(image_change_read(change, at / 2, seen, at / 2), 0);
			assert_true(memcmp(seen, expected + at / 2, at / 2) == 0);
		}
		assert_int_equal(image_change_write(change, IMAGE_BYTES, "x", 1), -ERANGE);
		assert_true(image_is(sample, sample->bytes));
		assert_int_equal(image_change_commit(change, &fault), 0);
		assert_true(image_is(sample, expected));
		memcpy(sample->bytes, expected, IMAGE_BYTES);
	}
}

/* Leaves the first file system complete and the second still marked. */
static void interrupt_between_superblocks(const struct sample *sample)
{
	AUTO(undo_done) struct undo undo = { .image = sample->image };
	char bytes[EXT_SUPER_BYTES];
	const struct patch patches[] = {
		{ 8 * KIB, sizeof(bytes), bytes, false },
		{ filesystems[0] + EXT_SUPER_OFFSET_BYTES, sizeof(bytes), bytes, true },
		{ filesystems[1] + EXT_SUPER_OFFSET_BYTES, sizeof(bytes), bytes, true },
	};

	fill(bytes, sizeof(bytes));
	for (size_t i = 0; i < N_ELEMENTS(patches); i++)
		assert_int_equal(undo_add(&undo, &patches[i]), 0);
	assert_int_equal(undo_save(&undo, sample->undo_path), 0);
	assert_int_equal(undo_mark_image(&undo), 0);
	for (size_t i = 0; i < 2; i++)
		assert_int_equal(
			region_write(sample->image, patches[i].offset_bytes, bytes, sizeof(bytes)),
			0);
}

static void one_mark_restores_all_file_systems(void **state)
{
	const struct sample *sample = *state;
	struct fault obstacle;

	interrupt_between_superblocks(sample);
	image_lock_for_reading(sample->image.fd, sample->path, &obstacle);
	assert_true(image_is(sample, sample->bytes));
}

static void none_is_restored_if_one_was_changed_since(void **state)
{
	struct sample *sample = *state;
	struct fault obstacle;

	interrupt_between_superblocks(sample);
	assert_int_equal(region_write(sample->image, EXT_SUPER_OFFSET_BYTES, "later", 5), 0);
	assert_int_equal(region_read(sample->image, 0, sample->bytes, IMAGE_BYTES), 0);
	image_lock_for_reading(sample->image.fd, sample->path, &obstacle);
	assert_true(image_is(sample, sample->bytes));
	assert_non_null(strstr(obstacle.text, "the image was changed since"));
}

static void a_write_by_another_program_stops_the_commit(void **state)
{
	AUTO(image_change_freep) struct image_change *change = NULL;
	const struct timespec long_ago[2] = { 0 };
	struct sample *sample = *state;
	struct fault fault;

	assert_int_equal(futimens(sample->image.fd, long_ago), 0);
	assert_int_equal(image_change_begin(sample->image.fd, &change, &fault), 0);
	assert_int_equal(image_change_add_filesystem(change, 0), 0);
	assert_int_equal(image_change_write(change, 8 * KIB, "ours", 4), 0);
	assert_int_equal(region_write(sample->image, 0, sample->bytes, 1), 0);
	assert_int_equal(image_change_commit(change, &fault), -EBUSY);
	assert_true(image_is(sample, sample->bytes));
}

#define ON_SAMPLE(test) cmocka_unit_test_setup_teardown(test, make_sample, remove_sample)

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_SAMPLE(reads_see_writes_and_the_image_only_after_the_commit),
		ON_SAMPLE(one_mark_restores_all_file_systems),
		ON_SAMPLE(none_is_restored_if_one_was_changed_since),
		ON_SAMPLE(a_write_by_another_program_stops_the_commit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
