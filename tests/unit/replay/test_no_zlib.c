/* The checksum of a replayer that is built without zlib must be zlib's. */
#include <zlib.h>

#define crc32 own_crc32
#include "replay/no-zlib/zlib.h"
#undef crc32

#include "tests/unit/unit.h"

static void test_any_bytes_in_any_pieces(void **state UNUSED)
{
	uint64_t seed = 1;
	uint8_t bytes[4096];

	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = random_below(&seed, 256);
	for (size_t cut = 0; cut <= sizeof(bytes); cut += 64)
		assert_int_equal(
			own_crc32(own_crc32(0, bytes, cut), bytes + cut, sizeof(bytes) - cut),
			crc32(0, bytes, sizeof(bytes)));
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(test_any_bytes_in_any_pieces) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
