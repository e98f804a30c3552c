/* Fuzzes the BTF reader: it must refuse an input, or search it without reading past its end. */
#include "trace/btf.h"

#include <linux/btf.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t n_bytes)
{
	static const char names[] = "\0file\0f_inode";
	/* The types also serve as the table of layouts. */
	const struct {
		uint16_t magic;
		uint8_t version, flags;
		uint32_t header_bytes, types_at, types_bytes, names_at, names_bytes;
		uint32_t layouts_at, layouts_bytes;
	} header = {
		BTF_MAGIC, 1, 0, sizeof(header), 0, n_bytes, n_bytes, sizeof(names), 0, n_bytes
	};
	AUTO_FREE char *wrapped = malloc(sizeof(header) + n_bytes + sizeof(names));
	AUTO(btf_done) struct btf plain = { 0 }, typed = { 0 };

	if (btf_parse(&plain, bytes, n_bytes) == 0)
		btf_member_offset(&plain, "file", "f_inode");

	/* The same bytes as the types of a sound file, to reach past the header. */
	memcpy(wrapped, &header, sizeof(header));
	memcpy(wrapped + sizeof(header), bytes, n_bytes);
	memcpy(wrapped + sizeof(header) + n_bytes, names, sizeof(names));
	if (btf_parse(&typed, wrapped, sizeof(header) + n_bytes + sizeof(names)) == 0)
		btf_member_offset(&typed, "file", "f_inode");
	return 0;
}
