/* Takes a deployment's mounts from the running system if both have the same stateroot. */
#include "fsmap/future_mounts.h"

#include <fcntl.h>

#include "base/atomic_file.h"
#include "system/deployment.h"
#include "system/root.h"

static bool shares_stateroot_with_booted(const char *folder)
{
	AUTO_CLOSE int running_fd = open("/", O_PATH | O_CLOEXEC);
	struct deployment booted;
	struct stat var, booted_var;

	return deployment_identify(running_fd, &booted) && stat(booted.var, &booted_var) == 0 &&
	       stat(PATH_OF("%s/" DEPLOYMENT_TO_VAR, folder), &var) == 0 &&
	       is_same_file(&var, &booted_var);
}

int future_mounts_load(const char *folder, struct mounts *ret, bool *ret_are_known)
{
	int r;

	*ret_are_known = shares_stateroot_with_booted(folder);
	r = mounts_load(*ret_are_known ? "/" : PATH_OF("%s/" DEPLOYMENT_TO_SYSROOT, folder), ret);
	if (r < 0)
		return r;
	/* Each deployment brings its own. */
	mounts_drop_under(ret, "/etc");
	mounts_drop_under(ret, "/usr");
	return 0;
}

const char *future_mounts_find(const struct mounts *known, const char *path)
{
	if (known->n_items > 0)
		return strcmp(mounts_find(known, path)->mount_point, path) == 0 ? path : NULL;
	if (strcmp(path, "/var") == 0)
		return DEPLOYMENT_TO_VAR;
	return strcmp(path, OSTREE_SYSROOT) == 0 ? DEPLOYMENT_TO_SYSROOT : NULL;
}
