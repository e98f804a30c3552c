/*
 * All of the small guest's initramfs: mounts the root, runs the replayer, and starts the root's
 * init. In C, since each command of a script would cost an emulated CPU a fifth of a second.
 */
#include <err.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A failure ends PID 1, and the panic ends the guest. */
#define MUST(call) ((call) < 0 ? err(1, #call) : (void)0)

static void mount_new(const char *source, const char *folder, const char *type, unsigned flags,
		      const char *options)
{
	mkdir(folder, 0755);
	MUST(mount(source, folder, type, flags, options));
}

int main(void)
{
	glob_t modules;
	pid_t replayer;

	mount_new("dev", "/dev", "devtmpfs", 0, NULL);
	mount_new("proc", "/proc", "proc", 0, NULL);
	mount_new("sys", "/sys", "sysfs", 0, NULL);
	mount_new("run", "/run", "tmpfs", 0, NULL);
	MUST(-glob("/modules/*", 0, NULL, &modules));
	for (size_t i = 0; i < modules.gl_pathc; i++)
		MUST(syscall(SYS_finit_module, open(modules.gl_pathv[i], O_RDONLY), "", 0));
	while (access("/dev/sda", F_OK) < 0)
		usleep(10000);
	/* As newer kernels set it. Files are then split most finely. */
	MUST(write(open("/sys/block/sda/queue/read_ahead_kb", O_WRONLY), "8192", 4));

	mount_new("/dev/sda", "/sysroot", "ext4", MS_RDONLY | MS_LAZYTIME, getenv("guest_options"));
	MUST(replayer = fork());
	if (replayer == 0)
		MUST(execl("/bootwarm-replay", "bootwarm-replay", "/sysroot", NULL));
	MUST(syscall(SYS_wait4, replayer, NULL, 0, NULL));

	MUST(mount("/proc", "/sysroot/proc", NULL, MS_BIND, NULL));
	MUST(mount("/run", "/sysroot/run", NULL, MS_BIND, NULL));
	MUST(chroot("/sysroot"));
	MUST(execl("/sbin/init", "init", NULL));
	return 1;
}
