/* Gives each new kernel the module entries of a listed one, since any kernel may boot next. */
#include <stdio.h>

#include "blocklist/kernel_modules.h"
#include "fsmap/renames/candidates.h"
#include "fsmap/renames/renames.h"

/* Finds a module in a kernel's folder, however it is compressed there. */
static int find_module(struct build *scratch, const char *folder, const char *path_within,
		       struct node **ret)
{
	static const char *const compressions[] = { "", ".xz", ".zst", ".gz" };
	const char *ending = strstr(basename(path_within), ".ko");
	int stem_bytes = ending ? ending + strlen(".ko") - path_within : (int)strlen(path_within);
	int r = -ENOENT;

	for (size_t i = 0; r == -ENOENT && i < (ending ? N_ELEMENTS(compressions) : 1); i++) {
		char path[MAX_PATH_BYTES + 1];

		if (snprintf(path, sizeof(path), "%s%.*s%s", folder, stem_bytes, path_within,
			     compressions[i]) > (int)MAX_PATH_BYTES)
			return -ENAMETOOLONG;
		r = resolve_path(scratch, path, false, ret);
	}
	return r;
}

/*
 * Returns "RELEASE/..." for the listed kernel most like this one. NULL if this one is listed,
 * unless only by typed lines beside another's recording.
 */
static const char *find_model_kernel(const struct profile *profile, const char *release)
{
	bool is_typed = false, is_best_timed = false;
	const char *best = NULL;

	for (size_t i = 0; i < profile->n_entries; i++) {
		const struct profile_entry *entry = &profile->entries[i];
		const char *other = path_kernel_release(entry->path);
		bool is_timed = entry->first_use_ms != TIME_UNKNOWN;

		if (!other || !strchr(other, '/') || !profile_entry_has_data(entry))
			continue;
		if (!path_is_another_kernels(entry->path, release)) {
			if (is_timed)
				return NULL;
			is_typed = true;
		} else if (!best || (COMPARE(is_timed, is_best_timed)
					     ?: COMPARE(common_prefix_bytes(other, release),
							common_prefix_bytes(best, release))) >= 0) {
			best = other;
			is_best_timed = is_timed;
		}
	}
	return is_typed && !is_best_timed ? NULL : best;
}

static int add_kernel(struct renames *renames, const char *folder, const char *release)
{
	const char *model = find_model_kernel(renames->profile, release);
	size_t model_bytes = model ? strcspn(model, "/") : 0;
	size_t n_before = renames->updated.n_entries;
	int r = 0;

	for (size_t i = 0; model && r >= 0 && i < renames->profile->n_entries; i++) {
		const struct profile_entry *entry = &renames->profile->entries[i];
		const char *listed = path_kernel_release(entry->path);
		struct node *node;

		if (listed && strcspn(listed, "/") == model_bytes &&
		    strncmp(listed, model, model_bytes) == 0 &&
		    find_module(&renames->scratch, folder, listed + model_bytes, &node) >= 0)
			r = renames_add_successor(renames, entry, node);
	}
	if (r < 0 || renames->updated.n_entries == n_before)
		return r;
	return table_add_key(&renames->new_kernels, folder, strlen(folder));
}

const struct node *renames_find_modules(struct renames *renames)
{
	struct node *modules;

	if (resolve_path(&renames->scratch, "/lib/modules/.", true, &modules) < 0 &&
	    resolve_path(&renames->scratch, "/usr/lib/modules/.", true, &modules) < 0)
		return NULL;
	return modules;
}

int renames_add_kernels(struct renames *renames, int64_t known_until_s)
{
	const struct node *modules = renames_find_modules(renames);
	AUTO(table_done) struct table releases = { 0 };
	struct build *scratch = &renames->scratch;
	int r = modules ? scratch->map->backend->list_names(scratch, modules, &releases) : 0;

	for (void *name = NULL; modules && r >= 0 && (name = table_next(&releases, name));) {
		char path[MAX_PATH_BYTES + 1];
		struct node *folder;

		snprintf(path, sizeof(path), "%s/%s", modules->path, table_key(name));
		if (table_key(name)[0] != '.' && resolve_path(scratch, path, true, &folder) >= 0 &&
		    folder->file->status.mtime.tv_sec > known_until_s)
			r = add_kernel(renames, path, table_key(name));
	}
	return r == -EACCES ? 0 : r;
}
