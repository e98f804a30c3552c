/* Grafts an OSTree deployment, its /var and its sysroot where a boot will mount them. */
#include "fsmap/image/ostree_grafts.h"

#include "fsmap/image/grafts.h"
#include "fsmap/ostree.h"
#include "fsmap/resolve.h"
#include "system/deployment.h"
#include "system/root.h"

static int graft_deployment(struct fsmap *map, const char *deployment, struct fault *fault)
{
	AUTO(build_done) struct build build = BUILD_OF(map);
	struct node *sysroot, *root, *var;
	int r = resolve_path(&build, "/", true, &sysroot)
			?: resolve_path(&build, PATH_OF("%s/.", deployment), true, &root)
				   ?: resolve_path(&build,
						   PATH_OF("%s/" DEPLOYMENT_TO_VAR "/.", deployment),
						   true, &var);

	if (r < 0)
		return fault_set(fault, r, "its OSTree deployment or its /var cannot be read: %s",
				 error_text(r));
	r = graft_folder(map, "/", &root->file->status)
		    ?: graft_folder(map, "/var", &var->file->status)
			       ?: graft_folder(map, OSTREE_SYSROOT, &sysroot->file->status);
	map->is_deployment = true;
	return r < 0 ? fault_from_errno(fault, r) : 0;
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
