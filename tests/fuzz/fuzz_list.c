/* A parsed list must be safe, lose only its optional parts if rewritten, and survive planning. */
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

/* Clears the optional flags and cuts out the sections, by the rules of bootwarm-list(5). */
static size_t strip_optional_parts(uint8_t *bytes, size_t n_bytes, const struct list *list)
{
	struct list_header *header = (void *)bytes;
	struct list_filesystem *filesystems = (void *)(header + 1);
	struct list_file *files = (void *)(filesystems + list->n_filesystems);
	struct list_extent *extents = (void *)(files + list->n_files);
	char *strings = (void *)(extents + list->n_extents), *sections = strings;
	char *profile = strings + __le32_to_cpu(header->strings_bytes);

	header->optional_flags = 0;
	for (size_t i = 0; i < list->n_filesystems; i++)
		filesystems[i].flags &= __cpu_to_le32(0xffff);
	for (size_t i = 0; i < list->n_files; i++)
		files[i].flags &= 0x0f;
	for (size_t i = 0; i < list->n_extents; i++)
		extents[i].flags &= 0x0f;
	while (sections < profile && strncmp(sections, "/./", 3) != 0)
		sections += strlen(sections) + 1;
	memmove(sections, profile, list->profile_bytes);
	header->strings_bytes = __cpu_to_le32(sections - strings);
	n_bytes -= profile - sections;
	list_seal(bytes, n_bytes);
	return n_bytes;
}

/* Changes the bytes. */
static void check(uint8_t *bytes, size_t n_bytes)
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
	n_bytes = strip_optional_parts(bytes, n_bytes, &list);
	assert(n_again == n_bytes && memcmp(again, bytes, n_bytes) == 0);
	check_plan(&list);
}

/* Corrects the sizes and the checksum, which would otherwise reject nearly every input. */
static void repair(struct list_header *header, size_t n_bytes)
{
	header->profile_bytes = 0;
	if (list_header_sum_bytes(header) <= n_bytes)
		header->profile_bytes = __cpu_to_le32(n_bytes - list_header_sum_bytes(header));
	list_seal(header, n_bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t n_bytes)
{
	AUTO_FREE void *copy = malloc(n_bytes);

	assert(copy);
	check(memcpy(copy, bytes, n_bytes), n_bytes);
	if (n_bytes < sizeof(struct list_header))
		return 0;
	repair(memcpy(copy, bytes, n_bytes), n_bytes);
	check(copy, n_bytes);
	return 0;
}
