/* The folders that an overlay's mount options name. */
#pragma once

#include "base/text.h"

enum layer_kind {
	LAYER_LOWER,
	LAYER_DATA, /* data-only: holds the contents of other layers' files, under other names */
	LAYER_UPPER,
};

struct overlay_layer {
	enum layer_kind kind;
	char folder[MAX_PATH_BYTES + 1];
};

/* To start, set options to the mount's options from mountinfo, and leave the rest zero. */
struct overlay_reader {
	struct text options;
	struct text value; /* what is left of the current option */
	enum layer_kind kind;
	bool is_list; /* lowerdir=A:B::DATA, and not one of several lowerdir+= or datadir+= */
	bool has_escapes;
};

/* Gives the layers in the order of the options. False at the end. */
bool overlay_next_layer(struct overlay_reader *reader, struct overlay_layer *ret);
