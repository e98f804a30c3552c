/* Where a system's loader looks for a library that no search path has led to. */
#pragma once

#include "predict/prediction.h"

struct folders {
	char **items;
	size_t n_items, capacity;
};

struct loader_config {
	bool is_musl;
	const char *platform; /* for $PLATFORM, or NULL */
	char *lib;	      /* for $LIB */
	const char *const
		*levels; /* the folders of glibc-hwcaps that apply, best first, then NULL */
	struct folders configured; /* stand in for a cache that is missing */
	struct folders defaults;

	struct text cache; /* from its header on */
	size_t n_cached;
	bool big_endian;
	struct table first_cached; /* an entry's index, by its name */
};

/* loader_path is the interpreter's real path, or NULL. */
int loader_config_load(struct loader_config *config, struct prediction *prediction,
		       const struct elf_object *program, const char *loader_path);
void loader_config_done(struct loader_config *config);

/* Calls back with each path that the cache has for a name, best first, until the result is not 0.
 */
int loader_config_cached(const struct loader_config *config, const char *name,
			 int (*visit)(void *context, const char *path), void *context);
