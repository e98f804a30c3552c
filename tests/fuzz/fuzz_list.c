/* Whatever parses must be safe to walk, give the same bytes again, and survive planning. */
#undef NDEBUG
#include "blocklist/list_format.h"
#include "blocklist/plan.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

static void check_plan(struct list *list)
{
	AUTO(list_done) struct list planned = { 0 };
	AUTO_FREE void *bytes = NULL;
	size_t n_bytes;

	assert(plan_list(list) == 0);
	assert(list_serialize(list, &bytes, &n_bytes) == 0);
	assert(list_parse(bytes, n_bytes, LIST_WITHOUT_PROFILE, &planned, NULL) == 0);
}

static void check(const uint8_t *bytes, size_t n_bytes)
{
	AUTO(list_done) struct list list = { 0 }, lean = { 0 };
	AUTO_FREE void *again = NULL;
	struct fault fault = { "" };
	size_t n_again;
	int r = list_parse(bytes, n_bytes, LIST_WHOLE, &list, &fault);

	assert(list_parse(bytes, n_bytes, LIST_WITHOUT_PROFILE, &lean, NULL) == r);
	if (r < 0) {
		assert((r == -EBADMSG || r == -EPROTONOSUPPORT || r == -EFBIG) && fault.text[0]);
		return;
	}
	for (size_t i = 0; i < list.n_files; i++)
		assert(list_file_path(&list, i)[0] == '/' &&
		       !strstr(list_file_path(&list, i), "/../"));
	assert(list_serialize(&list, &again, &n_again) == 0);
	assert(n_again == n_bytes && memcmp(again, bytes, n_bytes) == 0);
	check_plan(&list);
}

/* Mends the sizes and the checksum, which would otherwise stop nearly every input at the door. */
static void repair(struct list_header *header, size_t n_bytes)
{
	header->profile_bytes = 0;
	if (list_header_sum_bytes(header) <= n_bytes)
		header->profile_bytes = __cpu_to_le32(n_bytes - list_header_sum_bytes(header));
	list_seal(header, n_bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t n_bytes)
{
	AUTO_FREE void *copy = NULL;

	check(bytes, n_bytes);
	if (n_bytes < sizeof(struct list_header))
		return 0;
	copy = malloc(n_bytes);
	assert(copy);
	memcpy(copy, bytes, n_bytes);
	repair(copy, n_bytes);
	check(copy, n_bytes);
	return 0;
}
