bootwarm(8)

# NAME

bootwarm - record what a boot or a program reads, and prefetch it in disk order

# SYNOPSIS

*bootwarm* _verb_ [_option_...] [_operand_...]

*bootwarm* *record*|*run* [_option_...] *--* _COMMAND_ [_argument_...]

# DESCRIPTION

Once bootwarm is enabled, a boot with no usable block list is recorded. On later
boots a small program in the initramfs, the _replayer_, reads the listed blocks
into the page cache in disk order as soon as the root is mounted.

A listed file is _stale_ when it is no longer as the list says. That can waste
reads, but cannot return wrong data. The list is refreshed by update hooks and
after each boot. bootwarm also learns from each boot: it adds what the list
missed and drops what is no longer used.

A _profile_ is text that says what was read, by path; see *bootwarm-profile*(5).
A _block list_ says where those bytes are on one system or image; see
*bootwarm-list*(5). To _map_ a profile is to turn its paths into disk addresses.

_LIST_ defaults to the first of these that exists: the list in the *list*
setting, the system's _own list_, and the _vendor list_ that was shipped with
the image. With *--image* it defaults to the vendor list in that image, and an
image or slot that holds none is an error. *--name* chooses one of your _named_
_lists_ instead. Each named list holds what one program reads.

Data goes to standard output and messages to standard error. Progress is shown
only on a terminal. File names are escaped as in a profile.

# VERBS

*enable* [*--root* _DIR_] [*--no-rebuild*]
	Adds the replayer and three systemd units to the boot, and rebuilds each
	image that an installed kernel boots from. Running it again only rebuilds.

	It first checks that bootwarm is installed. On the running system it also
	checks that the kernel can record, and that the root, or the upper layer of an
	overlay root, is on a local disk. Under OSTree it refuses composefs, and a
	deployment takes *--no-rebuild*, since its initramfs is part of the commit. If
	a check fails, nothing is changed.

	The images are /boot/initrd.img-VERSION, /boot/initramfs-VERSION.img and
	/boot/initrd-VERSION; the initrds and unified kernel images (UKIs) that
	*kernel-install*(8) has made under this system's entry token; and the UKIs
	that have dracut's default name. A kernel in /boot with no image gets an
	initramfs. The hooks in /etc/initramfs/post-update.d are run last. For a UKI
	that was built or signed by hand, use *--no-rebuild* and rebuild it yourself.

	Each image is built in /var/tmp first. No image is replaced unless all of them
	contain the replayer, and every UKI keeps its signature, PCR policy, device
	tree and kernel command line. After a failure the old images and
	configuration are restored.

	bootwarm uses initramfs-tools if that package's mkinitramfs and
	update-initramfs are installed. After a switch to the other generator, *status*
	shows bootwarm as enabled "in part" until *enable* is run again.

	With no initramfs generator, nothing is rebuilt and init starts the replayer,
	which is later. *enable* then links bootwarm-start.service for systemd, links
	two scripts into /etc/init.d or /etc/rcS.d and the runlevels, or adds three
	lines to BusyBox's /etc/inittab. It prints the line for a hand-made initramfs.
	If a kernel has an initramfs all the same, this takes *--no-rebuild*. It refuses
	if a file of your own has the name of one of its links.

	With a generator, BusyBox's init and sysvinit get the same scripts. Any other
	init must start *bootwarm record --boot* in the background early in the boot.
	At the end of the boot it must run *bootwarm done --settle*, and start
	*bootwarm refresh --boot* in the background.

*disable* [*--root* _DIR_] [*--no-rebuild*]
	Undoes everything that *enable* did. If dracut or initramfs-tools still builds
	the images, *disable* rebuilds them in the same way and checks that the
	replayer is gone. The list is kept.

*status* [*--root* _DIR_] [*--json*] [*--check*]
	Starts with one sentence: what this boot gained, or what is wrong and what to
	do. Then shows whether bootwarm is enabled, what the list holds, and what this
	boot prefetched, used, missed and wasted. It ends with recent boots, and what
	the next boot will do if the kernel command line stays the same. After a soft
	reboot it shows no figures for this boot. On the running system it names the
	CONFIG\_ options that the kernel lacks.

	Needs no privilege. However, only root can read a recorded list, see the names
	of missed files, or detect that a list was made for another file system. To
	detect that, _DIR_ must also be a mount point.

*reset* [*--root* _DIR_ | *--name* _NAME_]
	Removes the own list, and everything learnt and measured with it. The
	next boot is recorded, even if another list could be used. With *--name*,
	removes only that list and what was learnt with it. Under OSTree it removes the lists of all deployments.

*gather* [*--dry-run*] [*--json*]
	Prints how much listed data of system files could be moved together on the
	root's disk, and what that would gain on a model of the disk. If the gain is
	at least 10%, asks the next boot to do it. That boot waits in the initramfs
	while the kernel moves the blocks. It stops moving at the *deadline*, and waits
	at most a minute more for the disk. No file's contents or attributes change, and
	a power cut or a write error loses nothing.
	*reset* withdraws the request. Needs root.

	It fails, with the cause, unless the root is a writable ext4 on which a move is
	known to be safe. That needs a journal with data=ordered and barriers, no
	fast_commit, no recorded errors, no IMA policy, and Linux 6.1 from 6.1.191,
	6.12 from 6.12.75, or 7.0 or later. It also fails on an OSTree deployment, and
	where init, and not an initramfs, starts the replayer.

