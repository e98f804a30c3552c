/* Reads BTF, the kernel's description of its structures, without libbpf, which needs glibc. */
#pragma once

#include "base/util.h"

/* The pointers lead into the parsed bytes, which must outlive this. */
struct btf {
	const struct btf_type **types; /* indexed by id - 1 */
	size_t n_types, capacity;
	const char *names;
	size_t names_bytes;
};

/* btf starts as zeroes. Stops at a type of unknown size. -EBADMSG if the bytes are not BTF. */
int btf_parse(struct btf *btf, const void *bytes, size_t n_bytes);
void btf_done(struct btf *btf);

/* A member's offset in bytes, also inside anonymous structures and unions; or -ENOENT. */
int btf_member_offset(const struct btf *btf, const char *structure, const char *member);
