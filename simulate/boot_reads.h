/* The reads of a boot that belong to no listed file: probing, checking and mounting the root. */
#pragma once

#include "simulate/disk_placement.h"
#include "simulate/playback.h"

/* Debian's libblkid probes: udev's, two before fsck, one after it, and a systemd generator's. */
#define DEFAULT_PROBES 5

/* Whether the list has data of init or udev, or a symlink at one of their paths. */
bool list_is_of_boot(const struct list *list);

#define KERNEL_RELEASE_BYTES 65

/*
 * Chooses the kernel whose modules are played: the preferred release (may be NULL) if it has
 * listed data, and else the newest. Gives an empty string unless several kernels are listed.
 */
void list_choose_kernel(const struct list *list, const char *preferred,
			char ret[KERNEL_RELEASE_BYTES]);

/*
 * Plays the search for partitions, libblkid's probes, the check and mount of the root, and the
 * reading of a list file of list_bytes, which is 0 for a cold boot. A replay may prefetch the last
 * probe. The disk is taken to end with the last listed block. Sets the player's window.
 */
int boot_reads_play(const struct disk_placement *placement, unsigned n_probes, uint64_t list_bytes,
		    struct player *player);