*record* [*--exact*] [*--boot*]
	If this boot is being recorded, collects the trace until the recording ends.
	It then saves the own list as soon as the state folder is writable. An empty
	recording does not replace a list. If this boot is not being recorded,
	requests a recording of the next boot.

*record* [*--name* _NAME_] [*--user* _USER_] [*--exact*] [*--functions* _FILE_] *--* _COMMAND_
	Runs the command, and saves what it and its children use as a named list, by
	default under the command's own name. It also counts their opens, reads, writes
	and seeks. The page cache may be warm, and is not dropped. Signals are
	forwarded, and bootwarm exits the same way as the command.

	Needs no privilege, and then uses *ptrace*(2). As root it uses the kernel's
	trace, for one command at a time. That is more precise, and also sees
	set-user-ID programs. The command then runs as the caller, who also owns the
	list; see *--user*.

	With *--functions*, it also finds which functions of that ELF file run, in
	order of first call. The file needs symbols or a separate debug file. This
	is tested on x86-64, and also built for i386 and arm64.

	The recording ends when the command exits. If children are still running, it
	continues for the *settle* time. At the *deadline* the list is saved, and the
	command keeps running.

*done* [*--settle*] [*--wait*] [*--shutdown*]
	Stops recording or measuring this boot now. Use it from a kiosk program or a
	desktop that knows when the boot is over. Needs no privilege, and succeeds
	even if nothing is being traced.

*build* _PROFILE_... *-o* _LIST_|*--name* _NAME_ [*--root* _DIR_ [*--unbound*] | *--image* _FILE_ [*--gather*] [*--embed*]] [*--sorted*] [*--min-fit* _PERCENT_] [*--json*]
	Merges the profiles and maps them to blocks. A _PROFILE_ of *-* is standard
	input. A path that cannot be mapped is skipped with a warning. If all paths
	are skipped, no list is written.

	If _DIR_ is a mount point, the mounted file system is mapped, and only the
	list's owner can read the list. Any other _DIR_ is treated as a source tree.
	That gives an _unbound_ list, with paths but no addresses.

	Renames are followed as in *refresh*: a path that is gone is listed under its
	name with another version number, and each installed kernel gets the modules
	that the profile names for another. A list for an image or a source tree does
	not contain the skipped paths. Naming a folder does not include the files in
	it, but a pattern can; see *bootwarm-profile*(5). Paths covered by the root's
	*exclude* settings are left out, except with *--image*.

	If less than half of a recording is found, nothing is written; see *--min-fit*.

	With *--name*, the list is saved as your named list, as a recording is. It
	replaces the old one and what was learnt with it.

*lists* [*--json*]
	Prints your named lists: the name, how many files and bytes a replay reads,
	when the list last changed, and its state. The state is *current*, *stale*
	(see *verify*), *damaged*, *unusable* (unreadable, another user's or from a
	newer version) or *unchecked* (it could not be compared with the system). The
	cause of the last three goes to standard error. No state changes the exit
	status.

*show* [_LIST_] [*--root* _DIR_ | *--image* _FILE_] [*--json*]
	Prints a summary, then the extents in reading order. Addresses, lengths and
	offsets are in bytes. For metadata, PATH is a file that needs it.

*export* [_LIST_] [*--root* _DIR_ | *--image* _FILE_] [*-o* _FILE_] [*--sort* | *--order* | *--functions* [*--mold*] [*--file* _FILE_]]
	Prints the profile that the list was built from. _FILE_ is private unless the
	list is world-readable.

	With *--sort*, writes a file for *mksquashfs -sort* instead, which packs the
	listed files of the root and /usr first, in order of use. With *--order*, writes
	their paths in that order, one a line, for tar's *--files-from* and
	*--exclude-from*; mkfs.erofs can take the archive. Names in these files are not
	escaped, so they are never printed to a terminal.

	With *--functions*, writes the names of the functions that *record --functions*
	found, one a line, for lld's *--symbol-ordering-file*. The names are read from
	the ELF file, which must not have changed. *--file* chooses one, by path or by
	name, if the list has the functions of several.

	mold and GNU ld take no order file, so with *--mold* it writes options for
	*objcopy*(1). Run *objcopy @*_OUTPUT_ on each object file, which moves the
	functions that ran to *.text.hot*, and link again. mold also needs
	*-z keep-text-section-prefix*.

*diff* _OLD_ _NEW_ [*--max-growth* _SIZE_] [*--json*] [_model option_...]
	Prints the files that _NEW_ adds, removes and reads more or less of, largest
	change first. Then prints the sums by folder, and the simulated disk time of
	each replay. Each of _OLD_ and _NEW_ is a profile or a list, and one may be *-*.

	A file whose path differs only in version numbers is one change. Of several
	kernels' modules only the newest count, since a boot reads one kernel's. A
	profile does not tell the size of a file that it names whole, and may have no
	patterns here, so for a typed profile compare the lists that were built from it.

