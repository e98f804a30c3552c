/* Reads the EFI variables that systemd's boot loader and UKI stub set. */
#include "setup/booted_uki.h"

#include <fcntl.h>

#include "setup/uki.h"

#define VARIABLE_PATH(name)                                                                        \
	PATH_OF("/sys/firmware/efi/efivars/%s-4a67b082-0a4c-41cf-b6c7-440b29bb8c4f", name)
#define ATTRIBUTE_BYTES 4

bool booted_by_uki_stub(const struct root *root)
{
	return root_has(root, VARIABLE_PATH("StubInfo"));
}

bool booted_by_loader_entry(const struct root *root)
{
	return root_has(root, VARIABLE_PATH("LoaderEntrySelected"));
}

/* The value is UTF-16, with backslashes. A non-ASCII name is garbled, and so matches no file. */
static bool read_file_name(const struct root *root, const char *variable, char name[PATH_MAX])
{
	AUTO_CLOSE int fd = root_open_path(root, VARIABLE_PATH(variable), O_RDONLY | O_NONBLOCK);
	AUTO_FREE char *value = NULL;
	size_t n_bytes;

	if (fd < 0 || read_whole_fd(fd, PATH_MAX, &value, &n_bytes) < 0)
		return false;
	for (size_t i = ATTRIBUTE_BYTES; i < n_bytes; i += 2)
		*name++ = value[i] == '\\' ? '/' : value[i];
	*name = '\0';
	return true;
}

bool booted_uki_find(const struct root *root, const char *partition, char path[PATH_MAX])
{
	/* The first is new in systemd 257. The last names a UKI only if no loader ran first. */
	static const struct {
		const char *variable, *folder;
	} sources[] = { { "StubImageIdentifier", "" },
			{ "LoaderEntrySelected", "/EFI/Linux/" },
			{ "LoaderImageIdentifier", "" } };

	for (size_t i = 0; i < N_ELEMENTS(sources); i++) {
		AUTO(mapped_file_done) struct mapped_file file = { 0 };
		char name[PATH_MAX];

		if (!read_file_name(root, sources[i].variable, name))
			continue;
		format_whole_path(path, "%s%s%s", partition, sources[i].folder, name);
		if (root_map_file(root, path, &file) == 0 && is_uki(file.bytes))
			return true;
	}
	return false;
}
