bootwarm(8)

# NAME

bootwarm - record what a boot or a program reads, and prefetch it in disk order

# SYNOPSIS

*bootwarm* _verb_ [_option_...] [_operand_...]

*bootwarm* *record*|*run* [_option_...] *--* _COMMAND_ [_argument_...]

# DESCRIPTION

Once bootwarm is enabled, a boot with no usable block list is recorded. On later
boots a small program in the initramfs reads the listed blocks in disk order as
soon as the root is mounted. A stale list can waste reads, but cannot return
wrong data. Update hooks and a pass after each boot keep the list fitting, and
add and drop entries as the boot's needs change.

A _profile_ is text that says what was read, by path; see *bootwarm-profile*(5).
A _block list_ says where those bytes lie on one machine or image; see
*bootwarm-list*(5). Where _LIST_ is left out, it is the first that exists of the
*list* setting, the machine's own list and the vendor's. *--name* chooses one of
your _named lists_ instead, each of which holds what one program reads.

Data goes to standard output and messages to standard error. Progress is shown
only on a terminal. File names are escaped as in a profile.

# VERBS

*enable* [*--root* _DIR_] [*--no-rebuild*]
	Adds the replayer and three systemd units to the boot, and rebuilds each
	image that an installed kernel boots from. It first checks that dracut or
	initramfs-tools makes the initramfs and that bootwarm is installed; on the
	running system, also that the kernel can record and that the root is on a
	local disk, or is an overlay whose upper layer is. If a check fails,
	nothing is changed. Running it again only rebuilds.

	The images are /boot/initrd.img-VERSION, /boot/initramfs-VERSION.img and
	/boot/initrd-VERSION; the initrds and unified kernel images (UKIs) that
	*kernel-install*(8) has made under this system's entry token; and the UKIs
	that dracut has named. A kernel in /boot with no image gets an initramfs.
	The hooks in /etc/initramfs/post-update.d are run last. For a UKI that was
	built or signed by hand, use *--no-rebuild* and make it again yourself.

	Each image is made in /var/tmp. None is replaced unless all hold the
	replayer, and no UKI would lose its signature, PCR policy or device tree,
	or have other kernel options. After a failure the old images and
	configuration are put back.

	initramfs-tools is taken to be in use if mkinitramfs and its own
	update-initramfs are installed. After a change of generator, *status* says
	that bootwarm is enabled in part, until *enable* is run again.

	On a root without systemd, have its init start *bootwarm record --boot*
	early and in the background. Last, have it run *bootwarm done --settle*, and
	start *bootwarm refresh --boot* in the background.

*disable* [*--root* _DIR_] [*--no-rebuild*]
	Undoes all that *enable* did. If dracut or initramfs-tools still makes the
	images, rebuilds them in the same way and checks that the replayer is gone.
	The list is kept.

*status* [*--root* _DIR_] [*--json*] [*--check*]
	Opens with one sentence: what this boot gained, or what is wrong and what to
	do. Then tells whether bootwarm is enabled, what the list holds, what this
	boot prefetched, used, missed and wasted, how recent boots went, and what the
	next will do if the kernel options stay the same. After a soft reboot it gives
	no figures for this boot. Needs no privilege, but only root can look into a
	recorded list, see the names of missed files, or tell that a list was made for
	another file system. A _DIR_ must be a mount point for that.

*reset* [*--root* _DIR_ | *--name* _NAME_]
	Removes the machine's own list, and what was learnt and measured with it. The
	next boot is recorded, even if another list could be used. With *--name*,
	removes that list and nothing else.

*record* [*--exact*] [*--boot*]
	If this boot is being recorded, collects the trace until the recording ends,
	and saves the machine's own list, as soon as its folder is writable. An empty
	recording replaces nothing. Otherwise asks for the next boot to be recorded.

*record* [*--name* _NAME_] [*--user* _USER_] [*--exact*] *--* _COMMAND_
	Runs the command, and saves what it and its children use as a named list, by
	default under the command's own name. The cache may be warm, and is not
	dropped. Tracing needs root, but the command runs as the caller (see
	*--user*), whose list it becomes. Signals are passed on, and bootwarm ends as the
	command does. One command is recorded at a time.

	The recording ends with the command. Children that outlive it get the *settle*
	time more. At the *deadline* the list is saved, and the command goes on.

*done* [*--settle*] [*--wait*] [*--shutdown*]
	Ends the recording or measuring of this boot now, for a kiosk program or a
	desktop that knows when the boot is over. Needs no privilege, and succeeds
	if nothing is being traced.

