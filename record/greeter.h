/* A boot that waits for someone to log in reads nothing, and yet is not over. */
#pragma once

#include <stdbool.h>

/* Whether a graphical login screen is in the foreground, by systemd-logind's records. */
bool greeter_is_waiting(void);