*verify* [_LIST_] [*--root* _DIR_ | *--image* _FILE_] [*--json*]
	Prints each stale entry and its cause, and exits with 3 if there are any. A
	warning gives the number of unreadable paths.

*refresh* [_LIST_] [*--root* _DIR_ | *--image* _FILE_] [*--json* | *--hook* | *--boot*]
	Maps the stale entries again, follows renamed libraries and new kernels, and
	drops files that are gone. If nothing is stale, the list is not rewritten. If
	most of the list's files are missing, *refresh* fails and keeps the list.
	*--image* requires a _LIST_.

	The vendor list is never changed: its refreshed copy becomes the own list. A
	rewritten list keeps its owner, group, mode, ACL and security label. If other
	users can read the list, every missing path is dropped, even a path on a file
	system that is only unmounted.

*replay* [_LIST_] [*--root* _DIR_] [*--json*]
	Prefetches the list now, and returns when the reads have finished. It stays
	within the memory budget and the limits of the caller's cgroup. Without read
	access to the device, it prefetches metadata by looking up the paths. Without
	root, it may update the access time of another user's uncached files. The exit
	status is 1 after a read error, or if file descriptors or memory run out. 16
	descriptors are enough.

	*systemctl --user enable bootwarm-replay@*_NAME_ replays and refreshes a named
	list at each login.

*run* [*--name* _NAME_] *--* _COMMAND_
	Execs the command, and prefetches its named list, by default the one with the
	command's name. On a rotating disk, a command whose list is not cached waits
	until it is, for up to 30 seconds. With no list, flash gets what *predict*
	finds. A rotating disk gets the files in which the command keeps seeking, unless
	the kernel's read-ahead is large. If *--name* has no list yet, a message says so.

	While the command starts, bootwarm looks in /proc at what it and its children
	have mapped and opened. That makes the list, or refreshes and corrects it.
	Documents are left out. Needs no privilege. The looks print nothing, and
	their failure does not affect the command.

*predict* _PROGRAM_... [*--root* _DIR_ | *--image* _FILE_] [*-o* _FILE_]
	Prints a profile of the pages that dynamic linking of the programs touches.
	It reads the ELF headers of the programs and their libraries, and runs nothing.
	A _PROGRAM_ is a path inside the root or a name in PATH, and may be a script or
	a shared object. A missing or damaged library is skipped with a warning. A
	missing or damaged _PROGRAM_ is skipped too, and makes the exit status 1.

	A loader under a prefix, as in Nix, gets that prefix's libraries. A message
	says when a script or a launcher hides the real program.

*simulate* [_LIST_|_PROFILE_|_PROGRAM_] [*--root* _DIR_ | *--image* _FILE_] [*--json*] [_model option_...]
	Prints the disk time and seeks of reading the list on a model of a disk, in
	three scenarios: a cold start in order of first use, a replay, and with all
	blocks contiguous. The models have not been checked against real disks.

	A _PROFILE_, which may be *-*, is first mapped as by *build*. A _PROGRAM_ is
	first predicted. A file's contents decide which it is, and a name that is no
	file is looked up in PATH. With *--root* or *--image*, a _PROGRAM_ is one of
	that system.

	With an erofs or squashfs _FILE_, data has the places and the packed sizes that
	it has there. Otherwise, and always in *report*, sizes are unpacked ones.

	If the list has modules for several kernels, only one kernel's are simulated.
	That is the running kernel if the list is this system's and includes it, and
	otherwise the newest. A list chosen with *--name* is simulated whole.

*report* [_LIST_|_PROFILE_|_PROGRAM_] [*--root* _DIR_ | *--image* _FILE_] [*-o* _FILE_] [*--json*] [_model option_...]
	Writes one HTML page that shows what is read, used and wasted, where the
	simulated time goes, and what to change. The page works offline. It is made no more readable than
	the list, except with *-o -*, where the shell sets the mode. *--json* prints
	the same figures. ELF sections and functions are read from the files in the root or image.

# OPTIONS

Options may come before or after the verb. Everything after a _COMMAND_ is passed
to that command.

*-o*, *--output* _FILE_
	Replaces _FILE_ atomically, and keeps its owner, group, mode, ACL and security
	label. If the output is private, group and other permissions are removed. If
	_FILE_ is a symlink, its target is written. Devices and FIFOs are refused, and
	so is another user's file or symlink in a shared folder such as /tmp.

	_FILE_ must not be one of the inputs, even under another name: a profile, the
	list, the image, the settings, or a file that is listed or read. As an
	exception, *build* may replace a block list that its profile names. It leaves
	that path out of the new list.

	*-* is standard output. *-*, /dev/stdout and /dev/fd/_N_ are written in place,
	and *build* keeps its summary out of that stream. With *-*, the shell sets the
	mode.

*--name* _NAME_
	Uses your named list _NAME_ instead of a _LIST_. A name has up to 200 bytes
	and no slash. For the user unit, use only letters, digits and _.-\__.

