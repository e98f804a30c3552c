/* The init systems that can run bootwarm's units or scripts, and the links that make them do so. */
#pragma once

#include "system/root.h"

enum init_system {
	INIT_UNKNOWN,
	INIT_SYSTEMD,
	INIT_RUNLEVELS, /* /etc/rcS.d and the runlevels' folders, as in Yocto */
	INIT_SCRIPTS,	/* the scripts in /etc/init.d that begin with S, as in Buildroot */
	INIT_INITTAB,	/* any other system with BusyBox's init. It gets lines, and no links */
};

struct init_link {
	enum init_system init;
	const char *path, *file; /* file is relative to the prefix */
	bool starts_replayer;
};

/* Ends with a NULL path. */
extern const struct init_link init_links[];

enum init_system init_system_find(const struct root *root);

static inline bool init_runs_scripts(enum init_system init)
{
	return init != INIT_UNKNOWN && init != INIT_SYSTEMD;
}

/* Where a file of bootwarm's is installed. Searches the prefixes in systemd's order. */
bool init_find_file(const struct root *root, const char *file, char path[PATH_MAX]);

/* The replayer that the start script runs, whether or not it is there. */
bool init_find_replayer(const struct root *root, char path[PATH_MAX]);
