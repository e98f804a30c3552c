/* A root with only the links that every merged /usr has. What else it will hold is unknown. */
#include "fsmap/image/absent_root.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define TARGET_PREFIX "usr/"

static const char *const links[] = { "bin", "sbin", "lib", "lib64" };

static int absent_look_up(struct build *build, const struct node *node, struct file_status *ret)
{
	for (size_t i = 0; i < N_ELEMENTS(links); i++)
		if (strcmp(node->name, links[i]) == 0) {
			*ret = (struct file_status){
				.volume = build->map->volumes,
				.inode = i + 1,
				.size_bytes = strlen(TARGET_PREFIX) + strlen(links[i]),
				.mode = S_IFLNK,
			};
			return 0;
		}
	return ERROR_NOT_LOCAL;
}

static int absent_read_link(struct build *build, const struct node *node, char **ret)
{
	(void)build;
	return asprintf(ret, TARGET_PREFIX "%s", node->name) < 0 ? -ENOMEM : 0;
}

static int absent_list_names(struct build *build, const struct node *folder, struct table *names)
{
	(void)build, (void)folder;
	return table_add_key(names, "usr", strlen("usr"));
}

void absent_root_open(struct volume *volume)
{
	static const struct backend backend = {
		.look_up = absent_look_up,
		.read_link = absent_read_link,
		.list_names = absent_list_names,
	};

	volume->backend = &backend;
	volume->identity.flags = FS_UNBOUND | FS_NO_ADDRESSES;
}
