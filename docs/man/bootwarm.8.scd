bootwarm(8)

# NAME

bootwarm - record what a boot reads, and prefetch it in disk order

# SYNOPSIS

*bootwarm* _verb_ [_option_...] [_operand_...]

# DESCRIPTION

Once bootwarm is enabled, a boot with no usable block list is recorded. On later
boots a small program in the initramfs reads the listed blocks in disk order as
soon as the root is mounted. A stale list can waste reads, but cannot return
wrong data.

A _profile_ is text that says what was read, by path; see *bootwarm-profile*(5).
A _block list_ says where those bytes lie on one machine or image; see
*bootwarm-list*(5). Where _LIST_ is left out, it is the first that exists of the
*list* setting, the machine's own list and the vendor's.

Data goes to standard output and messages to standard error. Progress is shown
only on a terminal. File names are escaped as in a profile.

# VERBS

*enable* [*--root* _DIR_] [*--no-rebuild*]
	Adds the dracut module and two systemd units to the boot, and rebuilds the
	initramfs of every installed kernel. It first checks that dracut makes the
	initramfs and that bootwarm is installed; on the running system, also that
	the kernel can record and that the root is on a local disk. If a check
	fails, nothing is changed. If a rebuild fails, the changes are taken back.
	Running it again only rebuilds.

	The images rebuilt are those that exist of /boot/initrd.img-VERSION,
	/boot/initramfs-VERSION.img and /boot/initrd-VERSION, after which the boot
	loader's hooks in /etc/initramfs/post-update.d are run. For a kernel with
	none of these images, dracut chooses the name.

	On a root without systemd, have its init start *bootwarm record --boot*
	early and in the background, and run *bootwarm done --settle* last.

*disable* [*--root* _DIR_] [*--no-rebuild*]
	Undoes all that *enable* did, and rebuilds the initramfs if dracut still
	makes it. The list is kept.

*status* [*--root* _DIR_] [*--json*]
	Tells whether bootwarm is enabled, what the list holds, what this boot did,
	and what the next will do if the kernel options stay the same. Needs no
	privilege, but only root can look into a recorded list, or tell that a list
	was made for another file system. A _DIR_ must be a mount point for that.

*reset* [*--root* _DIR_]
	Removes the machine's own list. The next boot is recorded, even if another
	list could be used.

*record* [*--exact*] [*--boot*]
	If this boot is being traced, collects the trace until the recording ends,
	and saves the machine's own list. An empty recording replaces nothing. If
	this boot is not being traced, asks for the next to be recorded.

*done* [*--settle*] [*--wait*]
	Ends the recording now, for a kiosk program or a desktop that knows when the
	boot is over. Needs no privilege, and succeeds if nothing is being recorded.

*build* _PROFILE_... *-o* _LIST_ [*--root* _DIR_ | *--image* _FILE_] [*--json*]
	Merges the profiles and maps them to blocks. A _PROFILE_ of *-* is standard
	input. A path that cannot be mapped is skipped with a warning; if all are,
	no list is written. A _DIR_ that is a mount point is mapped live, and only
	its owner can read the list. Any other _DIR_ is a source tree, and gives a
	list with paths but no addresses.

*show* [_LIST_] [*--root* _DIR_] [*--json*]
	Prints a summary, then the extents in reading order. Addresses, lengths and
	offsets are in bytes. For metadata, PATH is a file that it serves.

*export* [_LIST_] [*--root* _DIR_] [*-o* _FILE_]
	Prints the profile that the list was built from. _FILE_ is made no more
	readable than the list.

*replay* [_LIST_] [*--root* _DIR_] [*--json*]
	Prefetches the list now, within the memory budget, and returns when the
	reads have finished. Without read access to the device, metadata is warmed
	by looking the paths up. Other users' files are read but not waited for,
	since waiting would change their access times.

# OPTIONS

Options may stand before or after the verb.

*-o*, *--output* _FILE_
	Replaces _FILE_ atomically. It may not be one of the inputs.

*--root* _DIR_
	Works on the system in _DIR_ instead of /. Symlinks resolve inside it.
	Operands and *--output* are ordinary paths. To rebuild an initramfs, dracut
	is run in a chroot, which needs /proc and /dev mounted there.

*--image* _FILE_
	Maps the ext2, ext3 or ext4 file system in _FILE_, with no mount and no
	privilege.

*--json*
	Prints one JSON object.

*--no-rebuild*
	Leaves the initramfs alone. The change takes effect when dracut next runs.

*--boot*
	For bootwarm-record.service: a boot that is not traced is a failure, and a
	shutdown before the boot has finished is not.