*--user* _USER_
	Runs the _COMMAND_ as this user, who also owns the list. The default is the
	non-root user in SUDO_USER, SUDO_UID, DOAS_USER or PKEXEC_UID, which must
	agree. It falls back to the login user, and then to root. HOME, USER, LOGNAME,
	SHELL and XDG_RUNTIME_DIR are set for that user. *sudo -E* keeps a desktop's
	other variables, except PATH. Only root can name another user. XDG_STATE_HOME
	is used for the list only if it is that user's folder.

*--root* _DIR_
	Works on the system in _DIR_ instead of /. Symlinks resolve inside _DIR_.
	*--output*, and operands other than a _PROGRAM_, are ordinary paths, not relative to _DIR_. An output
	is refused if its path goes through a symlink in _DIR_ that is absolute or
	leads out of _DIR_. The initramfs generator runs in a chroot, so a rebuild
	needs /proc and /dev mounted in _DIR_.

	An OSTree sysroot, here or in *--image*, stands for the deployment that it boots
	by default. A deployment is mapped with its stateroot's /var.

*--image* _FILE_
	Maps the ext2, ext3, ext4, erofs or squashfs file system in _FILE_, without
	mounting it and without privilege. erofs and squashfs give the same list as
	their source tree. squashfs needs libsquashfs, which does not read LZO. Reading
	a file in erofs, such as the list, needs liblz4 or libzstd if it is packed with
	those, and fails for LZMA. For erofs with compressed directories or metadata,
	and for xfs, btrfs, f2fs, LUKS and LVM, give the source tree with *--root*.

	_FILE_ must be a raw image. An Android sparse, qcow2 or compressed one, or an
	archive, is refused with the command that converts it.

	_FILE_ may be a whole disk with an MBR or a GPT. bootwarm then uses the
	partition that the GPT marks as the root, or else the only one with /usr or
	/etc. A partition that the GPT marks as /usr is mapped too, and then there need
	be no root. If several qualify, as with A/B slots, bootwarm prints them; choose
	with *--partition*.

*--partition* _PART_[*,*_USR_]
	Chooses the root of a whole disk, and its /usr. Name each by its number, its GPT
	name, its file system's label or its PARTUUID. A lone _PART_ that has the GPT
	type of a /usr chooses that. If _PART_ has its own /usr/bin, or the comma has no
	_USR_ after it, no /usr partition is used. Addresses count from their
	partition's start.

*--usr*
	Says that the image holds /usr and no root, or maps only the /usr of a whole
	disk. Paths through /bin, /sbin, /lib and /lib64 lead into it, and all others
	outside /usr are skipped. *export --sort* and *--order* then name the files from
	/usr on, for packing it by itself, and need no *--image*.

*--embed*
	Also stores the list in the image, as /usr/lib/bootwarm/boot.list, and so in
	the /usr partition if there is one. It uses only free blocks, so no listed block
	moves. If there are too few, it says how many to add. The list inherits its
	folder's SELinux label. Do this before the image is hashed or signed.

	The image must be a regular file with an unmounted ext2, ext3 or ext4. It must
	have no quotas, no dm-verity hash tree, and nothing but padding after the file
	system. For erofs, squashfs and OSTree, build the list into the source tree
	instead.

	The image is changed completely or not at all, by one run at a time. During
	the change the old blocks are kept in _FILE_.bootwarm-undo, so the image's
	folder must be writable. After SIGKILL or a power cut, the kernel and e2fsck
	may refuse the file system because of the unknown feature FEATURE_I31. Run any
	verb on the image to restore it.

*--gather*
	First moves the listed data and folders together in the image, in order of
	first use, and each within its own partition. It uses the free blocks that there
	are, and says if more would help.
	No file's contents, inode number, times or attributes change. The rules of
	*--embed* apply, and bigalloc is refused too. If the image holds a list
	already, give *--embed* as well.

*--dry-run*
	Makes *gather* only print. It changes nothing.

*--sorted*
	Declares that the image will be packed with the file from *export --sort*. A
	replay on squashfs then reads the files in order of use.

*--unbound*
	Makes *build* treat _DIR_ as a source tree even if it is a mount point, such
	as a container's volume.

*--min-fit* _PERCENT_
	Makes *build* exit with 3 if it finds less than this share of the profile's
	bytes. It then writes no list and changes no image, but still prints its JSON.

	A renamed file counts as found, but only one for each successor. A file that
	is now empty does not. A file of unknown size counts as an average one, and so
	does a pattern. The modules of a second kernel that is gone, lookups,
	excluded paths, missing files that are marked *written*, and paths outside an
	image that holds only /usr do not count.

	Without this option, the lines that come from a recording must reach 50, and
	typed ones need not fit. *--min-fit 0* turns that off.

*--max-growth* _SIZE_
	Makes *diff* exit with 3 if _NEW_ reads more than _SIZE_ bytes of file data
	beyond what _OLD_ reads. K, M and G are powers of 1024. If an added, removed or
	renamed file of unknown size could turn the verdict, *diff* fails with 1.

*--json*
	Prints one JSON object.

