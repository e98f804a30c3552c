/* Indexes the types of a BTF file, and finds the offsets of members in them. */
#include "trace/btf.h"

#include <linux/btf.h>
#include <stdlib.h>
#include <string.h>

#define MAX_TYPES_SEARCHED 256 /* for one member */

/* The macros in older kernel headers use fewer bits, and would misread a new kind. */
#define KIND(type) ((type)->info >> 24 & 0x7f)
#define N_ITEMS(type) ((type)->info & 0xffffff)

/* The size of what follows a type's header: a fixed part, and a part for each item. */
struct kind_layout {
	uint8_t fixed_bytes, item_bytes;
	uint8_t flags[2];
};

static const struct kind_layout known_layouts[] = {
	[BTF_KIND_INT] = { .fixed_bytes = 4 },	    [BTF_KIND_ARRAY] = { .fixed_bytes = 12 },
	[BTF_KIND_STRUCT] = { .item_bytes = 12 },   [BTF_KIND_UNION] = { .item_bytes = 12 },
	[BTF_KIND_ENUM] = { .item_bytes = 8 },	    [BTF_KIND_FUNC_PROTO] = { .item_bytes = 8 },
	[BTF_KIND_VAR] = { .fixed_bytes = 4 },	    [BTF_KIND_DATASEC] = { .item_bytes = 12 },
	[BTF_KIND_DECL_TAG] = { .fixed_bytes = 4 }, [BTF_KIND_ENUM64] = { .item_bytes = 12 },
};

/* Newer BTF has a longer header, which points to a table with the layout of each kind. */
struct long_header {
	uint32_t start[6], layouts_offset_bytes, layouts_bytes;
};

/* NULL if the kind is unknown here and the file has no layout for it. */
static const struct kind_layout *find_layout(const void *bytes, size_t n_bytes, unsigned kind)
{
	uint64_t header_bytes = ((const struct btf_header *)bytes)->hdr_len, at;
	const struct long_header *header = bytes;
	const struct kind_layout *layout;

	if (kind < N_ELEMENTS(known_layouts))
		return &known_layouts[kind];
	if (header_bytes < sizeof(*header) || kind >= header->layouts_bytes / sizeof(*layout))
		return NULL;
	at = header_bytes + header->layouts_offset_bytes + kind * sizeof(*layout);
	if (at + sizeof(*layout) > n_bytes)
		return NULL;
	layout = (const void *)((const char *)bytes + at);
	return (layout->fixed_bytes | layout->item_bytes) % sizeof(uint32_t) == 0 ? layout : NULL;
}

int btf_parse(struct btf *btf, const void *bytes, size_t n_bytes)
{
	const struct btf_header *header = bytes;
	const char *types;

	if (n_bytes < sizeof(*header) || header->magic != BTF_MAGIC || header->str_len == 0 ||
	    (header->hdr_len | header->type_off) % sizeof(uint32_t) != 0 ||
	    (uint64_t)header->hdr_len + header->type_off + header->type_len > n_bytes ||
	    (uint64_t)header->hdr_len + header->str_off + header->str_len > n_bytes)
		return -EBADMSG;
	types = (const char *)bytes + header->hdr_len + header->type_off;
	btf->names = (const char *)bytes + header->hdr_len + header->str_off;
	btf->names_bytes = header->str_len;
	if (btf->names[btf->names_bytes - 1] != '\0')
		return -EBADMSG;

	for (uint64_t at = 0; at + sizeof(struct btf_type) <= header->type_len;) {
		const struct btf_type *type = (const void *)(types + at);
		const struct kind_layout *layout = find_layout(bytes, n_bytes, KIND(type));

		/* Later types cannot be found, but the earlier ones may be enough. */
		if (!layout)
			break;
		at += sizeof(*type) + layout->fixed_bytes +
		      (uint64_t)layout->item_bytes * N_ITEMS(type);
		if (at > header->type_len)
			return -EBADMSG;
		if (ARRAY_RESERVE(btf->types, btf->capacity, btf->n_types + 1) < 0)
			return -ENOMEM;
		btf->types[btf->n_types++] = type;
	}
	return 0;
}

void btf_done(struct btf *btf)
{
	free(TAKE_PTR(btf->types));
}

static bool is_named(const struct btf *btf, uint32_t name_offset, const char *name)
{
	return name_offset < btf->names_bytes && strcmp(btf->names + name_offset, name) == 0;
}

static int find_member(const struct btf *btf, uint32_t id, const char *name, unsigned *n_searched)
{
	const struct btf_type *type = id > 0 && id <= btf->n_types ? btf->types[id - 1] : NULL;
	unsigned kind = type && ++*n_searched <= MAX_TYPES_SEARCHED ? KIND(type) : BTF_KIND_UNKN;

	if (kind == BTF_KIND_CONST)
		return find_member(btf, type->type, name, n_searched);
	if (kind != BTF_KIND_STRUCT && kind != BTF_KIND_UNION)
		return -ENOENT;

	for (unsigned i = 0; i < N_ITEMS(type); i++) {
		const struct btf_member *member = (const struct btf_member *)(type + 1) + i;
		int inner = is_named(btf, member->name_off, name) ? 0 : -ENOENT;

		if (member->name_off == 0)
			inner = find_member(btf, member->type, name, n_searched);
		if (inner >= 0 && !BTF_MEMBER_BITFIELD_SIZE(member->offset))
			return (int)(member->offset / 8) + inner;
	}
	return -ENOENT;
}

int btf_member_offset(const struct btf *btf, const char *structure, const char *member)
{
	unsigned n_searched = 0;

	for (size_t i = 0; i < btf->n_types; i++)
		if (KIND(btf->types[i]) == BTF_KIND_STRUCT &&
		    is_named(btf, btf->types[i]->name_off, structure))
			return find_member(btf, i + 1, member, &n_searched);
	return -ENOENT;
}