*build* _PROFILE_... *-o* _LIST_ [*--root* _DIR_ [*--unbound*] | *--image* _FILE_ [*--embed*]] [*--sorted*] [*--json*]
	Merges the profiles and maps them to blocks. A _PROFILE_ of *-* is standard
	input. A path that cannot be mapped is skipped with a warning; if all are,
	no list is written. A _DIR_ that is a mount point is mapped live, and only
	its owner can read the list. Any other _DIR_ is a source tree, and gives a
	list with paths but no addresses.

	A list for an image or a source tree holds no skipped name. A skipped path that
	is there under another version number, or in another kernel's modules, is
	listed under its new name. A folder does not stand for the files in it.
	Except with *--image*, what the root's *exclude* settings cover is left out.

*show* [_LIST_] [*--root* _DIR_] [*--json*]
	Prints a summary, then the extents in reading order. Addresses, lengths and
	offsets are in bytes. For metadata, PATH is a file that it serves.

*export* [_LIST_] [*--root* _DIR_] [*-o* _FILE_] [*--sort*]
	Prints the profile that the list was built from. _FILE_ is private unless
	anyone can read the list. With *--sort* it gives a file for *mksquashfs -sort*
	instead, which packs the root's listed files first, in order of use. Names in
	that file are not escaped, so it is not printed to a terminal.

*verify* [_LIST_] [*--root* _DIR_ | *--image* _FILE_] [*--json*]
	Prints each stale entry and its cause, and exits with 3 if there is any.
	Paths that cannot be read are counted in a warning. With *--image*, _LIST_
	must be given.

*refresh* [_LIST_] [*--root* _DIR_ | *--image* _FILE_] [*--json* | *--hook* | *--boot*]
	Maps the stale entries again, follows renamed libraries and new kernels,
	drops what is gone and keeps the rest. With nothing stale, the list is not
	rewritten. A vendor's list is mended into the machine's own. It refuses a
	system that lacks most of the list's files, and keeps the list. The list's
	owner, group, mode, ACL and label are kept. One that others can read loses
	every name that the system lacks, even on a file system that is not mounted.

*replay* [_LIST_] [*--root* _DIR_] [*--json*]
	Prefetches the list now, within the memory budget, and returns when the
	reads have finished. Without read access to the device, metadata is warmed
	by looking the paths up. The budget also keeps within the limits of the
	caller's cgroup. Without root, another user's file that is not cached may get
	a new access time. The exit status is 1 after a read error, or if descriptors
	or memory run out; 16 descriptors are enough.

	*systemctl --user enable bootwarm-replay@*_NAME_ replays and refreshes a named
	list at each login.

*run* [*--name* _NAME_] *--* _COMMAND_
	Becomes the command at once, and prefetches beside it: from the named list,
	by default the one with the command's name, or else as *predict* says. On a
	rotating disk, most predicted files are read whole. Needs
	no privilege. The prefetch prints nothing, and its failure does not affect
	the command. A list that proves stale is refreshed afterwards.

*predict* _PROGRAM_... [*--root* _DIR_ | *--image* _FILE_] [*-o* _FILE_]
	Prints a profile of what linking the programs touches, from their ELF
	headers and those of their libraries. Nothing is run. A _PROGRAM_ is a path
	inside the root or a name in PATH, and may be a script or a shared object. A
	missing or damaged library is skipped with a warning. If a _PROGRAM_ is, the
	rest are still printed, and the exit status is 1.

*simulate* [_LIST_] [*--root* _DIR_] [*--json*] [_model option_...]
	Plays the list on a model of a disk, and prints the disk time and seeks of
	reading it in order of need, as a replay does, and as if its blocks lay
	together. The models have not been checked against real disks.

	Of several kernels' modules it plays one's: the running kernel's if it is
	listed and the list is this machine's, and else the newest's. A list chosen
	with *--name* is played whole.

*report* [_LIST_] [*--root* _DIR_ | *--image* _FILE_] [*-o* _FILE_] [*--json*] [_model option_...]
	Writes one HTML page that shows what is read, used and wasted, and where the
	simulated time goes. It works offline, and is made no more readable than the
	list; with *-o -*, the shell sets its mode. *--json* prints the same figures. ELF sections come from the files in
	the root or image.

# OPTIONS

Options may stand before or after the verb. Whatever follows a _COMMAND_ is its own.

