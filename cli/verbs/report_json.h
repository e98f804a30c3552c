/* The report's figures as JSON. */
#pragma once

#include "simulate/report.h"

/* Logs its own failure. */
int report_format_json(const struct report *report, const char *list_path, char **ret,
		       size_t *ret_bytes);
