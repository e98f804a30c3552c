/* Places and pieces of random btrfs files, whose tree a fake ioctl() serves. */
#include <fcntl.h>
#include <linux/btrfs_tree.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "replay/places.h"
#include "tests/unit/unit.h"

#define MAX_ITEMS 2000
#define BLOCK_BYTES (4 * KIB)
#define FIEMAP_PLACE 777

static const struct listed_mount btrfs = { .magic = BTRFS_SUPER_MAGIC };
static const struct listed_mount erofs = { .magic = EROFS_SUPER_MAGIC_V1 };

static struct file {
	int fd;
	struct item {
		uint64_t offset_bytes;
		uint32_t n_bytes;
		struct btrfs_file_extent_item extent;
	} items[MAX_ITEMS];
	size_t n_items, n_items_served;
	uint64_t size_bytes;
	bool refuses_search;
} file;

static struct placed_range pieces[MAX_PIECES];

static void serve_search(struct btrfs_ioctl_search_args *args)
{
	struct stat status;
	size_t n_bytes = 0;

	assert_int_equal(fstat(file.fd, &status), 0);
	assert_true(args->key.tree_id == 0 && args->key.min_objectid == status.st_ino &&
		    args->key.max_objectid == status.st_ino &&
		    args->key.min_type == BTRFS_EXTENT_DATA_KEY &&
		    args->key.max_type == BTRFS_EXTENT_DATA_KEY);
	args->key.nr_items = 0;
	for (const struct item *item = file.items; item < file.items + file.n_items; item++) {
		struct btrfs_ioctl_search_header header = { .offset = item->offset_bytes,
							    .len = item->n_bytes };

		if (header.offset < args->key.min_offset || header.offset > args->key.max_offset)
			continue;
		if (n_bytes + sizeof(header) + header.len > sizeof(args->buf))
			return;
		memcpy(args->buf + n_bytes, &header, sizeof(header));
		memcpy(args->buf + n_bytes + sizeof(header), &item->extent, header.len);
		n_bytes += sizeof(header) + header.len;
		args->key.nr_items++;
		file.n_items_served++;
	}
}

int ioctl(int fd, IOCTL_REQUEST request, ...)
{
	va_list rest;
	void *argument;

	va_start(rest, request);
	argument = va_arg(rest, void *);
	va_end(rest);
	assert_int_equal(fd, file.fd);
	if (request == (IOCTL_REQUEST)FS_IOC_FIEMAP)
		((struct fiemap *)argument)->fm_extents[0].fe_physical = FIEMAP_PLACE;
	else if (file.refuses_search)
		return -1;
	else
		serve_search(argument);
	return 0;
}

static struct btrfs_file_extent_item *append_extent(uint64_t length_bytes, uint64_t address)
{
	struct item *item = &file.items[file.n_items++];

	*item = (struct item){
		file.size_bytes,
		sizeof(item->extent),
		{ .type = BTRFS_FILE_EXTENT_REG, .disk_bytenr = address, .num_bytes = length_bytes }
	};
	file.size_bytes += length_bytes;
	return &item->extent;
}

/* Holes with and without an item, and preallocated, compressed and partly overwritten extents. */
static void make_random_file(uint64_t *seed)
{
	static const uint64_t lengths[] = { BLOCK_BYTES, 12 * KIB, 128 * KIB, 5 * MIB };

	file.n_items = file.size_bytes = 0;
	for (size_t left = 1 + random_below(seed, 150); left > 0; left--) {
		uint64_t address = random_below(seed, 1000) * GIB;
		struct btrfs_file_extent_item *extent;

		file.size_bytes += random_below(seed, 5) ? 0 : RANDOM_ELEMENT(seed, lengths);
		extent = append_extent(RANDOM_ELEMENT(seed, lengths),
				       random_below(seed, 8) ? address : 0);
		extent->offset = random_below(seed, 4) * BLOCK_BYTES;
		extent->compression = random_below(seed, 2);
		if (random_below(seed, 8) == 0)
			extent->type = BTRFS_FILE_EXTENT_PREALLOC;
	}
}

static uint64_t true_place(uint64_t offset_bytes)
{
	for (const struct item *item = file.items; item < file.items + file.n_items; item++) {
		const struct btrfs_file_extent_item *extent = &item->extent;

		if (offset_bytes - item->offset_bytes < extent->num_bytes &&
		    extent->type == BTRFS_FILE_EXTENT_REG && extent->disk_bytenr)
			return extent->disk_bytenr + (extent->compression ? 0 : extent->offset);
	}
	return 0;
}

static uint64_t random_offset(uint64_t *seed)
{
	return random_below(seed, file.size_bytes / BLOCK_BYTES) * BLOCK_BYTES;
}

static void assert_pieces_cover(struct byte_range range, size_t n_pieces)
{
	struct byte_range ranges[MAX_PIECES];
	uint64_t n_bytes = 0;

	for (size_t i = 0; i < n_pieces; i++) {
		ranges[i] = pieces[i].range;
		n_bytes += ranges[i].end - ranges[i].start;
	}
	assert_int_equal(n_bytes, range.end - range.start);
	assert_int_equal(ranges_merge(ranges, n_pieces, 0), 1);
	assert_memory_equal(ranges, &range, sizeof(range));
}

