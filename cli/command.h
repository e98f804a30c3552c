/* A user's command, which is to behave as if bootwarm were not around it. */
#pragma once

#include <pwd.h>
#include <signal.h>

#include "base/util.h"

/* If it cannot be executed, says why and returns the status that a shell would: 126 or 127. */
int command_execute(char *const *words);

struct command {
	pid_t pid;
	int gate_fd, signal_fd;
	int status; /* as from wait() */
	bool ended;
	bool abandoned; /* a signal came after its end */
};

#define NO_COMMAND ((struct command){ .gate_fd = -1, .signal_fd = -1 })

/* Makes its process, which waits. user may be NULL. Reports its own failure. */
int command_prepare(struct command *command, char *const *words, const struct passwd *user);

/* Lets it go, and returns whether it was executed. Without this it ends at command_done(). */
bool command_release(struct command *command);

/* Passes signals on for at most that long. Returns whether it or any of its children is left. */
bool command_attend(struct command *command, int timeout_ms);

/* Waits for it, and then ends this process in the same way, or with status_if_well. */
void command_follow(struct command *command, int status_if_well) __attribute__((noreturn));

void command_done(struct command *command);
