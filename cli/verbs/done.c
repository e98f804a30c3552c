/* The done verb: tells the recorder that the boot is over. */
#include "cli/lists.h"
#include "system/status_file.h"
#include "upkeep/end_of_boot.h"

int verb_done(const struct options *options)
{
	AUTO(status_file_done) struct status_file boot = { 0 };
	AUTO(root_done) struct root root = ROOT_CLOSED;
	AUTO_CLOSE int fd = -1;
	bool only_watched;
	int r = root_open_or_log(NULL, &root);

	if (r < 0)
		return r;
	boot = status_file_load(&root, BOOT_STATUS_PATH);
	only_watched = status_file_is(&boot, "action", "replay");
	if (only_watched && options->shutdown)
		return 0;

	fd = end_of_boot_signal(options->settle ? BOOT_SIGNAL_FINISHED : BOOT_SIGNAL_DONE);
	if (fd == -ENOENT)
		puts("Nothing is being recorded.");
	else if (fd < 0)
		return log_write_result(fd, SIGNAL_FIFO_PATH);
	else
		printf("The %s ends %s.\n", only_watched ? "measuring of this boot" : "recording",
		       options->settle ? "once the reading has died down" : "now");
	if (fd >= 0 && (options->wait || options->shutdown))
		end_of_boot_await_saving(fd);
	return 0;
}
