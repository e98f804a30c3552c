/* The kernel's description of its own structures. libbpf reads it too, but needs glibc. */
#pragma once

#include "base/util.h"

/* It points into the bytes that it was made from. */
struct btf {
	const struct btf_type **types; /* by id, less one */
	size_t n_types, capacity;
	const char *names;
	size_t names_bytes;
};

/*
 * -EBADMSG if the bytes are not BTF. The types end before the first whose size cannot be told. btf
 * starts as all zeroes.
 */
int btf_parse(struct btf *btf, const void *bytes, size_t n_bytes);
void btf_done(struct btf *btf);

/* A member's offset in bytes, also inside nameless structures and unions; or -ENOENT. */
int btf_member_offset(const struct btf *btf, const char *structure, const char *member);
