/* The costs of reads on the modelled disks, and their choice among queued reads. */
#include "blocklist/disk_model.h"
#include "tests/unit/unit.h"

#define GB 1000000000ULL
#define USEC 1000ULL
#define MSEC 1000000ULL
#define TURN 11111111ULL
#define HDD_NSEC_PER_BYTE 10

struct drive {
	const struct disk_model *model;
	struct disk_head head;
	uint64_t now_nsec;
};

static struct disk_cost serve(struct drive *drive, uint64_t offset, uint64_t length)
{
	struct disk_read read = { .offset = offset, .length = length };
	struct disk_cost cost = disk_read_cost(drive->model, &drive->head, &read, drive->now_nsec);

	drive->head = cost.head;
	drive->now_nsec += cost.total_nsec;
	return cost;
}

static struct drive hdd_at(uint64_t offset)
{
	struct drive drive = { .model = disk_model_find("hdd") };

	assert_true(serve(&drive, offset - 4 * KIB, 4 * KIB).seek);
	return drive;
}

static void test_models_are_found_by_name(void **state)
{
	(void)state;
	assert_int_equal(disk_rotation_nsec(disk_model_find("hdd")), TURN);
	assert_int_equal(disk_flush_nsec(disk_model_find("hdd")), TURN);
	assert_int_equal(disk_flush_nsec(disk_model_find("emmc")), 500 * USEC);
	assert_int_equal(disk_model_find("ssd")->n_parallel, 16);
	assert_null(disk_model_find("tape"));
}

static void test_seek_grows_with_the_root_of_distance(void **state)
{
	const struct disk_model *hdd = disk_model_find("hdd");

	(void)state;
	assert_int_equal(disk_seek_nsec(hdd, 0), 1500 * USEC);
	assert_in_range(disk_seek_nsec(hdd, 125 * GB), 11749 * USEC, 11751 * USEC);
	assert_int_equal(disk_seek_nsec(hdd, 500 * GB), 22 * MSEC);
	assert_int_equal(disk_transfer_nsec(hdd, 20000 * GB), 20000 * GB * HDD_NSEC_PER_BYTE);
}

static void test_reading_a_sector_again_takes_a_turn(void **state)
{
	struct drive drive = hdd_at(GB);
	struct disk_cost cost = serve(&drive, GB - 4 * KIB, 4 * KIB);

	(void)state;
	assert_true(cost.seek);
	assert_int_equal(cost.total_nsec, TURN);
}

static void test_a_gap_costs_its_passing_time(void **state)
{
	struct drive drive = hdd_at(GB);
	struct disk_cost cost = serve(&drive, GB + 512 * KIB, 64 * KIB);

	(void)state;
	assert_false(cost.seek);
	assert_int_equal(cost.total_nsec, 576 * KIB * HDD_NSEC_PER_BYTE);
	assert_true(serve(&drive, drive.head.offset + 513 * KIB, 4 * KIB).seek);
}

static void test_a_gap_that_has_passed_is_free(void **state)
{
	struct drive drive = hdd_at(GB);

	(void)state;
	drive.now_nsec += 4 * MSEC;
	assert_int_equal(serve(&drive, GB + 256 * KIB, 64 * KIB).total_nsec, 100 * USEC);
}

static void test_an_idle_disk_buffers_no_more_than_its_look_ahead(void **state)
{
	struct drive drive = hdd_at(GB);
	struct disk_cost cost;

	(void)state;
	drive.now_nsec += 100 * TURN;
	cost = serve(&drive, GB, 2048 * KIB);
	assert_false(cost.seek);
	assert_in_range(cost.total_nsec, 1536 * KIB * HDD_NSEC_PER_BYTE,
			1536 * KIB * HDD_NSEC_PER_BYTE + TURN);
}

static void test_no_forward_pattern_beats_the_platter(void **state)
{
	struct drive drive = hdd_at(GB);
	uint64_t start_nsec = drive.now_nsec;
	uint64_t seed = 1;

	(void)state;
	for (int i = 0; i < 10000; i++) {
		seed = seed * 6364136223846793005ULL + 1442695040888963407ULL;
		drive.now_nsec += (seed >> 20) % 8 * MSEC;
		assert_false(serve(&drive, drive.head.offset + (seed >> 30) % 512 * KIB,
				   (1 + (seed >> 45) % 256) * KIB)
				     .seek);
		assert_true(drive.now_nsec - start_nsec >=
			    (drive.head.offset - GB) * HDD_NSEC_PER_BYTE);
	}
}

static void test_the_nearest_read_goes_next_until_one_is_overdue(void **state)
{
	struct drive drive = hdd_at(GB);
	const struct disk_read queue[] = {
		{ .offset = 400 * GB, .length = 4 * KIB },
		{ .offset = GB + 64 * KIB, .length = 4 * KIB },
		{ .offset = GB + 8 * KIB, .length = 4 * KIB },
	};

	(void)state;
	assert_int_equal(disk_next_read(drive.model, &drive.head, queue, 3, drive.now_nsec), 2);
	assert_int_equal(disk_next_read(drive.model, &drive.head, queue, 3, 499 * MSEC), 2);
	assert_int_equal(disk_next_read(drive.model, &drive.head, queue, 3, 500 * MSEC), 0);
	assert_int_equal(disk_next_read(disk_model_find("emmc"), &drive.head, queue, 3, 0), 0);
}

static void test_flash_overlaps_commands_but_not_transfers(void **state)
{
	struct drive emmc = { .model = disk_model_find("emmc") };
	struct drive ssd = { .model = disk_model_find("ssd") };

	(void)state;
	assert_int_equal(serve(&emmc, 30 * GB, 100000).total_nsec, 1500 * USEC);
	assert_false(serve(&emmc, 0, 4 * KIB).seek);

	assert_int_equal(serve(&ssd, 30 * GB, 500000).total_nsec, 1100 * USEC);
	ssd.now_nsec = 0;
	assert_int_equal(serve(&ssd, 0, 500000).total_nsec, 2100 * USEC);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_models_are_found_by_name),
		cmocka_unit_test(test_seek_grows_with_the_root_of_distance),
		cmocka_unit_test(test_reading_a_sector_again_takes_a_turn),
		cmocka_unit_test(test_a_gap_costs_its_passing_time),
		cmocka_unit_test(test_a_gap_that_has_passed_is_free),
		cmocka_unit_test(test_an_idle_disk_buffers_no_more_than_its_look_ahead),
		cmocka_unit_test(test_no_forward_pattern_beats_the_platter),
		cmocka_unit_test(test_the_nearest_read_goes_next_until_one_is_overdue),
		cmocka_unit_test(test_flash_overlaps_commands_but_not_transfers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
