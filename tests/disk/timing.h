/* The simulated disk's clock, queue and log. */
#pragma once

#include <stdint.h>

/* These two return -1, with a message, for a bad value. */
int timing_set_model(const char *name);
int timing_set_stretch(const char *text);

/* log_fd may be -1. */
void timing_start(int log_fd);

/* Each returns when the model has served the request. */
void timing_delay_read(uint64_t offset, uint64_t length);
void timing_delay_flush(void);

/* Logs a request that takes no time. */
void timing_log_free(const char *kind, uint64_t offset, uint64_t length);
