/*
 * A program or library as the loader sees it, through its program headers and dynamic section. It
 * is read in steps, each of which asks for what the next will need. Taking many objects through a
 * step together costs a cold disk one sweep, and not a seek for each.
 */
#pragma once

#include <gelf.h>

#include "fsmap/contents.h"

#define ELF_STEPS 3

struct elf_object {
	struct contents contents;
	unsigned n_steps_done;
	int error;
	const char *damage; /* with an error of -ENOEXEC */

	/* As large as the file, but only what was read is filled in. The strings lie in it. */
	char *copy;
	Elf *elf;
	GElf_Ehdr header; /* zeroes if there is none */
	GElf_Phdr *segments;
	size_t n_segments;
	GElf_Dyn *tags;
	size_t n_tags;

	const char *interpreter, *soname, *rpath, *runpath; /* or NULL */
	const char **needed;
	size_t n_needed;
	bool shuns_default_folders;
	struct use_range *ranges; /* what linking touches, in ascending order */
	size_t n_ranges, ranges_capacity;
};

/* Takes the contents over. */
void elf_object_begin(struct elf_object *object, struct contents *contents);
void elf_object_done(struct elf_object *object);

/* Goes on until that many steps are done. Returns the object's error. */
int elf_object_read(struct elf_object *object, unsigned n_steps);

/* True if the loader would pass over the library, and search on. */
bool elf_object_is_foreign(const struct elf_object *library, const struct elf_object *program);

/* For the parts of the reader. */

/* 0 if the tag is absent. */
uint64_t elf_object_tag(const struct elf_object *object, int64_t tag);

/* Where bytes at an address lie in the file, cut at their segment's end. Of length 0 if nowhere. */
struct use_range elf_object_locate(const struct elf_object *object, uint64_t address,
				   uint64_t n_bytes);

/* Reads part of the file into the copy, and translates it to this machine's byte order. */
int elf_object_load(struct elf_object *object, struct use_range range, Elf_Type type,
		    Elf_Data **ret);

/* elf_ranges.c */

void elf_ranges_expect(const struct elf_object *object);
int elf_ranges_find(struct elf_object *object);
