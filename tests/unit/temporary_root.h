/* An empty root in /tmp for each test, and a way to put files into it. */
#pragma once

#include "tests/unit/unit.h"

#include <stdio.h>
#include <stdlib.h>

#include "system/root.h"

#define ON_ROOT(test) cmocka_unit_test_setup_teardown(test, make_root, remove_root)

static char folder[32];
static struct root root;

static int make_root(void **state UNUSED)
{
	snprintf(folder, sizeof(folder), "/tmp/bootwarm-XXXXXX");
	return mkdtemp(folder) ? root_open(folder, &root, NULL) : -1;
}

static int remove_root(void **state UNUSED)
{
	AUTO(root_done) struct root parent = ROOT_CLOSED;

	root_done(&root);
	if (root_open("/tmp", &parent, NULL) < 0)
		return -1;
	root_remove_tree(&parent, strrchr(folder, '/'));
	return 0;
}

static void put(const char *path, const char *text)
{
	int folder_bytes = strrchr(path, '/') - path;

	assert_int_equal(root_make_folder(&root, PATH_OF("%.*s", folder_bytes, path)), 0);
	assert_int_equal(root_write_text(&root, path, text), 0);
}
