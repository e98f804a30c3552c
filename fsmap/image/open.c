/* Opens an image: a bare file system, or the root partition of a whole disk. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fsmap/disk/image_lock.h"
#include "fsmap/image/formats.h"
#include "fsmap/resolve.h"

#define MAX_REFUSAL_BYTES 512 /* keeps a long list of partitions readable */

/* True also if the partition cannot be read, since it may still be the root. */
static bool may_have_folder(const struct partition *partition, const char *path)
{
	AUTO(fsmap_freep) struct fsmap *map = NULL;
	AUTO(build_done) struct build build = BUILD_OF(NULL);
	struct node *node;

	if (image_open_filesystem(partition->region, &map, NULL) < 0)
		return true;
	build.map = map;
	return resolve_path(&build, path, false, &node) != -ENOENT;
}

static bool is_named(const struct partition *partition, const char *choice)
{
	char number[16];

	snprintf(number, sizeof(number), "%d", partition->number);
	if (choice[strspn(choice, "0123456789")] == '\0')
		return strcmp(choice, number) == 0;
	return strcmp(choice, partition->name) == 0 || strcmp(choice, partition->label) == 0 ||
	       strcasecmp(choice, partition->uuid) == 0;
}

static bool may_hold_a_root(const struct partition *partition, const char *unused)
{
	(void)unused;
	return image_type_is_known(partition->type);
}

/* Prefers a readable root, since an encrypted or f2fs partition beside one usually holds data. */
static bool shows_a_root(const struct partition *partition, const char *unused)
{
	(void)unused;
	return image_type_is_readable(partition->type) && may_have_folder(partition, "/usr") &&
	       may_have_folder(partition, "/etc");
}

static bool is_marked_as_root(const struct partition *partition, const char *unused)
{
	(void)unused;
	return partition->holds == ROLE_ROOT;
}

struct partitions {
	struct partition *items;
	size_t n;
};

/* Keeps the candidates that pass the test. If none does, keeps all and returns false. */
static bool narrow(struct partitions *candidates,
		   bool (*passes)(const struct partition *partition, const char *argument),
		   const char *argument)
{
	size_t n_kept = 0;

	for (size_t i = 0; i < candidates->n; i++)
		if (passes(&candidates->items[i], argument))
			candidates->items[n_kept++] = candidates->items[i];
	candidates->n = n_kept ?: candidates->n;
	return n_kept > 0;
}

static int refuse_with_candidates(const struct partitions *candidates, const char *cause,
				  struct fault *fault)
{
	fault_set(fault, 0, "%s:", cause);
	for (size_t i = 0; i < candidates->n; i++) {
		const struct partition *partition = &candidates->items[i];
		AUTO_FREE char *name =
			path_escape(*partition->name ? partition->name : partition->label);
		size_t used_bytes = strlen(fault->text), room = MAX_REFUSAL_BYTES - used_bytes;
		bool named = name && *name;
		size_t n_bytes = snprintf(fault->text + used_bytes, room, "%s %d (%s%s%s)",
					  i ? "," : "", partition->number,
					  *partition->type ? partition->type : "no file system",
					  named ? ", " : "", named ? name : "");

		if (n_bytes + sizeof(", ...") > room) {
			snprintf(fault->text + used_bytes, room, ", ...");
			break;
		}
	}
	return -ENXIO;
}

static int find_roots(struct partitions *candidates, struct fault *fault)
{
	bool is_cut_short = false, any_may_be_root;

	for (size_t i = 0; i < candidates->n; i++)
		is_cut_short |= candidates->items[i].past_end;
	any_may_be_root = narrow(candidates, may_hold_a_root, NULL);
	if (any_may_be_root)
		narrow(candidates, is_marked_as_root, NULL);
	if (narrow(candidates, shows_a_root, NULL))
		return 0;
	if (is_cut_short)
		return fault_set(fault, -EUCLEAN, "it is cut short: a partition lies past its end");
	if (!any_may_be_root)
		return refuse_with_candidates(
			candidates, "none of its partitions holds " READABLE_TYPES, fault);
	narrow(candidates, may_have_folder, "/usr");
	narrow(candidates, may_have_folder, "/etc");
	return 0;
}

static int open_partition(struct partitions *candidates, const char *choice, struct fsmap **ret,
			  struct fault *fault)
{
	const struct partition *partition = candidates->items;
	struct fault cause = { "it is cut short" };
	int r = choice ? 0 : find_roots(candidates, fault);

	if (r < 0)
		return r;
	if (choice && !narrow(candidates, is_named, choice))
		return refuse_with_candidates(
			candidates, "it has no such partition; give --partition one of", fault);
	if (candidates->n > 1)
		return refuse_with_candidates(
			candidates,
			"the root may be in several partitions; give --partition one of", fault);
	r = partition->past_end ? -EUCLEAN : image_open_filesystem(partition->region, ret, &cause);
	if (r < 0)
		return fault_set(fault, r, "partition %d: %s", partition->number, cause.text);
	(*ret)->partition_number = partition->number;
	return 0;
}

static int open_image_file(const char *path, struct fault *fault)
{
	struct stat status;
	int fd;

	if (stat(path, &status) < 0)
		return fault_from_errno(fault, -errno);
	if (!S_ISREG(status.st_mode) && !S_ISBLK(status.st_mode))
		return fault_set(fault, -EINVAL, "it is %s, not an image",
				 S_ISDIR(status.st_mode) ? "a folder" : "a special file");
	if (S_ISREG(status.st_mode) && status.st_size == 0)
		return fault_set(fault, -EMEDIUMTYPE, "it is empty");
	fd = open_quietly(AT_FDCWD, path, 0);
	return fd < 0 ? fault_from_errno(fault, fd) : fd;
}

static int open_contents(int fd, const char *partition, struct fsmap **ret, struct fault *fault)
{
	AUTO_FREE struct partition *partitions = NULL;
	struct list_filesystem identity = { 0 };
	struct region whole = { .fd = fd };
	off_t size_bytes = lseek(fd, 0, SEEK_END);
	int n = 0;

	if (size_bytes < 0)
		return fault_from_errno(fault, -errno);
	whole.size_bytes = size_bytes;

	/* A boot loader in a file system's first sector can look like a partition table. */
	probe_identity(whole, &identity);
	if (!image_type_is_readable(identity.type))
		n = probe_partitions(whole, &partitions);
	if (n == -EUCLEAN)
		return fault_set(fault, n, "it is cut short, or its GPT is damaged");
	if (n < 0)
		return fault_from_errno(fault, n);
	if (n > 0)
		return open_partition(&(struct partitions){ partitions, n }, partition, ret, fault);
	if (partition)
		return fault_set(fault, -EINVAL,
				 "it has no partition table; leave out --partition");
	return image_open_filesystem(whole, ret, fault);
}

int fsmap_open_image(const struct image_choice *image, struct fsmap **ret, struct fault *fault)
{
	AUTO_CLOSE int fd = open_image_file(image->path, fault);
	struct fault lock_fault;
	int r;

	if (fd < 0)
		return fd;
	/* The map's copy of the descriptor keeps the lock. */
	image_lock_for_reading(fd, image->path, &lock_fault);
	r = open_contents(fd, image->partition, ret, fault);
	return r == ERROR_HALF_CHANGED ? fault_set(fault, r, "%s", lock_fault.text) : r;
}