*-o*, *--output* _FILE_
	Replaces _FILE_ atomically, and keeps its owner, group, mode, ACL and security
	label. A private output loses the rights of the group and of others. A
	symbolic link stays, and the file that it leads to is written. Another user's
	file or link in a folder such as /tmp is refused, as are devices and FIFOs.

	_FILE_ may not be an input under any name: a profile, the list, the image, the
	settings, or a file that is listed or read. Only *build* may replace a block
	list that its profile names, and leaves that path out.

	*-* is standard output. It, /dev/stdout and /dev/fd/_N_ are written in place,
	and *build* then prints its summary elsewhere. With *-*, the mode is left to
	the shell.

*--name* _NAME_
	Your list of that name, in the place of a _LIST_. A name has up to 200 bytes
	and no slash. For the user unit, keep to letters, digits and _.-\__.

*--user* _USER_
	Runs the _COMMAND_ as this user, who gets the list. Default: the one other
	than root in SUDO_USER, SUDO_UID, DOAS_USER or PKEXEC_UID, which must agree; or
	else the one who logged in; or else root. HOME, USER, LOGNAME, SHELL and XDG_RUNTIME_DIR
	become that user's; *sudo -E* keeps the rest of a desktop's variables, though
	not PATH.

*--root* _DIR_
	Works on the system in _DIR_ instead of /. Symlinks resolve inside it.
	Operands and *--output* are ordinary paths, but an output is refused if a link
	in _DIR_ on the way to it is absolute or climbs out of _DIR_. To rebuild an
	initramfs, its generator is run in a chroot, which needs /proc and /dev
	mounted there.

*--image* _FILE_
	Maps the ext2, ext3, ext4, erofs or squashfs file system in _FILE_, with no
	mount and no privilege. The last two give the same list as their source tree.
	squashfs needs libsquashfs, which does not read LZO. For erofs with compressed
	directories or metadata, and for xfs, btrfs, f2fs, LUKS
	and LVM, give the source tree with *--root* instead.

	_FILE_ may be a whole disk with an MBR or a GPT. Its root is then the
	partition that the GPT marks as one, or else the only one with /usr or /etc.
	If several remain, as with A/B slots, they are listed.

*--partition* _PART_
	Chooses the root of a whole disk, by its number, its GPT name, its file
	system's label or its PARTUUID. Addresses count from the partition's start.

*--embed*
	Also stores the list in the image, as /usr/lib/bootwarm/boot.list. Only free
	blocks are taken, so nothing that it lists moves. Do this before the image is
	hashed or signed. It needs an unmounted ext2, ext3 or ext4 in a regular file,
	without quotas, a dm-verity hash tree, or anything but padding behind it. For
	erofs and squashfs, build the list into the source tree. The list takes its
	folder's SELinux label.

	The image is changed whole or not at all, and runs take turns. Meanwhile the
	old blocks are kept in _FILE_.bootwarm-undo, so that folder must be writable.
	After SIGKILL or a power cut, the kernel and e2fsck may refuse the file system
	for the feature FEATURE_I31. Any verb that is given the image then restores it.

*--sorted*
	Says that the image will be packed by the file from *export --sort*. A replay
	on squashfs then reads the files in order of use.

*--unbound*
	Takes the _DIR_ of *build* for a source tree even if it is a mount point, as a
	container's volume is.

*--json*
	Prints one JSON object.

*--check*
	Has *status* print only its first sentence, or its JSON, and exit with 3 if a
	person should look: bootwarm is not enabled, is turned off or did not run; a
	setting is bad; the list is unusable; a recording, replay, measuring or refresh
	failed; it is backing off; or three boots in a row missed most of what they
	read and were not 10% faster than the recorded one. Stale entries, a boot that is being recorded, a rescue boot and a
	soft reboot give 0.

*--no-rebuild*
	Leaves the initramfs alone. The change takes effect when it is next rebuilt.

*--boot*
	With *record*, for bootwarm-record.service: a prefetched boot is measured, a
	boot that is not traced is a failure, and a shutdown before the boot has
	finished is not. With *refresh*, for bootwarm-refresh.service: waits for the
	boot to end, and then also learns from it. That is done once for each start of
	the kernel, so not again after a soft reboot.

*--hook*
	For updaters, once a transaction is over. Runs at the lowest priority, prints
	only to standard error, returns within two minutes and always exits with 0.
	Refreshes the boot's list if bootwarm is enabled and has a writable state
	folder, and on the running system every user's named lists, each as its owner.

