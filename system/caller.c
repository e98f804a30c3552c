/* Finds the user behind root, from the variables of sudo and similar tools, or from the login. */
#include "system/caller.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

static const struct variable {
	const char *name;
	bool is_uid;
	const char *unless_set;
} variables[] = {
	{ "SUDO_USER", false, NULL }, /* run0 sets sudo's too */
	{ "SUDO_UID", true, "SUDO_USER" },
	{ "DOAS_USER", false, NULL },
	{ "PKEXEC_UID", true, NULL },
};

uid_t caller_login_uid(void)
{
	uint64_t uid = NO_LOGIN_UID;

	read_number_file(AT_FDCWD, "/proc/self/loginuid", &uid);
	return uid;
}

static bool is_set(const char *name)
{
	const char *value = name ? getenv(name) : NULL;

	return value && *value;
}

static const struct passwd *user_in(const struct variable *variable)
{
	const char *value = getenv(variable->name) ?: "";
	unsigned long long uid = strtoull(value, NULL, 10);

	if (!variable->is_uid)
		return getpwnam(value);
	return value[strspn(value, "0123456789")] || uid >= NO_LOGIN_UID ? NULL : getpwuid(uid);
}

/* The variables must agree: nested tools pass each other's on, in an order that is not known. */
static int find_variable(const struct variable **ret, struct fault *fault)
{
	const struct variable *found = NULL;
	uid_t found_uid = 0;

	for (const struct variable *at = variables; at < variables + N_ELEMENTS(variables); at++) {
		const struct passwd *user;

		if (!is_set(at->name) || is_set(at->unless_set))
			continue;
		user = user_in(at);
		if (!user)
			return fault_set(fault, -ENOENT, "%s names no user", at->name);
		/* Root ran this tool, so another variable may name the real user. */
		if (user->pw_uid == 0)
			continue;
		if (found && user->pw_uid != found_uid)
			return fault_set(fault, -EINVAL, "%s and %s name different users",
					 found->name, at->name);
		found = found ?: at;
		found_uid = user->pw_uid;
	}
	*ret = found;
	return 0;
}

int caller_find(uid_t login_uid, struct caller *ret, struct fault *fault)
{
	struct caller caller = { NULL, CALLER_UNKNOWN };
	const struct variable *variable = NULL;
	int r = find_variable(&variable, fault);

	if (r < 0)
		return r;
	if (variable)
		caller = (struct caller){ user_in(variable), CALLER_VARIABLE };
	else if (login_uid != NO_LOGIN_UID)
		caller = (struct caller){ login_uid == 0 ? NULL : getpwuid(login_uid),
					  CALLER_LOGIN };
	if (!caller.user && (variable || (caller.source == CALLER_LOGIN && login_uid != 0)))
		return fault_set(fault, -ENOENT, "the user who logged in has no account here");
	*ret = caller;
	return 0;
}
