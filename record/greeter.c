#include "record/greeter.h"

#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"

/* Beside each record lies a FIFO, whose name has a dot. */
static bool is_active_greeter(const char *path)
{
	AUTO_FREE char *record = NULL;
	size_t n_bytes;

	return !strchr(path, '.') && read_whole_file(AT_FDCWD, path, MIB, &record, &n_bytes) >= 0 &&
	       strstr(record, "\nCLASS=greeter\n") && strstr(record, "\nACTIVE=1\n");
}

bool greeter_is_waiting(void)
{
	AUTO(globfree) glob_t sessions = { 0 };

	glob("/run/systemd/sessions/*", GLOB_NOSORT, NULL, &sessions);
	for (size_t i = 0; i < sessions.gl_pathc; i++)
		if (is_active_greeter(sessions.gl_pathv[i]))
			return true;
	return false;
}
