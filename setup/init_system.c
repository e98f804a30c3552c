/* Tells which init system a root has, and where bootwarm's units and scripts are in it. */
#include "setup/init_system.h"

#include <stdio.h>

#include "base/key_value.h"
#include "setup/inittab.h"
#include "setup/root_program.h"

#define UNIT_LINK(target, unit)                                                                    \
	"/etc/systemd/system/" target ".target.wants/" unit, "lib/systemd/system/" unit

const struct init_link init_links[] = {
	{ INIT_SYSTEMD, UNIT_LINK("sysinit", "bootwarm-start.service"), true },
	{ INIT_SYSTEMD, UNIT_LINK("sysinit", "bootwarm-record.service"), false },
	{ INIT_SYSTEMD, UNIT_LINK("multi-user", "bootwarm-finished.service"), false },
	{ INIT_SYSTEMD, UNIT_LINK("multi-user", "bootwarm-refresh.service"), false },
	/* After Yocto's S03mountall.sh, and before udev. */
	{ INIT_RUNLEVELS, "/etc/rcS.d/S04bootwarm", START_SCRIPT, true },
	{ INIT_RUNLEVELS, "/etc/rc2.d/S99zz-bootwarm", FINISH_SCRIPT, false },
	{ INIT_RUNLEVELS, "/etc/rc3.d/S99zz-bootwarm", FINISH_SCRIPT, false },
	{ INIT_RUNLEVELS, "/etc/rc4.d/S99zz-bootwarm", FINISH_SCRIPT, false },
	{ INIT_RUNLEVELS, "/etc/rc5.d/S99zz-bootwarm", FINISH_SCRIPT, false },
	{ INIT_RUNLEVELS, "/etc/rc0.d/K00bootwarm", FINISH_SCRIPT, false },
	{ INIT_RUNLEVELS, "/etc/rc6.d/K00bootwarm", FINISH_SCRIPT, false },
	{ INIT_SCRIPTS, "/etc/init.d/S00bootwarm", START_SCRIPT, true },
	{ INIT_SCRIPTS, "/etc/init.d/S99zz-bootwarm", FINISH_SCRIPT, false },
	{ 0 },
};

/* insserv makes the links from its own table, and would not run ours. */
static bool has_runlevels(const struct root *root)
{
	return root_has(root, "/etc/rcS.d") && !root_has_program(root, "insserv") &&
	       (root_has_entry(root, "/sbin/init") || root_has(root, INITTAB_PATH) ||
		root_has(root, "/etc/init.d/rcS"));
}

/* A hand-written rcS may start everything itself. */
static bool runs_numbered_scripts(const struct root *root)
{
	AUTO_FREE char *script = NULL;

	root_read_text(root, "/etc/init.d/rcS", &script);
	for (struct text rest = text_of(script ?: ""); rest.at < rest.end;) {
		struct text line = text_take_line(&rest);

		line = text_take_until(&line, "#");
		for (; line.at < line.end; line.at++)
			if (text_skip(&line, "init.d/S?") || text_skip(&line, "init.d/S[") ||
			    text_skip(&line, "init.d/S*"))
				return true;
	}
	return false;
}

enum init_system init_system_find(const struct root *root)
{
	if (root_has(root, "/usr/lib/systemd/systemd") || root_has(root, "/lib/systemd/systemd"))
		return INIT_SYSTEMD;
	if (runs_numbered_scripts(root))
		return INIT_SCRIPTS;
	if (has_runlevels(root))
		return INIT_RUNLEVELS;
	return inittab_is_busyboxes(root) ? INIT_INITTAB : INIT_UNKNOWN;
}

bool init_find_file(const struct root *root, const char *file, char path[PATH_MAX])
{
	for (const char *const *prefix = WORDS("/usr/local", "/usr", ""); *prefix; prefix++)
		if (root_has(root, format_whole_path(path, "%s/%s", *prefix, file)))
			return true;
	return false;
}

bool init_find_replayer(const struct root *root, char path[PATH_MAX])
{
	AUTO_FREE char *script = NULL;
	struct text replayer;

	if (init_find_file(root, START_SCRIPT, path))
		root_read_text(root, path, &script);
	replayer = key_value_find(script, "replayer");
	snprintf(path, PATH_MAX, "%.*s", (int)text_bytes(replayer), replayer.at);
	return path[0] == '/';
}
