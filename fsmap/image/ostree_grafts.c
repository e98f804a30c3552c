/* Grafts an OSTree deployment, its /var and its sysroot where a boot will mount them. */
#include "fsmap/image/ostree_grafts.h"

#include "fsmap/image/grafts.h"
#include "fsmap/ostree.h"
#include "fsmap/resolve.h"
#include "system/deployment.h"
#include "system/root.h"

static int graft_deployment(struct fsmap *map, const char *deployment, struct fault *fault)
{
	const char *const mount_points[] = { "/", "/var", OSTREE_SYSROOT };
	const char *const folders[] = { PATH_OF("%s/.", deployment),
					PATH_OF("%s/" DEPLOYMENT_TO_VAR "/.", deployment), "/" };
	AUTO(build_done) struct build build = BUILD_OF(map);
	struct node *found[N_ELEMENTS(folders)];
	int r = 0;

	for (size_t i = 0; r >= 0 && i < N_ELEMENTS(folders); i++)
		r = resolve_path(&build, folders[i], true, &found[i]);
	for (size_t i = 0; r >= 0 && i < N_ELEMENTS(folders); i++)
		r = graft_folder(map, mount_points[i], &found[i]->file->status);
	if (r < 0)
		return fault_set(fault, r, "its OSTree deployment or its /var cannot be read: %s",
				 error_text(r));
	map->is_deployment = true;
	return 0;
}

int image_enter_ostree(struct fsmap *map, struct fault *fault)
{
	AUTO(fsmap_reader_freep) struct fsmap_reader *reader = NULL;
	const char *deployment;

	if (fsmap_reader_new(map, &reader) < 0)
		return fault_from_errno(fault, -ENOMEM);
	if (!ostree_is_sysroot(reader))
		return 0;
	return ostree_find_default(reader, &deployment, fault)
		       ?: graft_deployment(map, deployment, fault);
}
