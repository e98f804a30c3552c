/* Any file may be a document, so this goes by the places where only programs keep their files. */
#include "upkeep/run/documents.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "system/root.h"

static const char *const system_folders[] = { "/bin",	"/etc",	      "/gnu",	 "/lib",  "/lib32",
					      "/lib64", "/nix",	      "/opt",	 "/sbin", "/snap",
					      "/usr",	"/var/cache", "/var/lib" };
/* Beside the "bin" of a program that is installed elsewhere. */
static const char *const prefix_folders[] = { "bin",   "etc",	  "include", "lib",
					      "lib64", "libexec", "share" };
/* Hidden folders of a home that hold documents, their likenesses or secrets. */
static const char *const hidden_documents[] = {
	"/.cache/thumbnails", "/.gnupg", "/.local/share/Trash",
	"/.password-store",   "/.ssh",	 "/.thumbnails"
};

struct places {
	const char *home, *current_folder;
	struct table named;	/* paths on the command line */
	struct table installed; /* folders of programs outside the system's */
};

static void places_done(struct places *places)
{
	table_done(&places->named);
	table_done(&places->installed);
}

static bool is_under_any(const struct table *folders, const char *path)
{
	for (const char *end = path; *end;) {
		end = strchrnul(end + 1, '/');
		if (table_find(folders, path, end - path))
			return true;
	}
	return false;
}

static int add_path(struct table *table, const char *path)
{
	return table_add_key(table, path, strlen(path));
}

/* A URL has %20 for a space, and the like for any byte that is not ASCII. */
static const char *decode_url(const char *url, char ret[PATH_MAX])
{
	size_t n = 0;

	for (; url && *url && n < PATH_MAX - 1; url++, n++) {
		ret[n] = *url;
		if (*url == '%' && isxdigit((unsigned char)url[1]) &&
		    isxdigit((unsigned char)url[2])) {
			ret[n] = (char)strtoul((char[]){ url[1], url[2], '\0' }, NULL, 16);
			url += 2;
		}
	}
	ret[n] = '\0';
	return n > 0 ? ret : NULL;
}

/* A word may be FILE, --option=FILE, @FILE or file://FILE. */
static int add_named(struct places *places, const char *word)
{
	char real[PATH_MAX], decoded[PATH_MAX];
	const char *forms[] = { word, strchr(word, '='), strchr(word, '@'), strchr(word, ':'),
				decode_url(strstr(word, "://"), decoded) };
	int r = 0;

	for (size_t i = 0; r >= 0 && i < N_ELEMENTS(forms); i++)
		if (forms[i] && realpath(forms[i] + (i > 0), real))
			r = add_path(&places->named, real);
	return r;
}

static bool holds_library(const struct page_log *log, const char *folder)
{
	for (const struct known_path *file = NULL; (file = table_next(&log->paths, file));)
		if (file->is_code && !file->is_program && path_is_under(table_key(file), folder))
			return true;
	return false;
}

/* A folder with no library may be the downloads, and one that the user is in may be a project. */
static int add_installation(struct places *places, const struct page_log *log, const char *program)
{
	int length = strrchr(program, '/') - program, r = 0;
	const char *folder = PATH_OF("%.*s", length, program);

	if (strcmp(basename(folder), "bin") != 0)
		return length > 0 && !path_is_under(places->home, folder) &&
				       !path_is_under(places->current_folder, folder) &&
				       holds_library(log, folder)
			       ? add_path(&places->installed, folder)
			       : 0;
	for (size_t i = 0; r >= 0 && i < N_ELEMENTS(prefix_folders); i++) {
		const char *beside =
			PATH_OF("%.*s%s", length - (int)strlen("bin"), folder, prefix_folders[i]);

		/* ~/share is more often a network share than a part of what is in ~/bin. */
		if (strcmp(beside, PATH_OF("%s/share", places->home)) != 0)
			r = add_path(&places->installed, beside);
	}
	return r;
}

static bool is_in_programs_place(const struct places *places, const char *path)
{
	/* This alone does not decide in a home: the trash lies beside ~/.local/bin. */
	bool is_installed = is_under_any(&places->installed, path);

	if (strcmp(places->home, "/") != 0 && path_is_under(path, places->home)) {
		path += strlen(places->home);
		for (size_t i = 0; i < N_ELEMENTS(hidden_documents); i++)
			if (path_is_under(path, hidden_documents[i]))
				return false;
		return is_installed || strncmp(path, "/.", 2) == 0;
	}
	for (size_t i = 0; i < N_ELEMENTS(system_folders); i++)
		if (path_is_under(path, system_folders[i]))
			return true;
	return is_installed;
}

static bool is_programs(const struct places *places, const struct page_log *log, const char *path)
{
	const struct known_path *file = known_path_find(log, path);

	return (file && (file->is_code || file->is_predicted)) ||
	       (!is_under_any(&places->named, path) && is_in_programs_place(places, path));
}

int documents_drop(struct profile *profile, const struct page_log *log,
		   const struct document_clues *clues)
{
	AUTO(places_done)
	struct places places = { .home = clues->home, .current_folder = clues->folder };
	AUTO(profile_done) struct profile kept = { 0 };
	int r = 0;

	for (char *const *word = clues->words + 1; r >= 0 && *word; word++)
		r = add_named(&places, *word);
	for (const struct known_path *file = NULL;
	     r >= 0 && (file = table_next(&log->paths, file));)
		if (file->is_program)
			r = add_installation(&places, log, table_key(file));
	/* The mapper adds the folders on the way to these. */
	for (size_t i = 0; r >= 0 && i < profile->n_entries; i++)
		if (profile_find(clues->own, profile->entries[i].path) ||
		    is_programs(&places, log, profile->entries[i].path))
			r = profile_add_copy(&kept, profile->entries[i].path, &profile->entries[i]);
	if (r < 0)
		return r;
	profile_done(profile);
	*profile = TAKE_STRUCT(kept);
	return 0;
}
