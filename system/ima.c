/* Looks for IMA rules on opening files, in the kernel options and in the policies. */
#include "system/ima.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/key_value.h"
#include "system/in_root.h"
#include "system/kernel_files.h"
#include "system/paths.h"

#define POLICY_MARK_PATH RUN_FOLDER "/ima"

/* Where systemd and dracut load a policy from. */
static const char *const policy_files[] = { "/etc/ima/ima-policy", "/etc/sysconfig/ima-policy" };

static bool options_ask(struct text cmdline)
{
	for (struct key_value option; kernel_option_next(&cmdline, &option);) {
		if (text_is(option.key, "ima_tcb") || text_is(option.key, "ima_appraise_tcb"))
			return true;
		while (text_is(option.key, "ima_policy") && text_bytes(option.value) > 0) {
			struct text name = text_take_word(&option.value, "|\"");

			if (text_is(name, "tcb") || text_is(name, "appraise_tcb"))
				return true;
		}
	}
	return false;
}

/* A rule with no func= applies to every hook, including the one for opening. */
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

bool ima_is_asked_for(const char *cmdline, const char *policy)
{
	for (struct text rest = text_of(policy ?: ""); rest.at < rest.end;)
		if (rule_asks(text_take_line(&rest)))
			return true;
	return options_ask(text_of(cmdline ?: ""));
}

static bool policy_asks(int root_fd, const char *path)
{
	AUTO_FREE char *policy = in_root_read_text(root_fd, path, MIB);

	return ima_is_asked_for(NULL, policy);
}

/* Reading the active policy needs CAP_SYS_ADMIN, so the answer is kept in /run for the refresh. */
static bool active_policy_asks(int own_root_fd)
{
	int mark_fd;

	if (!policy_asks(own_root_fd, "/sys/kernel/security/ima/policy"))
		return access(POLICY_MARK_PATH, F_OK) == 0;
	mark_fd = open(POLICY_MARK_PATH, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
	closep(&mark_fd);
	return true;
}

bool ima_checks_opens(int root_fd)
{
	AUTO_CLOSE int own_root_fd = open("/", O_PATH | O_CLOEXEC);
	AUTO_FREE char *cmdline = read_kernel_options();

	/* Many kernels do not show the active policy, so its source files are read too. */
	for (size_t i = 0; i < N_ELEMENTS(policy_files); i++)
		if (policy_asks(own_root_fd, policy_files[i]) ||
		    policy_asks(root_fd, policy_files[i]))
			return true;
	return ima_is_asked_for(cmdline, NULL) || active_policy_asks(own_root_fd);
}