static int set_up(void **state UNUSED)
{
	file = (struct file){ .fd = open("/dev/null", O_RDONLY) };
	return 0;
}

static void test_a_byte_has_the_place_of_its_extent(void **state UNUSED)
{
	for (uint64_t round = 0, seed = 1; round < 2000; round++) {
		uint64_t offset_bytes;

		make_random_file(&seed);
		offset_bytes = random_offset(&seed);
		assert_int_equal(place_of_byte(&btrfs, file.fd, offset_bytes),
				 true_place(offset_bytes));
	}
}

static void test_pieces_cover_a_range_and_ascend_along_the_disk(void **state UNUSED)
{
	for (uint64_t round = 0, seed = 2; round < 50; round++) {
		struct byte_range range;
		uint64_t last_place = 0;
		size_t n_pieces;

		make_random_file(&seed);
		range.start = random_offset(&seed);
		range.end = range.start + (1 + random_below(&seed, 16)) * MIB;
		n_pieces = places_cut_range(&btrfs, file.fd, range, pieces);
		assert_pieces_cover(range, n_pieces);
		for (const struct placed_range *piece = pieces; piece < pieces + n_pieces;
		     piece++) {
			for (uint64_t at = piece->range.start; at < piece->range.end;
			     at += BLOCK_BYTES) {
				uint64_t place = true_place(at) ?: last_place;

				assert_true(place >= last_place);
				last_place = place;
			}
		}
	}
}

static void test_a_range_in_order_stays_whole(void **state UNUSED)
{
	struct byte_range range = { 0, 10 * MIB };

	for (uint64_t i = 1; i <= 10; i++)
		append_extent(MIB, i * GIB);
	assert_int_equal(places_cut_range(&btrfs, file.fd, range, pieces), 1);
	assert_pieces_cover(range, 1);
}

static void test_a_file_of_many_extents_is_covered_but_not_searched_whole(void **state UNUSED)
{
	struct byte_range range = { 0, MAX_ITEMS * BLOCK_BYTES };

	for (uint64_t i = MAX_ITEMS; i > 0; i--)
		append_extent(BLOCK_BYTES, i * GIB);
	assert_int_equal(place_of_byte(&btrfs, file.fd, range.end - 1), GIB);
	assert_in_range(file.n_items_served, 1, 128 * KIB / BLOCK_BYTES + 1);
	assert_int_equal(places_cut_range(&btrfs, file.fd, range, pieces), MAX_PIECES);
	assert_pieces_cover(range, MAX_PIECES);
	assert_in_range(file.n_items_served, MAX_PIECES, 2 * MAX_PIECES);
}

static void test_extents_that_change_during_the_search_still_cover_the_range(void **state UNUSED)
{
	struct byte_range range = { 64 * KIB, MIB };

	append_extent(MIB, 2 * GIB);
	file.size_bytes = BLOCK_BYTES;
	append_extent(MIB, GIB);
	assert_int_equal(places_cut_range(&btrfs, file.fd, range, pieces), 2);
	assert_memory_equal(&pieces[0].range, &range, sizeof(range));
	assert_int_equal(pieces[1].range.end, pieces[1].range.start);
}

/* The kernel gives an item that does not fit its buffer a length of 0. */
static void test_inline_data_has_no_place_and_hides_no_later_extent(void **state UNUSED)
{
	struct byte_range range = { 0, BLOCK_BYTES + 2 * MIB };

	append_extent(BLOCK_BYTES, 3 * GIB)->type = BTRFS_FILE_EXTENT_INLINE;
	append_extent(MIB, 2 * GIB);
	append_extent(MIB, GIB);
	for (uint32_t n_bytes = 0; n_bytes <= 50; n_bytes += 25) {
		file.items[0].n_bytes = n_bytes;
		assert_int_equal(place_of_byte(&btrfs, file.fd, 0), 0);
		assert_int_equal(places_cut_range(&btrfs, file.fd, range, pieces), 2);
		assert_int_equal(pieces[0].range.start, BLOCK_BYTES + MIB);
		assert_pieces_cover(range, 2);
	}
}

static void test_other_file_systems_and_users_get_fiemap_and_no_pieces(void **state UNUSED)
{
	struct byte_range range = { 0, 2 * MIB };

	append_extent(MIB, 2 * GIB);
	append_extent(MIB, GIB);
	assert_int_equal(place_of_byte(&erofs, file.fd, 0), FIEMAP_PLACE);
	assert_int_equal(places_cut_range(&erofs, file.fd, range, pieces), 1);
	file.refuses_search = true;
	assert_int_equal(place_of_byte(&btrfs, file.fd, 0), FIEMAP_PLACE);
	assert_int_equal(places_cut_range(&btrfs, file.fd, range, pieces), 1);
	assert_pieces_cover(range, 1);
}

#define TEST(name) cmocka_unit_test_setup(name, set_up)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_a_byte_has_the_place_of_its_extent),
		TEST(test_pieces_cover_a_range_and_ascend_along_the_disk),
		TEST(test_a_range_in_order_stays_whole),
		TEST(test_a_file_of_many_extents_is_covered_but_not_searched_whole),
		TEST(test_extents_that_change_during_the_search_still_cover_the_range),
		TEST(test_inline_data_has_no_place_and_hides_no_later_extent),
		TEST(test_other_file_systems_and_users_get_fiemap_and_no_pieces),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
