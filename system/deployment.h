/* Recognizes a root that is an OSTree deployment, booted or not. */
#pragma once

#include "base/util.h"

/* A sysroot holds each deployment as OSTREE_STATEROOTS/STATEROOT/deploy/CHECKSUM.SERIAL. */
#define OSTREE_STATEROOTS "/ostree/deploy"
/* Where a booted deployment sees its sysroot. */
#define OSTREE_SYSROOT "/sysroot"
/* From a deployment's folder. All deployments of a stateroot share its /var. */
#define DEPLOYMENT_TO_SYSROOT "../../../../.."
#define DEPLOYMENT_TO_VAR "../../var"

#define STATEROOT_VAR_BYTES 96
#define DEPLOYMENT_LIST_BYTES 32

struct deployment {
	char var[STATEROOT_VAR_BYTES]; /* the path of its /var that needs no mount but /sysroot */
	char list_name[DEPLOYMENT_LIST_BYTES]; /* of its own list */
};

/* True for CHECKSUM.SERIAL. */
bool deployment_is_name(const char *name);

/* True for what may be the list_name of a deployment. */
bool deployment_is_list_name(const char *name);

/* False if the root is no deployment. ret may be NULL. */
bool deployment_identify(int root_fd, struct deployment *ret);

/* True if the sysroot of the root's deployment still holds the one that a list is named after. */
bool deployment_has_list_name(int root_fd, const char *list_name);

/* Opens the sysroot above a deployment's folder. -ENOENT if it is booted, or no deployment. */
int deployment_open_sysroot_above(int root_fd);
