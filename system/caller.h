/* Finds the user who started this root process through sudo, doas, pkexec, run0 or su. */
#pragma once

#include <pwd.h>

#include "base/util.h"

#define NO_LOGIN_UID UINT32_MAX

enum caller_source {
	CALLER_UNKNOWN,
	CALLER_VARIABLE,
	CALLER_LOGIN,
};

struct caller {
	const struct passwd *user; /* NULL for root; lasts until the next look-up of a user */
	enum caller_source source;
};

/* The session's login UID, which su keeps. NO_LOGIN_UID in a service or without auditing. */
uid_t caller_login_uid(void);

/* Fails, with the fault set, if the variables disagree or the user does not exist. */
int caller_find(uid_t login_uid, struct caller *ret, struct fault *fault);
