/*
 * Plays a generator or one of its fellow tools, by its name, in a scratch root that has no shell.
 * An image is its own listing. A test can choose what is made, in /made-on and /made-off.
 */
#include <err.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool print_file(const char *path, FILE *output)
{
	FILE *input = fopen(path, "r");

	if (!input)
		return false;
	for (int c; (c = getc(input)) != EOF;)
		putc(c, output);
	return fclose(input) == 0;
}

static FILE *open_output(const char *path, const char *mode)
{
	FILE *output = fopen(path, mode);

	if (!output)
		err(1, "%s", path);
	return output;
}

static void log_call(char **arguments, bool enabled)
{
	FILE *log = open_output("/calls", "a");

	fputs(enabled ? "on:" : "off:", log);
	for (; *arguments; arguments++)
		fprintf(log, " %s", *arguments);
	fputs(getenv("KERNEL_INSTALL_PLUGINS") ? " (no plugins)\n" : "\n", log);
	fclose(log);
}

/* For the kernel called "broken" it fails halfway. */
static int make_image(const char *path, const char *version, bool enabled)
{
	FILE *image = open_output(path, "w");

	if (!print_file(enabled ? "/made-on" : "/made-off", image))
		fputs(enabled ? "init\nusr/lib/bootwarm/bootwarm-replay\n" : "init\n", image);
	fclose(image);
	return strcmp(version, "broken") == 0;
}

int main(int argc, char **argv)
{
	bool enabled = access("/etc/dracut.conf.d/50-bootwarm.conf", F_OK) == 0 ||
		       access("/etc/initramfs-tools/conf.d/bootwarm", F_OK) == 0;

	if (strncmp(argv[0], "lsinit", strlen("lsinit")) == 0)
		return !print_file(argv[1], stdout);
	if (strcmp(argv[0], "kernel-install") == 0)
		return !print_file("/inspection", stdout);
	log_call(argv, enabled);
	if (strcmp(argv[0], "dracut") == 0)
		return make_image(argv[argc - 1], argv[argc - 2], enabled);
	if (strcmp(argv[0], "mkinitramfs") == 0)
		return make_image(argv[2], argv[3], enabled);
	return access("/run-parts-fails", F_OK) == 0;
}
