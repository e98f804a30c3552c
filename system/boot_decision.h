/* Decides whether a boot is left alone, recorded or replayed, for the boot and for status. */
#pragma once

#include "system/settings.h"

#define RESCUE_TEXT "this is a rescue or maintenance boot"
#define FORCED_FSCK_TEXT "a file system check is forced"

/* A file in the root that makes a boot a special one. */
enum boot_marker {
	MARKER_NONE,
	MARKER_FORCED_FSCK,
	MARKER_OFFLINE_UPDATE,
};

/* What the decision depends on. A boot decides again as it finds more. Zero means "not found". */
struct boot_facts {
	struct settings *settings;
	bool of_next_boot; /* ignore this boot's options for a rescue or a forced check */
	bool kdump;
	enum boot_marker marker;
	bool requested;		 /* the state folder holds a request for a recording */
	const char *state_fault; /* why a recording could not be saved */
	const char *trace_fault; /* why the trace did not start */
	const char *list_fault;	 /* why there is no usable list */
};

enum boot_action {
	BOOT_NONE,
	BOOT_RECORD,
	BOOT_REPLAY,
};

struct boot_decision {
	enum boot_action action;
	char reason[900];     /* "" for an ordinary replay */
	const char *obstacle; /* what prevents a recording that is due, also in reason; or NULL */
};

struct boot_decision boot_decide(const struct boot_facts *facts);

/* True if a replay is traced too. */
bool boot_is_watched(const struct boot_facts *facts);

/* Reads the limit of a backoff. Only a watched boot obeys it, since no other could lift it. */
bool boot_read_limit(const struct boot_facts *facts, int root_fd, uint64_t *ret_bytes);

enum boot_marker boot_find_marker(int root_fd);

/* Sets requested and state_fault, and applies any settings that the request holds. */
void boot_read_state(struct boot_facts *facts, int root_fd);

/* The facts that are known before the search for a list. */
struct boot_facts boot_facts_of_next_boot(int root_fd, struct settings *settings);

/* Whether the next boot would obey a request for a recording. */
bool boot_would_record(int root_fd, const struct settings *settings, struct fault *why_not);
