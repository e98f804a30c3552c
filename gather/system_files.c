/* Tells system files from users' files, and from those that something finds by their address. */
#include "gather/system_files.h"

#include <stdlib.h>
#include <string.h>

#define SWAP_SIGNATURE "SWAPSPACE2"

static bool is_system_path(const char *path)
{
	static const char *const folders[] = { "/usr",	"/etc", "/opt",	  "/bin",
					       "/sbin", "/lib", "/lib64", "/var/cache" };

	for (size_t i = 0; i < N_ELEMENTS(folders); i++)
		if (path_is_under(path, folders[i]))
			return !path_is_under(path, "/usr/home");
	return false;
}

bool *system_files_of(const struct list *list)
{
	bool *moves = calloc(list->n_files + 1, sizeof(*moves));

	for (size_t i = 0; moves && i < list->n_files; i++)
		moves[i] = list->files[i].filesystem == 0 &&
			   !(list->files[i].flags & FILE_WRITTEN) &&
			   is_system_path(list_file_path(list, i));
	return moves;
}

/* The signature ends the first page, whose size is that of the system that made the file. */
bool is_swap_header(const void *bytes, size_t n_bytes)
{
	const size_t length = strlen(SWAP_SIGNATURE);

	for (size_t page_bytes = PAGE_BYTES; page_bytes <= MIN(n_bytes, 64 * KIB); page_bytes *= 2)
		if (memcmp((const char *)bytes + page_bytes - length, SWAP_SIGNATURE, length) == 0)
			return true;
	return false;
}