*--exact*
	Has the next recording hold only the pages that are really used, whatever
	the *exact* setting says, and fails if the mounted tracefs shows that this
	kernel cannot tell them.

*--wait*
	Returns when the list has been saved.

*--settle*
	Says that the boot has finished, so that recording ends after the settling
	time. bootwarm-finished.service does this.

*-h*, *--help*
	Prints help, for the verb if one is given.

*-V*, *--version*
	Prints the version.

# EXIT STATUS

0 for success, 1 for a failure, 2 for a usage error.

# KERNEL OPTIONS

These override /etc/bootwarm.conf. *bootwarm.conf*(5) has every setting and its
default.

*rd.bootwarm=0*
	Neither prefetch nor record.

*rd.bootwarm.record*
	Record this boot even if there is a list.

*rd.bootwarm.list=*_PATH_
	Use this list on the root.

*rd.bootwarm.mode=auto*|*device*
	With *device*, read everything through the block device, for a disk with a
	cache beneath it.

*rd.bootwarm.disk=hdd*|*flash*
	Override the detected kind of disk.

*rd.bootwarm.wait=none*|*first*|*all*
	The batches to finish before the switch to the real root.

*rd.bootwarm.timeout=*_SECONDS_
	The longest that the switch is held up.

*rd.bootwarm.budget=*_SIZE_
	The most that is prefetched.

# JSON

Sizes are numbers of bytes, and times are milliseconds. What is not known is
null. A name that is valid UTF-8 stands as it is. Any other is escaped as in a
profile, and its object gains *"path_escaped": true*.

The _totals_ are *files* (regular files), *data_bytes*, *metadata_bytes* and
*batches*. *build* prints them with the list's *path* and *skipped_paths*.
*replay* prints those of what it read, with *path*, *skipped_files* and *reason*
(why it read less than the list).

## show

*version*, *totals*
	The format's version, and an object of the totals.

*filesystems*
	Each has *mount_point*, *type*, *uuid* and *unbound* (built from a source
	tree).

*files*
	Every inode that the profile names or passes through. Each has *path*,
	*type* (regular, directory, symlink or special), *filesystem* (an index),
	*inode*, *size*, *first_use_ms* and *written* (the boot changes it).

*extents*
	In reading order. Each has *kind* (data or metadata), *physical* (from the
	start of its file system), *length*, *batch*, *filesystem* and
	*first_use_ms*. Data has *path* and *offset*. Metadata has *serves*, a
	path that needs it.

## status

*enabled*
	True or false.

*list*
	Null if there is none. Otherwise *path*, *usable*, *reason* (why not) and
	the totals.

*boot*
	Null if bootwarm did not run in this boot. Otherwise *action* (replay,
	record or none), *reason*, *list*, *mode* and *disk*; for a replay also
	*state* (running, finished or stopped), the totals, *skipped_files*,
	*replay_ms* and *held_ms* (how long the root switch waited). A finished
	replay has a *reason* if it read less than the list. For an exact recording,
	*grain_bytes* is how finely the use of mapped files is seen.

*recording*
	Null if this boot has had none. Otherwise *state* (running, unsaved, saved,
	interrupted, failed or unknown), *reason*, *end* (settled, done, deadline or
	shutdown), *files*, *data_bytes*, *metadata_bytes*, *events*, *lost_events*
	and *unnamed_files*. A recording is unsaved while it is being mapped, or if
	the recorder never finished.

*bad_setting*
	The first setting that was ignored and why, or null.

*next_boot*
	*action* (replay, record or none) and *reason*.

# FILES

/etc/bootwarm.conf
	Settings.

/var/lib/bootwarm/boot.list
	The machine's own list. It is in /.bootwarm if /var is a file system of its
	own. While a file named record-next-boot is beside it, boots are recorded.

/usr/lib/bootwarm/boot.list
	A vendor's list. The same path in the initramfs is tried last; dracut's
	*install_items* puts it there.

/run/bootwarm/boot, /run/bootwarm/recording
	What the initramfs and the recorder did in this boot, for *status*.

/etc/dracut.conf.d/50-bootwarm.conf
	Written by *enable*, which also links bootwarm-record.service into
	sysinit.target.wants and bootwarm-finished.service into
	multi-user.target.wants, under /etc/systemd/system.

# EXAMPLES

Build a list for an image from a plain list of files, and look at it:

```
bootwarm build files.txt --image root.ext4 -o boot.list
bootwarm show boot.list
```

Map one machine's recording for an image:

```
bootwarm export | bootwarm build - --image root.ext4 -o boot.list
```

# SEE ALSO

*bootwarm.conf*(5), *bootwarm-profile*(5), *bootwarm-list*(5), *dracut*(8)
