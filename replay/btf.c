#include "replay/btf.h"

#include <errno.h>
#include <linux/btf.h>
#include <stdlib.h>
#include <string.h>

#define MAX_NESTING 8

/* What follows a type's header, in 32-bit words: once, and for each of its items. */
static const struct {
	uint8_t n_fixed, n_per_item;
} tails[] = {
	[BTF_KIND_INT] = { 1, 0 },	[BTF_KIND_ARRAY] = { 3, 0 },
	[BTF_KIND_STRUCT] = { 0, 3 },	[BTF_KIND_UNION] = { 0, 3 },
	[BTF_KIND_ENUM] = { 0, 2 },	[BTF_KIND_FUNC_PROTO] = { 0, 2 },
	[BTF_KIND_VAR] = { 1, 0 },	[BTF_KIND_DATASEC] = { 0, 3 },
	[BTF_KIND_DECL_TAG] = { 1, 0 }, [BTF_KIND_ENUM64] = { 0, 3 },
};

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
		unsigned kind = BTF_INFO_KIND(type->info);

		if (kind >= N_ELEMENTS(tails))
			return -EBADMSG;
		at += sizeof(*type) +
		      sizeof(uint32_t) * (tails[kind].n_fixed +
					  tails[kind].n_per_item * BTF_INFO_VLEN(type->info));
		if (at > header->type_len)
			return -EBADMSG;
		if (array_reserve(&btf->types, &btf->capacity, btf->n_types + 1, sizeof(void *)) <
		    0)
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

static int find_member(const struct btf *btf, uint32_t id, const char *name, unsigned depth)
{
	const struct btf_type *type = id > 0 && id <= btf->n_types ? btf->types[id - 1] : NULL;
	unsigned kind = type && depth < MAX_NESTING ? BTF_INFO_KIND(type->info) : BTF_KIND_UNKN;

	if (kind == BTF_KIND_CONST)
		return find_member(btf, type->type, name, depth + 1);
	if (kind != BTF_KIND_STRUCT && kind != BTF_KIND_UNION)
		return -ENOENT;

	for (unsigned i = 0; i < BTF_INFO_VLEN(type->info); i++) {
		const struct btf_member *member = (const struct btf_member *)(type + 1) + i;
		int inner = is_named(btf, member->name_off, name) ? 0 : -ENOENT;

		if (member->name_off == 0)
			inner = find_member(btf, member->type, name, depth + 1);
		if (inner >= 0)
			return (int)(BTF_MEMBER_BIT_OFFSET(member->offset) / 8) + inner;
	}
	return -ENOENT;
}

int btf_member_offset(const struct btf *btf, const char *structure, const char *member)
{
	for (size_t i = 0; i < btf->n_types; i++)
		if (BTF_INFO_KIND(btf->types[i]->info) == BTF_KIND_STRUCT &&
		    is_named(btf, btf->types[i]->name_off, structure))
			return find_member(btf, i + 1, member, 0);
	return -ENOENT;
}