*--exact*
	Has the next recording hold only the pages that are really used, whatever
	the *exact* setting says, and fails if the mounted tracefs shows that this
	kernel cannot tell them. A _COMMAND_ is always recorded so where possible.

*--wait*
	Returns when the list has been saved.

*--shutdown*
	As *--wait* in a boot that is being recorded, and nothing in any other.
	Stopping bootwarm-finished.service does this.

*--settle*
	Says that the boot has finished, so that recording ends once it has needed
	under 1 MiB of new pages for the *settle* time. bootwarm-finished.service does this.

*-h*, *--help*
	Prints help, for the verb if one is given.

*-V*, *--version*
	Prints the version.

## Model options

For *simulate* and *report*. Each changes one figure of the model that *--disk* chooses.

*--disk* *hdd*|*emmc*|*ssd*|*flash*
	A 5400 rpm disk, which is the default, cheap flash, or a SATA SSD. *flash*
	is *ssd*.

*--transfer* _RATE_
	Millions of bytes a second. Defaults: 100, 100 and 500.

*--per-command* _MS_
	The least time that a command takes. Defaults: 0.1, 0.5 and 0.1.

*--parallel* _N_
	Commands that flash serves at a time, up to 16. Defaults: 1, 1 and 16.

*--rpm* _N_
	Turns a minute, or 0 for flash. The next three options need a rotating disk.

*--seek* _MS_
	The shortest seek. Default: 1.5.

*--stroke* _MS_
	What a seek across 500 GB takes on top. A shorter one takes a share by the
	square root of its distance. Default: 20.5.

*--look-ahead* _KIB_
	How far past one read the next may begin with no seek. Default: 512.

*--read-ahead* _KIB_
	The kernel's read-ahead. It sets how wide a gap the replay reads across, and
	what a cold start reads of data whose reads were not recorded. Default: the
	root disk's own for this machine's lists, if the model is of the same kind of
	disk, and else 128.

*--probes* _N_
	How often a boot probes the bare disk for file systems. Unless the list holds
	init or udev, as a program or a link, it is ignored with a warning. Default: 5.

# EXIT STATUS

0 for success, 1 for a failure, 2 for a usage error, 3 if *verify* finds a stale
entry or *status --check* finds something wrong.

With a _COMMAND_, the status is the command's: 127 if it is not found, and 126 if
it cannot be executed. *record* gives 1 if the command succeeded but no list was
saved.

# KERNEL OPTIONS

These override /etc/bootwarm.conf. *bootwarm.conf*(5) has every setting and its
default.

*rd.bootwarm=0*
	Neither prefetch nor record. The kernel's log and *status* name the option.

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

Sizes are numbers of bytes. Times are milliseconds, or microseconds where the
name ends in _\_us_. What is not known is null. A name that is valid UTF-8 stands as it is. Any other is escaped as in a
profile, and its object gains *"path_escaped": true*.

The _totals_ are *files* (regular files), *data_bytes*, *metadata_bytes* and
*batches*. *build* prints them with the list's *path*, *skipped_paths*,
*excluded_paths* and
*partition* (null unless the image is a whole disk).
*replay* prints those of what it read, with *path*, *skipped_files*,
*changed_files* and *reason* (why it read less than the list).

## show

*version*, *totals*
	The format's version, and an object of the totals.

*filesystems*
	Each has *mount_point*, *type*, *uuid* and *unbound* (it has paths
	only, as from a source tree).

*files*
	Every inode that the profile names or passes through. Each has *path*,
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
	record or none), *reason*, *list*, *mode* and *disk*; for a replay also
	*state* (running, finished, stopped or killed), the totals of what was read,
	*listed_files* and *listed_bytes* (what the list had to read), *skipped_files*,
	*changed_files*, *replay_ms*, *held_ms* (how long the root switch waited)
	and *unwatched* (why the boot is not measured). A finished replay has a
	*reason* if it read less than the list. *grain_bytes* is how finely the use
	of mapped files is seen.