*--check*
	Makes *status* print only its first sentence, or its JSON, and exit with 3 if
	something needs attention:

	- bootwarm is not enabled, is turned off, did not run or is backing off
	- the kernel lacks an option for replaying, or one for recording while a
	  recording is due
	- a setting is bad, or the list is unusable
	- a recording, replay, measurement or refresh failed
	- three boots in a row missed most of what they read, and were not 10% faster
	  than the recorded boot
	- most listed files of a read-only system are stale
	- the *list* setting chose the list, and most of it went unused

	Other stale entries, a boot that is being recorded, a rescue boot and a soft
	reboot give 0.

*--no-rebuild*
	Leaves the initramfs alone. The change takes effect when it is next rebuilt.

*--boot*
	bootwarm-record.service passes this to *record*, which then also measures a
	prefetched boot. It fails if the boot is not being traced, but not if the
	system shuts down before the boot has finished.

	bootwarm-refresh.service passes this to *refresh*, which then waits for the
	boot to end, refreshes the list and learns from the boot. This _refresh after_
	_boot_ runs once per kernel start, so not after a soft reboot.

*--hook*
	For updaters, at the end of a transaction. Runs at the lowest priority, prints
	only to standard error, returns within two minutes and always exits with 0.
	Refreshes the boot's list if bootwarm is enabled and has a writable state
	folder. On the running system it also refreshes every user's named lists,
	each as its owner.

	On a booted OSTree system it refreshes only the list of the deployment that
	boots next, and does nothing if that is the running one. bootwarm-ostree.service
	runs it at shutdown.

*--exact*
	Makes the next recording list only the pages that are really used, whatever
	the *exact* setting says. Fails if the mounted tracefs shows that this kernel
	cannot trace page use. As root, a _COMMAND_ is recorded this way where
	possible. With a _COMMAND_, the option needs root.

*--wait*
	Returns when the list has been saved.

*--shutdown*
	Acts like *--wait* if this boot is being recorded, and otherwise does nothing.
	bootwarm-finished.service uses this when it stops.

*--settle*
	Declares that the boot has finished. The recording then ends once less than
	1 MiB of new pages is needed within the *settle* time.
	bootwarm-finished.service uses this.

*-h*, *--help*
	Prints help, for the verb if one is given.

*-V*, *--version*
	Prints the version.

## Model options

For *simulate*, *report* and *diff*. *--disk* chooses a model, and each other
option changes one of its parameters. Where three defaults are given, they are for
*hdd*, *emmc* and *ssd*.

*--disk* *hdd*|*emmc*|*ssd*|*flash*
	A 5400 rpm disk, which is the default, cheap flash, or a SATA SSD. *flash*
	is *ssd*.

*--transfer* _RATE_
	Millions of bytes a second. Defaults: 100, 100 and 500.

*--per-command* _MS_
	The least time that a command takes. Defaults: 0.1, 0.5 and 0.1.

*--parallel* _N_
	How many commands flash serves at a time, up to 16. Defaults: 1, 1 and 16.

*--rpm* _N_
	Revolutions per minute, or 0 for flash. The next three options need a rotating
	disk.

*--seek* _MS_
	The shortest seek. Default: 1.5.

*--stroke* _MS_
	The extra time of a seek across 500 GB. For a shorter seek, it scales with the
	square root of the distance. Default: 20.5.

*--look-ahead* _KIB_
	How far past one read the next may begin with no seek. Default: 512.

*--read-ahead* _KIB_
	The kernel's read-ahead size. It sets how wide a gap the replay reads across,
	and how much a cold start reads where the list has no recorded reads. For this
	system's lists the default is the root disk's value, if the model is the same
	kind of disk. Otherwise it is 128.

*--probes* _N_
	How many times a boot probes the raw disk for file systems. It is ignored with
	a warning unless the list includes init or udev, as a program or a symlink.
	Default: 5.

# EXIT STATUS

0 for success, 1 for a failure, 2 for a usage error. 3 if *verify* finds a stale
entry, *status --check* finds something wrong, *build* finds too little of its
profile, or *diff* finds more growth than *--max-growth* allows.

With a _COMMAND_, the status is the command's: 127 if it is not found, and 126 if
it cannot be executed. *record* gives 1 if the command succeeded but no list was
saved.

# KERNEL COMMAND LINE

These options override /etc/bootwarm.conf. *bootwarm.conf*(5) has every setting and its
default.

*rd.bootwarm=0*
	Neither prefetch nor record. The kernel log and *status* name the option.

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
	The longest time that a replay may delay the switch to the real root.

*rd.bootwarm.budget=*_SIZE_
	The most data to prefetch.

# JSON

Sizes are in bytes. Times are in milliseconds, or microseconds where the key
ends in _\_us_. An unknown value is null. A file name that is valid UTF-8 is
printed as it is. Any other is escaped as in a profile, and its object gets
*"path_escaped": true*.

