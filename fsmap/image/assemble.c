/* Opens an image's root and /usr, and grafts each where the boot will mount it. */
#include "fsmap/image/assemble.h"

#include <fcntl.h>

#include "fsmap/image/absent_root.h"
#include "fsmap/image/formats.h"
#include "fsmap/image/grafts.h"
#include "fsmap/resolve.h"

static int open_partition(const struct fsmap *map, const struct partition *partition,
			  struct volume *volume, struct fault *fault)
{
	bool is_root_beside_usr = volume == map->volumes && map->n_volumes > 1;
	struct fault cause = { "it is cut short" };
	int r;

	volume->region = partition->region;
	volume->region.fd = map->image_fd;
	volume->partition_number = partition->number;
	r = partition->past_end ? -EUCLEAN : image_open_volume(volume, &cause);
	if (r < 0 && partition->number > 0)
		return fault_set(fault, r, "partition %d: %s%s", partition->number, cause.text,
				 r == -EMEDIUMTYPE && is_root_beside_usr
					 ? "; or give --usr, for /usr alone"
					 : "");
	return r < 0 ? fault_set(fault, r, "%s", cause.text) : 0;
}

int image_assemble(const struct partition *root, const struct partition *usr, struct fsmap **ret,
		   struct fault *fault)
{
	AUTO(fsmap_freep) struct fsmap *map = fsmap_new(usr ? 2 : 1);
	const struct partition *partitions[] = { root, usr };

	if (!map || (!root && !usr))
		return fault_from_errno(fault, map ? -EINVAL : -ENOMEM);
	map->image_fd = fcntl((root ?: usr)->region.fd, F_DUPFD_CLOEXEC, 0);
	if (map->image_fd < 0)
		return fault_from_errno(fault, -errno);
	for (size_t i = 0; i < (usr ? 2 : 1); i++) {
		struct volume *volume = &map->volumes[i];
		int r = 0;

		volume->mount_point = i == 0 ? "/" : "/usr";
		if (partitions[i])
			r = open_partition(map, partitions[i], volume, fault);
		else
			absent_root_open(volume);
		if (r < 0)
			return r;
		if (graft_volume(map, volume) < 0)
			return fault_from_errno(fault, -ENOMEM);
	}
	*ret = TAKE_PTR(map);
	return 0;
}

int image_look_up(struct fsmap *map, const char *path)
{
	AUTO(build_done) struct build build = BUILD_OF(map);
	struct node *node;

	return resolve_path(&build, path, false, &node);
}
