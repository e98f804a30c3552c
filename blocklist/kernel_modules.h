/* Recognizes the modules of other kernels, which a list holds since any kernel may boot next. */
#pragma once

#include "base/text.h"
#include "blocklist/list.h"

/* Where a path's kernel release begins, or NULL if it is in no kernel's modules folder. */
static inline const char *path_kernel_release(const char *path)
{
	struct text rest = text_of(path);

	text_skip(&rest, "/usr");
	return text_skip(&rest, "/lib/modules/") ? rest.at : NULL;
}

static inline bool path_is_another_kernels(const char *path, const char *running_release)
{
	const char *release = path_kernel_release(path);

	return release && (strcspn(release, "/") != strlen(running_release) ||
			   strncmp(release, running_release, strlen(running_release)) != 0);
}

/* False if release is NULL. */
static inline bool file_is_another_kernels(const struct list *list, uint32_t file,
					   const char *release)
{
	return release && path_is_another_kernels(list_file_path(list, file), release);
}