*recording*
	Null if this boot has had none. Otherwise *state* (running, unsaved, waiting, saved,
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
	Null if this boot has had none by a hook or by the pass. Otherwise *after*
	(update or boot), *state* (unchanged, rewritten or failed), *stale_entries*,
	*stale_bytes*, *added_bytes* and *dropped_bytes*.

*bad_setting*
	The first setting that was ignored and why, or null.

*next_boot*
	*action* (replay, record or none) and *reason*.

## simulate

*simulated*
	Always true.

*model*
	*name*, *bytes_per_second*, *per_command_ms*, *parallel*, *rpm*, *seek_ms*,
	*stroke_ms*, *look_ahead_bytes*, *read_ahead_bytes* and *probes* (null unless
	the list is a boot's).

*cold*, *replayed*, *contiguous*
	Each has *disk_ms*, *seeks*, *reads*, *bytes* and *gain* (the share of the
	cold disk time that it saves). Its *boot* has the part of the first four that
	goes on probing, mounting and reading the list.

*kernel_release*
	The kernel whose modules are played, if one had to be chosen, or null.

*has_times*, *has_addresses*, *has_metadata*, *has_reads*
	False for what the list lacks, and was made up. *modelled_bytes* is the cold
	start's data with no recorded read, and *notes* says all this in sentences.

## report

A _cost_ is *disk_us*, *data_bytes*, *metadata_bytes*, *used_bytes* and
*wasted_bytes*. _Pages_ are pairs of a first page and a count, in units of
*page_bytes*. Beside a *path* with special characters stands its escaped *label*.

*list*, *simulation*
	An object with the list's *path*, and what *simulate* prints.

*totals*
	*files*, *files_with_use*, *files_with_reads* and *gain_us*. Its *cold* and
	*prefetched* each have a cost, *unknown_bytes* (data with no record of use),
	*unlisted_bytes* (data that is read and not listed), *reads*, *seeks* and *boot_us* (the part of no file).
	A boot's reads of no file count here, but in none of the arrays below.

*read_sizes*
	The *layer* at which reads were counted, and *classes*. Each has *min_bytes*,
	*max_bytes*, and under *cold* and *prefetched* a count for *data* and for
	*metadata*.

*files*
	Each has *path*, *type*, *size*, *first_use_ms*, *reads_recorded* and
	*used_pages*, and under *cold* and *prefetched* a cost and its *pages*. Each
	of its *sections* has *name*, *offset*, *size*, *cold_bytes*,
	*prefetched_bytes* and *used_bytes*. If they are null, *no_sections* says why.

*cold_reads*, *prefetched_reads*
	In the disk's order. Each has *end_us*, *physical*, *length*, *kind* and
	*file* (an index into *files*).

# FILES

/etc/bootwarm.conf
	Settings.

/var/lib/bootwarm/boot.list
	The machine's own list. It is in /.bootwarm if /var is a file system of its
	own. While a file named record-next-boot is beside it, boots are recorded.
	Also beside it are history (recent boots), evidence (what they missed and
	left unused) and, while bootwarm backs off, limit. Where A/B slots share the
	folder, each has a subfolder; see *state* in *bootwarm.conf*(5).

/usr/lib/bootwarm/boot.list
	A vendor's list. The same path in the initramfs is tried last; dracut's
	*install_items* puts it there, as does *copy_file* in a hook for
	initramfs-tools. A boot-_NAME_.list beside it is for one slot or image; see
	*list* in *bootwarm.conf*(5).

~/.local/state/bootwarm/_NAME_.list
	A named list. Only its owner can read it.

/usr/lib/bootwarm/bootwarm-verbs.so
	The rest of the program, which it finds in ../lib/bootwarm from its own folder.

/run/bootwarm
	What happened in this boot, for *status* and the pass after boot.

/etc/apt/apt.conf.d/90bootwarm
	An update hook. The others are /etc/dpkg/dpkg.cfg.d/bootwarm, zz-bootwarm in
	/etc/kernel/postinst.d and postrm.d, and
	/usr/lib/kernel/install.d/95-bootwarm.install.

/usr/share/initramfs-tools/hooks/bootwarm
	Adds the replayer, which scripts/init-bottom/bootwarm in the same tree runs
	once the root and /usr are mounted. dracut's module is
	/usr/lib/dracut/modules.d/50bootwarm. Both are idle until *enable*.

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

Have a monitoring job report only trouble:

```
summary=$(bootwarm status --check) || logger -p warning "$summary"
```

Map one machine's recording for an image:

```
bootwarm export | bootwarm build - --image root.ext4 -o boot.list
```

Record a program, start it with prefetch, and see where its time goes:

```
sudo bootwarm record -- gdb -batch -ex quit
bootwarm run -- gdb --version
bootwarm report --name gdb -o gdb.html
```

# SEE ALSO

*bootwarm.conf*(5), *bootwarm-profile*(5), *bootwarm-list*(5), *dracut*(8),
*initramfs-tools*(7)
