/* Reads a sysroot's deployments, and the boot loader entries that put them in order. */
#include "fsmap/ostree.h"

#include <stdio.h>

#include "base/key_value.h"
#include "blocklist/escape.h"
#include "system/deployment.h"
#include "system/root.h"

#define ENTRIES_FOLDER "/boot/loader/entries"
#define MAX_ENTRY_BYTES (64 * KIB)

struct entry {
	uint64_t version;
	char link[MAX_PATH_BYTES + 1]; /* to its deployment; "" if it boots something else */
};

bool ostree_is_sysroot(struct fsmap_reader *reader)
{
	const char *path;

	return fsmap_reader_resolve(reader, OSTREE_STATEROOTS, &path) >= 0 &&
	       strcmp(path, OSTREE_STATEROOTS) == 0 && !fsmap_reader_has_folder(reader, "/usr/bin");
}

/* Gives the last one too. */
static int count_deployments(struct fsmap_reader *reader, const char **ret_last)
{
	AUTO(table_done) struct table stateroots = { 0 };
	int r = fsmap_reader_list(reader, OSTREE_STATEROOTS, &stateroots), n_found = 0;

	for (void *row = NULL; r >= 0 && (row = table_next(&stateroots, row));) {
		const char *folder = PATH_OF(OSTREE_STATEROOTS "/%s/deploy", table_key(row));
		AUTO(table_done) struct table names = { 0 };

		if (table_key(row)[0] == '.' || !fsmap_reader_has_folder(reader, folder))
			continue;
		r = fsmap_reader_list(reader, folder, &names);
		for (void *name = NULL; r >= 0 && (name = table_next(&names, name));)
			if (deployment_is_name(table_key(name))) {
				r = fsmap_reader_resolve(reader,
							 PATH_OF("%s/%s", folder, table_key(name)),
							 ret_last);
				n_found++;
			}
	}
	return r < 0 ? r : n_found;
}

static void take_options(struct text options, struct entry *entry)
{
	for (struct key_value option; kernel_option_next(&options, &option);)
		if (text_is(option.key, "ostree") && text_skip(&option.value, "/"))
			snprintf(entry->link, sizeof(entry->link), "/%.*s",
				 (int)text_bytes(option.value), option.value.at);
}

static struct entry read_entry(struct fsmap_reader *reader, const char *name)
{
	AUTO(contents_done) struct contents file = NO_CONTENTS;
	struct entry entry = { 0 };
	AUTO_FREE char *lines = NULL;

	if (strcmp(strrchr(name, '.') ?: "", ".conf") != 0 ||
	    contents_open(reader, PATH_OF(ENTRIES_FOLDER "/%s", name), &file) < 0 ||
	    contents_load(&file, 0, MIN(file.size_bytes, MAX_ENTRY_BYTES), &lines) < 0)
		return entry;
	for (struct text rest = text_of(lines); rest.at < rest.end;) {
		struct text line = text_take_line(&rest), key = text_take_word(&line, " \t");

		line = text_trim(line);
		if (text_is(key, "version"))
			text_take_number(&line, UINT64_MAX, &entry.version);
		else if (text_is(key, "options"))
			take_options(line, &entry);
	}
	return entry;
}

/* OSTree gives the default deployment's entry the highest version. */
static struct entry find_default_entry(struct fsmap_reader *reader)
{
	AUTO(table_done) struct table names = { 0 };
	struct entry best = { 0 };

	fsmap_reader_list(reader, ENTRIES_FOLDER, &names);
	for (void *name = NULL; (name = table_next(&names, name));) {
		struct entry entry = read_entry(reader, table_key(name));

		if (entry.link[0] && entry.version >= best.version)
			best = entry;
	}
	return best;
}

int ostree_find_default(struct fsmap_reader *reader, const char **ret, struct fault *fault)
{
	int n_deployments = count_deployments(reader, ret);
	struct entry entry;

	if (n_deployments < 0)
		return fault_set(fault, n_deployments, "its OSTree deployments cannot be read: %s",
				 fsmap_reader_cause(reader, n_deployments));
	if (n_deployments == 0)
		return fault_set(fault, -ENOENT,
				 "it is an OSTree sysroot with no deployment; make one with "
				 "'ostree admin deploy'");
	if (n_deployments == 1)
		return 0;
	entry = find_default_entry(reader);
	if (!entry.link[0])
		return fault_set(
			fault, -ENXIO,
			"it holds %d OSTree deployments, and nothing in its " ENTRIES_FOLDER
			" says which one boots; give --root the folder of one",
			n_deployments);
	if (fsmap_reader_resolve(reader, entry.link, ret) < 0 ||
	    !deployment_is_name(basename(*ret)))
		return fault_set(
			fault, -ENOENT,
			"its first boot loader entry names %s, which is no OSTree deployment",
			ESCAPED(entry.link));
	return 0;
}

int ostree_find_default_folder(const char *folder, bool is_booted, char **ret, struct fault *fault)
{
	AUTO(fsmap_freep) struct fsmap *map = NULL;
	AUTO(fsmap_reader_freep) struct fsmap_reader *reader = NULL;
	int n_bytes = strlen(folder), r;
	struct fault cause;
	const char *path = "";

	*ret = NULL;
	/* The caller reports a folder that cannot be opened, in its own words. */
	if (fsmap_open_tree(folder, &map, NULL) < 0)
		return 0;
	if (fsmap_reader_new(map, &reader) < 0)
		return fault_from_errno(fault, -ENOMEM);
	if (!is_booted && !ostree_is_sysroot(reader))
		return 0;
	r = ostree_find_default(reader, &path, &cause);
	if (r < 0)
		return fault_set(fault, r, "cannot use %s: %s", ESCAPED(folder), cause.text);
	while (n_bytes > 0 && folder[n_bytes - 1] == '/')
		n_bytes--;
	*ret = strdup(PATH_OF("%.*s%s", n_bytes, folder, path));
	return *ret ? 0 : fault_from_errno(fault, -ENOMEM);
}
