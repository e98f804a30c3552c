/* The reads of a boot that belong to no file of its list. Pure. */
#pragma once

#include "simulate/disk_placement.h"
#include "simulate/playback.h"

/* Debian's: udev's as the disk appears, two before fsck, one after it, and systemd's generator. */
#define DEFAULT_PROBES 5

/* Whether it lists data of init's or udev's program, or a link in the place of one. */
bool list_is_of_boot(const struct list *list);

#define KERNEL_RELEASE_BYTES 65

/*
 * Which kernel's modules to play: the preferred release, which may be NULL, if data of it is
 * listed, and else the newest by version. Empty unless there are several to choose from.
 */
void list_choose_kernel(const struct list *list, const char *preferred,
			char ret[KERNEL_RELEASE_BYTES]);

/*
 * Plays the search for partitions, libblkid's probes, the check and mount of the root, and the
 * reading of a list file of list_bytes, which is 0 for a cold boot. A replay may prefetch the last
 * probe. The disk is taken to end with the last listed block. Sets the player's window.
 */
int boot_reads_play(const struct disk_placement *layout, unsigned n_probes, uint64_t list_bytes,
		    struct player *player);
