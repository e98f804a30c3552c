/* Finds the root and /usr by the user's choice, then by their GPT types, then by what they hold. */
#include "fsmap/image/partitions.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fsmap/image/assemble.h"
#include "fsmap/image/formats.h"
#include "system/deployment.h"

#define MAX_REFUSAL_BYTES 512 /* keeps a long list of partitions readable */

/* True also if the partition cannot be read, since it may still be the root. */
static bool may_have_folder(const struct partition *partition, const char *path)
{
	AUTO(fsmap_freep) struct fsmap *map = NULL;

	return image_assemble(partition, NULL, &map, NULL) < 0 || image_may_have(map, path);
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
	return image_type_is_readable(partition->type) &&
	       ((may_have_folder(partition, "/usr") && may_have_folder(partition, "/etc")) ||
		may_have_folder(partition, OSTREE_STATEROOTS));
}

static bool has_own_usr(const struct partition *partition)
{
	return image_type_is_readable(partition->type) && may_have_folder(partition, "/usr/bin");
}

static bool is_marked_as_root(const struct partition *partition, const char *unused)
{
	(void)unused;
	return partition->holds == ROLE_ROOT;
}

/* An empty B slot has the type too, but no file system. */
static bool is_marked_as_usr(const struct partition *partition, const char *unused)
{
	(void)unused;
	return partition->holds == ROLE_USR && image_type_is_known(partition->type);
}

static bool is_not_marked_as_usr(const struct partition *partition, const char *unused)
{
	(void)unused;
	return partition->holds != ROLE_USR;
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

/* Beside a /usr there may be no root at all: the first boot makes one, or it lives in memory. */
static int find_roots(struct partitions *candidates, bool has_usr, struct fault *fault)
{
	bool is_cut_short = false, any_may_be_root, is_marked;

	for (size_t i = 0; i < candidates->n; i++)
		is_cut_short |= candidates->items[i].past_end;
	any_may_be_root = (!has_usr || narrow(candidates, is_not_marked_as_usr, NULL)) &&
			  narrow(candidates, may_hold_a_root, NULL);
	is_marked = any_may_be_root && narrow(candidates, is_marked_as_root, NULL);
	if (any_may_be_root && narrow(candidates, shows_a_root, NULL))
		return 0;
	if (is_cut_short)
		return fault_set(fault, -EUCLEAN, "it is cut short: a partition lies past its end");
	if (has_usr && !is_marked) {
		candidates->n = 0;
		return 0;
	}
	if (!any_may_be_root)
		return refuse_with_candidates(
			candidates, "none of its partitions holds " READABLE_TYPES, fault);
	narrow(candidates, may_have_folder, "/usr");
	narrow(candidates, may_have_folder, "/etc");
	return 0;
}

/* What --partition says of each. NULL leaves it to be found, and "" means that there is none. */
struct names {
	const char *root, *usr;
};

/* One name is the root's, unless its partition has the type of a /usr. The text is cut in place. */
static struct names read_names(char *text, const struct partitions *all, bool is_usr)
{
	char *comma = text ? strchr(text, ',') : NULL;

	for (size_t i = 0; text && i < all->n; i++)
		if (is_named(&all->items[i], text)) {
			is_usr |= all->items[i].holds == ROLE_USR;
			comma = NULL;
		}
	if (!comma)
		return is_usr ? (struct names){ .usr = text } : (struct names){ .root = text };
	*comma = '\0';
	return (struct names){ text, comma + 1 };
}

static int keep_named(struct partitions *candidates, const char *name, struct fault *fault)
{
	if (narrow(candidates, is_named, name))
		return 0;
	return refuse_with_candidates(candidates,
				      "it has no such partition; give --partition one of", fault);
}

static int choose_usrs(struct partitions *usrs, const char *name, bool is_needed,
		       struct fault *fault)
{
	if (name && *name)
		return keep_named(usrs, name, fault);
	if (!name && narrow(usrs, is_marked_as_usr, NULL))
		return 0;
	if (is_needed)
		return refuse_with_candidates(
			usrs, "no partition has the type of a /usr; give --partition one of",
			fault);
	usrs->n = 0;
	return 0;
}

static int refuse_several(const struct partitions *roots, const struct partitions *usrs,
			  struct fault *fault)
{
	if (roots->n > 1)
		return refuse_with_candidates(
			roots,
			usrs->n > 0
				? "the root may be in several partitions; give --partition "
				  "ROOT,USR, where ROOT is one of"
				: "the root may be in several partitions; give --partition one of",
			fault);
	if (usrs->n > 1)
		return refuse_with_candidates(
			usrs,
			roots->n > 0
				? "/usr may be in several partitions; give --partition ROOT,USR, "
				  "where USR is one of"
				: "/usr may be in several partitions; give --partition one of",
			fault);
	if (roots->n > 0 && usrs->n > 0 && roots->items->number == usrs->items->number)
		return fault_set(fault, -ENXIO, "partition %d cannot be both the root and /usr",
				 roots->items->number);
	return 0;
}

int partitions_open(struct partition *partitions, size_t n_partitions,
		    const struct image_choice *choice, struct fsmap **ret, struct fault *fault)
{
	AUTO_FREE struct partition *copies = calloc(n_partitions, sizeof(*copies));
	AUTO_FREE char *text = choice->partition ? strdup(choice->partition) : NULL;
	struct partitions roots = { partitions, n_partitions }, usrs = { copies, n_partitions };
	struct names names = read_names(text, &roots, choice->is_usr);
	int r;

	if (!copies || (choice->partition && !text))
		return fault_from_errno(fault, -ENOMEM);
	memcpy(copies, partitions, n_partitions * sizeof(*copies));
	r = choose_usrs(&usrs, names.usr, choice->is_usr, fault);
	if (r >= 0 && choice->is_usr)
		roots.n = 0;
	else if (r >= 0)
		r = names.root ? keep_named(&roots, names.root, fault)
			       : find_roots(&roots, usrs.n > 0, fault);
	/* A rescue system, say, has a /usr of its own, and the partition is another root's. */
	if (r >= 0 && names.root && !names.usr && roots.n == 1 && has_own_usr(roots.items))
		usrs.n = 0;
	return r ?: refuse_several(&roots, &usrs, fault)
			    ?: image_assemble(roots.n ? roots.items : NULL, usrs.n ? usrs.items : NULL,
					      ret, fault);
}
