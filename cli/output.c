/* Logs why the file that --output names is refused or cannot be written. */
#include "cli/output.h"

#include "cli/message.h"

int output_open(struct output *output, const char *path, const char *root)
{
	int r = output_resolve(output, path, root);

	if (r == ERROR_LEAVES_ROOT)
		return log_error(-EXDEV,
				 "%s goes through a symlink in %s that is absolute or climbs out "
				 "of it, and so leads to the host's own files; give --output "
				 "the real path",
				 ESCAPED(path), ESCAPED(root));
	if (r == ERROR_PLANTED)
		return log_error(-EACCES,
				 "%s is another user's, in a folder that anyone can write; remove "
				 "it, or give --output another name",
				 ESCAPED(path));
	return r < 0 ? log_write_result(r, output->path) : 0;
}

static int refuse_if(bool is_input, const struct output *output, const char *what)
{
	return is_input ? log_error(-EINVAL, "%s is %s; give --output another name",
				    ESCAPED(output->path), what)
			: 0;
}

int output_refuse_file(const struct output *output, const struct stat *input, const char *what)
{
	return refuse_if(output_is_file(output, input), output, what);
}

int output_refuse_image(const struct output *output, const char *image)
{
	struct stat status;

	return image && stat(image, &status) == 0 ? output_refuse_file(output, &status, "the image")
						  : 0;
}

int output_refuse_inputs(const struct output *output, const struct chosen_list *chosen,
			 const char *image)
{
	int r = output_refuse_image(output, image)
			?: output_refuse_file(output, &chosen->status, "the list itself")
				   ?: refuse_if(output_is_settings_file(output, &chosen->root), output,
						"one of the settings files that bootwarm reads");

	if (r < 0 || image)
		return r;
	return refuse_if(output_is_listed(output, &chosen->root, &chosen->list), output,
			 "one of the inputs, since the list names it");
}

int output_refuse_mapped(const struct output *output)
{
	return refuse_if(output->protected.was_reached, output, "one of the inputs");
}

/* The list's group permission is not passed on, since the output may have another group. */
enum output_readers output_readers_of(const struct chosen_list *chosen)
{
	return chosen->status.st_mode & S_IROTH ? OUTPUT_FOR_ANYONE : OUTPUT_FOR_OWNER;
}

int output_write(const struct output *output, const void *bytes, size_t n_bytes,
		 enum output_readers readers)
{
	int r = output_store(output, bytes, n_bytes, readers);

	if (r == ERROR_NOT_PRIVATE)
		return log_error(-EPERM,
				 "%s is another user's file, so it cannot be made private; give "
				 "'-o -' to write to standard output as it is",
				 ESCAPED(output->path));
	return log_write_result(r, output->path);
}
