#include "system/ima.h"

#include <fcntl.h>
#include <unistd.h>

#include "system/paths.h"
#include "base/text.h"

#define POLICY_MARK_PATH RUN_FOLDER "/ima"

/* Where systemd and dracut load a policy from. */
static const char *const policy_files[] = { "/etc/ima/ima-policy", "/etc/sysconfig/ima-policy" };

static bool options_ask(struct text cmdline)
{
	for (; cmdline.at < cmdline.end; cmdline.at += cmdline.at < cmdline.end) {
		struct text word = text_take_until(&cmdline, " \t\n");

		if (text_is(word, "ima_tcb") || text_is(word, "ima_appraise_tcb"))
			return true;
		if (!text_skip(&word, "ima_policy="))
			continue;
		for (; word.at < word.end; word.at += word.at < word.end) {
			struct text name = text_take_until(&word, "|\"");

			if (text_is(name, "tcb") || text_is(name, "appraise_tcb"))
				return true;
		}
	}
	return false;
}

/* A rule that names no hook holds for all of them. */
static bool rule_asks(struct text rule)
{
	struct text action = text_take_until(&rule, " \t");

	if (!text_is(action, "measure") && !text_is(action, "appraise") &&
	    !text_is(action, "audit") && !text_is(action, "hash"))
		return false;
	for (; rule.at < rule.end; rule.at++)
		if (text_skip(&rule, "func="))
			return text_skip(&rule, "FILE_CHECK") || text_skip(&rule, "PATH_CHECK");
	return true;
}

static struct text whole(const char *text)
{
	return (struct text){ text, text + strlen(text) };
}

bool ima_is_asked_for(const char *cmdline, const char *policy)
{
	for (struct text rest = whole(policy ?: ""); rest.at < rest.end;)
		if (rule_asks(text_take_line(&rest)))
			return true;
	return options_ask(whole(cmdline ?: ""));
}

static char *read_text(int dir_fd, const char *path)
{
	AUTO_CLOSE int fd = openat(dir_fd, path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0);
	char *text = NULL;
	size_t n_bytes;

	if (fd >= 0)
		read_whole_fd(fd, MIB, &text, &n_bytes);
	return text;
}

static bool policy_asks(int dir_fd, const char *path)
{
	AUTO_FREE char *policy = read_text(dir_fd, path);

	return ima_is_asked_for(NULL, policy);
}

/* Reading it takes CAP_SYS_ADMIN. Whoever has that leaves a mark for the pass after boot. */
static bool policy_in_force_asks(void)
{
	int mark_fd;

	if (!policy_asks(AT_FDCWD, "/sys/kernel/security/ima/policy"))
		return access(POLICY_MARK_PATH, F_OK) == 0;
	mark_fd = open(POLICY_MARK_PATH, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
	closep(&mark_fd);
	return true;
}

bool ima_checks_opens(int root_fd)
{
	AUTO_FREE char *cmdline = read_text(AT_FDCWD, "/proc/cmdline");

	/* Many kernels do not show the policy in force, so the files it comes from are read too. */
	for (size_t i = 0; i < N_ELEMENTS(policy_files); i++)
		if (policy_asks(AT_FDCWD, policy_files[i]) ||
		    policy_asks(root_fd, policy_files[i] + 1))
			return true;
	return ima_is_asked_for(cmdline, NULL) || policy_in_force_asks();
}