The _totals_ are *files* (regular files), *data_bytes*, *metadata_bytes* and
*batches*. *build* prints them with the list's *path*, *skipped_paths*,
*excluded_paths*, *partition* and *usr_partition* (null unless a whole disk has
them).
With *--gather* it adds *gathering*, which has *files*, *folders*, *moved_bytes*,
*runs* (of blocks), *left_bytes* (not moved for lack of room) and *missing_bytes*
(by how much a larger file system would do better).
*replay* prints the totals of what it read, with *path*, *skipped_files*,
*changed_files* (stale files) and *reason* (why it read less than the list).

## build

*written*
	False if the fit was too low. The totals are then of the list that was refused.

*fit*, *recorded_fit*
	The share of the profile that was found, from 0 to 1, as *--min-fit* counts it.
	The second is for the recorded lines alone, and null if there are none.

*skipped*
	Each has *path*, *reason* and *bytes* (what the profile asks for, or null).

*followed*
	Each has *path* and *successor*. Of several kernels, the newest is named.

## diff

*growth_bytes*, *metadata_growth_bytes*
	How much more file data and metadata _NEW_ reads. They can be negative.
	The second is null unless both are lists.

*old*, *new*
	Each has *path*, *kind* (profile or list), *files*, *unknown_sizes* (whole
	files that are left out of the sums), *assumed_sizes* (whole files that are
	given the other side's size), *data_bytes*, *metadata_bytes* and
	*disk_ms*, the time of a replay on the simulated disk *model*.
	*has_addresses* is false if places on the disk were made up.

*added*, *removed*, *changed*
	Largest change first. Each has *path*, *old_path* (if it was renamed, or else
	null), *old_bytes*, *new_bytes*, *growth_bytes*, and *growth_ms* (of the
	simulated replay).

*folders*
	The sums of those for the files directly in each folder: *path*, *files*,
	*growth_bytes* and *growth_ms*.

## lists

*lists*
	Sorted by name. Each has *name*, *path*, the totals (null if the list cannot
	be read), *changed* (seconds since 1970), *state*, *stale_entries* and
	*problem* (why it is damaged, unusable or unchecked, or null).

## show

*version*, *totals*
	The format's version, and an object of the totals.

*filesystems*
	Each has *mount_point*, *type*, *uuid* and *unbound* (it has paths
	only, as from a source tree).

*files*
	Every inode that the profile names, or that is on the way to one. Each has *path*,
	*type* (regular, directory, symlink or special), *filesystem* (an index),
	*inode*, *size*, *first_use_ms*, *written* (the boot changes it) and
	*changed* (its ranges are a guess).

*extents*
	In reading order. Each has *kind* (data or metadata), *physical* (from the
	start of its file system), *length*, *batch*, *filesystem* and
	*first_use_ms*. Data has *path* and *offset*. Metadata has *serves*, a
	path that needs it.

## verify and refresh

The list's *path* and totals, *stale_bytes*, *unchecked_entries*, and from
*refresh* also *rewritten*. Each item of *stale* has *path*, *listed_bytes*,
*successor* (the path that takes its place) and one *cause*:

```
gone          not there
kind          now another kind of file
elsewhere     it, or a link on the way, now leads elsewhere
superseded    its link leads to another version
replaced      another inode
inode-reused  another file under the same inode number
cut-short     shorter than it was
rewritten     changed in place
moved         the same file at other addresses
metadata      needs metadata that is not listed
unmapped      in the profile, and not yet in the list
new-kernel    a modules folder that has no entries
excluded      an exclude setting covers it
unbound       the list has no addresses yet
filesystem    the list was made for another file system
```

## gather

*files* and *bytes* (what would move), *disk* (the model), *disk_ms* and
*gathered_disk_ms* (a prefetched boot's disk time, now and afterwards), *gain*
(the share of it that is saved), *refusal* (null) and *requested*.

## status

*summary*, *healthy*
	The first sentence, and false where *--check* would exit with 3.

*soft_reboot*
	True after a soft reboot. Then *boot*, *recording* and *measured* are null.

*enabled*
	True or false.

*list*
	Null if there is none. Otherwise *path*, *usable*, *reason* (why not), the
	totals and *looked_up_files*: those of *files* that have no data to read.

*boot*
	Null if bootwarm did not run in this boot. Otherwise *action* (replay,
	record or none), *reason*, *list*, *mode*, *disk* and *started_by* (initramfs
	or init). *grain_bytes* is the granularity at which use of mapped files is tracked.

	A replay also has *state* (running, finished, stopped or killed), the totals of
	what was read, *listed_files* and *listed_bytes* (what the list asked for),
	*skipped_files*, *changed_files*, *replay_ms*, *held_ms* (how long the root
	switch waited) and *unwatched* (why the boot is not measured). A finished
	replay has a *reason* if it read less than the list.

*recording*
	Null if this boot has no recording. Otherwise *state* (running, unsaved, waiting, saved,
	interrupted, failed or unknown), *reason*, *end* (settled, done, deadline or
	shutdown), *files*, *data_bytes*, *metadata_bytes*, *events*, *lost_events*
	and *unnamed_files*. A recording is unsaved while it is being mapped, or if
	the recorder never finished.

*measured*
	Null until this boot has been measured. Then *kind* (recorded, prefetched,
	limited or paused), *time* (seconds since 1970), *limit_bytes*, *boot_ms*,
	*working_ms*, *replay_ms*, *held_ms*, *prefetched_bytes*, *missed_bytes* and
	*bulk_bytes*; of prefetched
	file data *used_bytes*, *wasted_bytes*, *evicted_bytes* and
	*evicted_unused_bytes*; *pages_added*, *pages_evicted* and
	*pages_evicted_unused*; *direct_reclaims*, with *direct_reclaim_us* and
	*direct_reclaim_max_us*; *lost_events*; and *most_missed*, an
	array of *path* and *bytes*.

*history*
	Up to 16 boots, oldest first and the recorded one among them. Each is like
	*measured*, without *most_missed*.

*backoff*
	Null, or *cause* (evicted or slower), *limit_bytes* (0 for a pause),
	*boots_left* and *reason*.

*refresh*
	Null if no update hook and no refresh after boot has run in this boot.
	Otherwise *after* (update or boot), *state* (unchanged, rewritten or failed),
	*stale_entries*, *stale_bytes*, *added_bytes* and *dropped_bytes*.

*gathering*
	*requested* is true if the next boot is to gather. *estimate* is as *gather*
	prints it, with the cause in *refusal* if there is one; it is null except for
	root on the running system. *last* is null, or has the last gathering's *state*
	(finished, stopped, refused, failed or interrupted), *moved_bytes* and *reason*.

*kernel_lacks*
	Null with *--root*. Otherwise an array of *option* and *needed_for* (replaying,
	recording, exact recording or measuring).

*bad_setting*
	The first setting that was ignored and why, or null.

*next_boot*
	*action* (replay, record or none) and *reason*.

## simulate

*simulated*
	Always true.

*source*
	What was given: list, profile or program.

*model*
	*name*, *bytes_per_second*, *per_command_ms*, *parallel*, *rpm*, *seek_ms*,
	*stroke_ms*, *look_ahead_bytes*, *read_ahead_bytes* and *probes* (null unless
	the list is a boot's).

*cold*, *replayed*, *contiguous*
	Each has *disk_ms*, *seeks*, *reads*, *bytes* and *gain* (the share of the
	cold disk time that it saves). Its *boot* object says how much of the first
	four is spent on probing, mounting and reading the list.

*kernel_release*
	The kernel whose modules are simulated, if one had to be chosen, or null.

*has_times*, *has_addresses*, *has_metadata*, *has_reads*
	False if the list lacks this and *simulate* had to assume it. *modelled_bytes*
	is the cold start's data with no recorded read. *notes* explains the
	assumptions in sentences.

*has_packed_sizes*
	True if places and sizes were taken from an erofs or squashfs image.

## report

A _cost_ is *disk_us*, *data_bytes*, *metadata_bytes*, *used_bytes* and
*wasted_bytes*. _Pages_ are pairs of a first page and a count, in units of
*page_bytes*. A *path* with special characters also has an escaped *label*.

*list*, *simulation*
	An object with the list's *path*, and what *simulate* prints.

*source_note*, *may_be_packed*
	How the list was made of a profile or a program, or null. Whether some files
	may be compressed; sizes here are unpacked ones.

*advice*
	Largest gain first. Each has *kind* (_pack_relocations_, _order_functions_,
	_record_functions_, _unused_library_ or _gather_), *file* (an index, or null),
	*title*, *detail*, *command*, *cold_gain_us*, *prefetched_gain_us*, the larger
	as *gain_us* with its *scenario*, *is_upper_bound*, the listed *saved_bytes*,
	and *figures*, which depend on the kind.

*totals*
	*files*, *files_with_use*, *files_with_reads* and *gain_us*. Its *cold* and
	*prefetched* each have a cost, *unknown_bytes* (data with no record of use),
	*unlisted_bytes* (data that is read and not listed), *reads*, *seeks*, *bytes*
	(as *simulate* prints it), and *boot_us* and *boot_bytes* for non-file reads.
	Those reads count in *disk_us*, *reads*, *seeks* and *bytes*.

*boot_reads*
	Under *cold* and *prefetched*, the non-file reads, each with *end_us*,
	*physical* and *length*.

*read_sizes*
	The *layer* at which reads were counted, and *classes*. Each has *min_bytes*,
	*max_bytes*, and under *cold* and *prefetched* a count for *data* and for
	*metadata*. Beside those, *requests* counts what the disk gets, as *data*,
	*metadata* and *boot*; these add up to *reads*. A class's *calls* has a recorded
	command's *opens*, *reads*, *writes* and *seeks*, or is null.

*files*
	Each has *path*, *type*, *size*, *first_use_ms*, *reads_recorded* and
	*used_pages*, and under *cold* and *prefetched* a cost and its *pages*. Each
	of its *sections* has *name*, *offset*, *size*, *cold_bytes*,
	*prefetched_bytes* and *used_bytes*. If they are null, *no_sections* says why.

	Its *functions* are the costliest, up to 500. Each has *name*, *label* (if that
	is C++, demangled), *offset*, *size*, *cold_us*, *prefetched_us* and *ran* (null
	unless functions were recorded). If they are null, *no_functions* says why.
	*symbols* is _own_, _debug file_, or _exported_, which lacks most functions.
	*function_count* says how many have time. *other_functions* has the *count* and
	times of those not named, and *outside_functions* the time in none.

	If functions were recorded, its *code* has the *read_bytes* of code in a cold
	start, the *run_bytes* of that in functions which ran, *functions_run* and
	*functions*.

*cold_reads*, *prefetched_reads*
	In the disk's order. Each has *end_us*, *physical*, *length*, *kind* and
	*file* (an index into *files*).

# FILES

/etc/bootwarm.conf
	Settings.

/var/lib/bootwarm/boot.list
	The own list. Its folder is the _state folder_, which is /.bootwarm instead if
	/var is a separate file system. Where A/B slots share the state folder, each
	has a subfolder; see *state* in *bootwarm.conf*(5).

	The state folder also holds the files _history_ (recent boots), _evidence_
	(what they missed and left unused) and, during a backoff, _limit_. While it
	has a file named _record-next-boot_, boots are recorded. _gather-next-boot_ asks
	for a gathering, and _gathering_ holds the result of the last.

/var/lib/bootwarm/boot-_CHECKSUM_._SERIAL_.list
	The own list of an OSTree deployment, always in the stateroot's /var. A
	deployment with no own list and no vendor list uses the newest of these.

/usr/lib/bootwarm/boot.list
	The vendor list. The same path in the initramfs is tried last. To put a list
	there, use dracut's *install_items*, or *copy_file* in an initramfs-tools
	hook. A boot-_NAME_.list beside it is for one slot or image; see
	*list* in *bootwarm.conf*(5).

$XDG_STATE_HOME/bootwarm/_NAME_.list, ~/.local/state/bootwarm/_NAME_.list
	A named list, looked for in this order. Only its owner can read it. A new one
	goes to the first, unless the variable is unset, empty or relative.
	_NAME_.evidence beside it holds what recent starts missed and left unused.

~/.local/state/bootwarm/xdg-state-home
	A symlink to the first of those folders. It stands in for the variable under
	sudo, in the update hooks and in the user unit.

/usr/lib/bootwarm/bootwarm
	The full program. /usr/bin/bootwarm finds it by a relative path, and executes
	it for everything but what *run* does while its command starts.

/usr/lib/bootwarm/bootwarm-replay
	The replayer. *bootwarm-replay* [*--early*] _ROOT_ prefetches or traces the boot of the root
	mounted at _ROOT_, once in a boot. *--status* prints what it did as KEY=VALUE
	lines, and exits with 3 if it did nothing, stopped early or was killed. If it ran before
	/run was mounted, its files are in /dev/.bootwarm, and *--attach* binds that
	folder on /run/bootwarm.

/usr/share/bootwarm/bootwarm-start, /usr/share/bootwarm/bootwarm-finish
	The init scripts. What they start prints to /run/bootwarm/log.

/etc/bootwarm.enabled
	Written by *enable* where init starts the replayer.

/usr/lib/bootwarm/59-bootwarm.rules
	A udev rule for the initramfs. It runs *bootwarm-replay --probes* _DISK_ for
	each rotating disk, which prefetches the blocks that libblkid probes.

/run/bootwarm
	Status files and measurements of this boot, for *status* and the refresh
	after boot.

/etc/apt/apt.conf.d/90bootwarm
	An update hook. The others are /etc/dpkg/dpkg.cfg.d/bootwarm, zz-bootwarm in
	/etc/kernel/postinst.d and postrm.d, and
	/usr/lib/kernel/install.d/95-bootwarm.install.

/usr/share/initramfs-tools/hooks/bootwarm
	Adds the replayer to the initramfs. scripts/init-bottom/bootwarm in the same
	tree runs it once the root and /usr are mounted. dracut's module is
	/usr/lib/dracut/modules.d/50bootwarm. Both do nothing until *enable* is run.

/etc/dracut.conf.d/50-bootwarm.conf, /etc/initramfs-tools/conf.d/bootwarm
	*enable* writes the one for the generator in use. It also links bootwarm-record.service into
	sysinit.target.wants and bootwarm-finished.service and
	bootwarm-refresh.service into multi-user.target.wants, under /etc/systemd/system.

# EXAMPLES

Build a list for an image from a plain list of files, and look at it:

```
bootwarm build files.txt --image root.ext4 -o boot.list
bootwarm show boot.list
```

Log a warning from a monitoring job if something needs attention:

```
summary=$(bootwarm status --check) || logger -p warning "$summary"
```

Map one system's recording for an image:

```
bootwarm export | bootwarm build - --image root.ext4 -o boot.list
```

Record a program, start it with prefetch, and see where its time goes:

```
bootwarm record -- gdb -batch -ex quit
bootwarm run -- gdb -batch -ex quit
bootwarm report --name gdb -o gdb.html
```

# SEE ALSO

*bootwarm.conf*(5), *bootwarm-profile*(5), *bootwarm-list*(5), *dracut*(8),
*initramfs-tools*(7)
