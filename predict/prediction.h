/* What the parts of predict_profile() share. */
#pragma once

#include "base/text.h"
#include "predict/elf_object.h"
#include "predict/predict.h"

#define PATH_BYTES (MAX_PATH_BYTES + 1)

#define ERROR_NOT_IN_PATH (-ESRCH)
#define ERROR_ENDLESS_SEARCH (-ETIME)

struct prediction {
	const struct predict_options *options;
	struct fsmap_reader *reader;
	char *current_folder;
	struct table objects; /* struct elf_object, by file; all the programs share them */
	struct table listed;  /* paths */
	struct table texts;   /* struct loaded_text, by path */
	struct profile profile;
	struct fault *fault;
};

static inline bool error_means_absent(int error)
{
	return error == -ENOENT || error == -ENOTDIR || error == -ENAMETOOLONG;
}

/* prediction.c */

void prediction_done(struct prediction *prediction);

/* An empty folder, or one that is not absolute, counts from the current one. */
int prediction_join(const struct prediction *prediction, struct text folder, struct text name,
		    char ret[PATH_BYTES]);

/* The object lasts as long as the prediction, but its descriptor only until it is closed. */
int prediction_open(struct prediction *prediction, const char *path, struct elf_object **ret);
void prediction_close_files(struct prediction *prediction);

/* Adds a file to the profile once. With no ranges, all of it is meant, up to a limit. */
int prediction_list(struct prediction *prediction, const struct contents *contents,
		    const struct use_range *ranges, size_t n_ranges);

/*
 * A small file, which is read once and then kept, with a NUL after it. It is listed if a start
 * reads it too. Gives a text that begins at NULL if there is no such file to read.
 */
int prediction_text(struct prediction *prediction, const char *path, bool is_read_at_start,
		    struct text *ret);

/* Tells the listener and returns 0, unless the error ends the prediction. object may be NULL. */
int prediction_skip(struct prediction *prediction, const char *name, const char *needed_by,
		    const struct elf_object *object, int error);

/* loader.c */

/* Lists a program that has been read, and all that the loader maps for it. */
int loader_follow(struct prediction *prediction, struct elf_object *program);
