/* Reads the headers, dynamic section and names of an ELF file, and as little else as it can. */
#pragma once

#include <gelf.h>

#include "base/range.h"
#include "fsmap/contents.h"

/* Starts as zeroes, apart from the contents, which it owns. */
struct elf_object {
	struct contents contents;
	unsigned n_steps_done;
	int error;
	const char *damage; /* why the error is -ENOEXEC */

	/* As large as the file, but filled only where it was read. NULL if the file is not ELF. */
	char *copy;
	Elf *elf;
	GElf_Ehdr header; /* zeroes if there is none */
	GElf_Phdr *segments;
	size_t n_segments;
	GElf_Dyn *tags;
	size_t n_tags;

	const char *interpreter, *soname, *rpath, *runpath; /* in the copy, or NULL */
	const char **needed;
	size_t n_needed;
	bool skips_default_folders;
	struct byte_range *ranges; /* what linking touches, in ascending order */
	size_t n_ranges, ranges_capacity;
};

void elf_object_done(struct elf_object *object);

/* Reads the ELF header. Without with_sections, it is read as if the file had no sections. */
int elf_object_open(struct elf_object *object, bool with_sections);

/* Call these next, in this order. Each of the first two starts the reads that the next needs. */
int elf_object_read_segments(struct elf_object *object);
int elf_object_read_tags(struct elf_object *object);
int elf_object_read_names(struct elf_object *object);

/* True if the library is for another architecture, so that the loader would skip it. */
bool elf_object_is_foreign(const struct elf_object *library, const struct elf_object *program);

/* The value of a dynamic tag, or 0 if it is absent. */
uint64_t elf_object_tag(const struct elf_object *object, int64_t tag);

/* The file range of some addresses, cut at their segment's end. Empty if they are unmapped. */
struct use_range elf_object_locate(const struct elf_object *object, uint64_t address,
				   uint64_t n_bytes);

/* Reads part of the file into the copy, where libelf finds it. */
int elf_object_fill(struct elf_object *object, uint64_t offset_bytes, uint64_t n_bytes);

/* Fills in a table, and returns it in the host's byte order. */
int elf_object_load(struct elf_object *object, struct use_range range, Elf_Type type,
		    Elf_Data **ret);

/* elf_ranges.c, which finds the ranges that linking touches. */

#define ELF_STEPS 3

/*
 * Reads until n_steps are done, and returns the object's error. The last step sets its ranges.
 * Each step starts the reads of the next, so many objects can share one sweep of a cold disk.
 */
int elf_ranges_read(struct elf_object *object, unsigned n_steps);
