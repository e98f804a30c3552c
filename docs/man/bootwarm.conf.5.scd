bootwarm.conf(5)

# NAME

bootwarm.conf - settings and kernel options of bootwarm

# SYNOPSIS

_/etc/bootwarm.conf_

*rd.bootwarm=0*, *rd.bootwarm.*_KEY_[=_VALUE_]

# DESCRIPTION

The file is optional. It is UTF-8 text of at most 64 KiB, with one _KEY_ =
_VALUE_ per line. A *#* or *;* starts a comment at the start of a line or after
white space. A value may be in single or double quotes. Keys and keywords are
case-insensitive. A byte order mark, CRLF line ends and extra white space are
ignored.

Every key can also be set on the kernel command line, which overrides the file.
If a key is given twice, the last value wins, except that *exclude* values add
up. A bad setting is ignored and the others still apply. The first is logged,
and *bootwarm status* shows it. One that might be an *exclude* also stops
recording; see *EXCLUDING*.

# SETTINGS

A switch is *yes*, *on*, *true* or *1*, or else *no*, *off*, *false* or *0*. A
path is absolute, has no *..* component and is at most 255 bytes long. Seconds
are a whole number from 0 to 86400.

*enabled* = _SWITCH_
	With *no*, a boot is neither prefetched nor recorded. Default: *yes*.

*record* = _SWITCH_
	Record the boot even if there is a list, or if the state folder is expected
	to stay read-only. Default: *no*.

*watch* = _SWITCH_
	Trace prefetched boots too, to measure them, learn from them and back off.
	Default: *yes*.

*hooks* = _SWITCH_
	Refresh the lists after an update. With *no*, the boot's list is refreshed
	after the next boot, and a named list at its next use. Default: *yes*.

*gather* = _SWITCH_
	After a boot, ask the next one to move the listed blocks together, if that
	would save at least 10% of the disk time, and that time has grown by as much
	since the last gathering. One that a boot refused does not count. After one that
	failed or was interrupted, only *bootwarm gather* asks again. Default: *no*.

*list* = _PATH_
	The block list to replay. If this is unset or empty, or if that list is
	unusable, bootwarm tries the system's own list, then the vendor list
	_/usr/lib/bootwarm/boot.list_, then the same path in the initramfs.

	In the last two places, _boot-NAME.list_ is tried before _boot.list_. _NAME_ is
	the verity hash in *roothash=* or *usrhash=*, then *IMAGE_VERSION* from
	_os-release_, then the root partition's UUID.

*state* = _PATH_
	The state folder, which holds the own list and its history. Default, or if
	empty: _/var/lib/bootwarm_, or _/.bootwarm_ if _/var_ is a separate file
	system. If the folder is not on the root file system, the initramfs must mount
	it, for example through *x-initrd.mount* in _/etc/fstab_. Where init starts
	the replayer, it must be mounted before that. If it is in a
	writable bind mount from _/etc/fstab_ that is mounted later, bootwarm uses the
	same folder at the bind mount's source. Under OSTree a path in _/var_, or behind
	a link such as _/home_, is the stateroot's. The same goes for *list*.

	A/B slots may share a state folder on another file system, so each slot keeps
	its files in a subfolder, _slot-KEY_. Subfolders are also used on an overlay
	root, and with the kernel options *usrhash=* or *mount.usr=*. _KEY_ is derived
	from the root's partition or volume, *IMAGE_VERSION*, those options,
	*roothash=*, *ostree=* and *rauc.slot=*. The four most recently written
	subfolders are kept.

	OSTree deployments share the folder, with no subfolders, and each has its own
	list in it. A folder in _/var_ is the stateroot's, and needs no mount in the
	initramfs.

*mode* = *auto*|*device*
	*auto*, the default, reads metadata into the block device's page cache, and
	data into each file's page cache. *device* reads everything through the block
	device, which helps only if there is another cache beneath it.

*disk* = *auto*|*hdd*|*flash*|*ssd*|*emmc*
	The kind of disk. *auto*, the default, asks the kernel whether the disk
	beneath each file system rotates. Set it if the kernel is wrong, as with virtio
	and USB bridges. *hdd* is read in disk order, including short gaps.
	*flash* is read in order of first use. *ssd* and *emmc* mean *flash*.

	If *disk* and *wait* are both *auto*, and a replay from flash is limited by the
	CPU and not by the disk, files that are listed whole are skipped.

*wait* = *auto*|*none*|*first*|*all*
	The batches to finish before the switch to the real root. A batch is a part
	of the list that is read in one sweep of the disk. *auto*, the default, waits
	for the first batch on *hdd*, and for none on *flash*.

*priority* = *auto*|*normal*|*idle*
	The I/O class of the batches that are read while the boot continues. *auto*,
	the default, is *normal*. With *idle*, the mq-deadline scheduler can delay a
	read for 10 seconds while the boot waits for it.

*budget* = *auto*|_SIZE_
	The most that a replay reads: a whole number of bytes, or of K, M or G,
	which are powers of 1024. If the list is larger, the data that is needed last
	is skipped. *auto*, the default, is half of the available memory. *run* and
	*replay* also stay within the limits of the caller's cgroup. At boot a replay
	stops when less than a tenth of memory is free.

*exact* = _SWITCH_
	Record only the pages that are used, and not unused read-ahead. This needs
	Linux 6.12, or kprobe events and BTF. On other kernels, everything that is
	read is recorded. Default: *yes*.

*timeout* = _SECONDS_
	The longest time that a replay may delay the root switch, or the init that
	started it. With 0 the boot waits for no reads, but starting the replayer may
	still take up to a second. Default: 30.

*settle* = _SECONDS_
	After the default target, tracing continues until the boot needs less than
	1 MiB of new pages within this time. A graphical login screen keeps the trace
	running for up to two minutes. If a recorded command exits before its
	children, tracing also continues for this time. Default: 20.

*deadline* = _SECONDS_
	The longest time that a boot or a command is traced. It is also how long a
	replay waits for a listed file system to be mounted, and when a gathering stops
	moving blocks. Default: 300.

*exclude* = _PATH_...
	Leave these files, or these folders and their contents, out of recordings and
	out of lists that *build* makes for this root. Any other path that resolves to
	them is left out too. The next refresh removes them from an existing list,
	unless the list would then have no data. May be given up to 32 times, each
	with up to 255 bytes.

# EXCLUDING

Spaces, tabs, commas or colons separate paths, and each path may be quoted. If a
folder exists whose name contains such a character, the value is read as that
folder. If a path goes through a symlink before its first wildcard, the
symlink's target is excluded too. A bind-mounted file is excluded under both of
its paths.

```
/home /srv         both folders
/home/*            all in /home, hidden files too
/home/*/.cache     * ? and [a-z] stay within one name; $USER is *
/home/**/Mail      ** is any number of folders
/home/{ann,bob}    either name
```

If a value is ambiguous, bootwarm excludes more, not less. If no folder
_/home/a b_ exists, that value also excludes _/home/a_, and the name _b_ in any
folder. So _/home \*.jpg_ excludes every such picture. A backslash before the
space keeps the words together.

As long as there is a bad setting that might be an *exclude*, nothing is recorded
or learnt. An existing list is still replayed. This applies to:

- an invalid *exclude*
- an unknown key or malformed line that begins with _excl_ or contains a slash
- a file that cannot be read as text

# KERNEL COMMAND LINE

*rd.bootwarm=*_SWITCH_ is short for *rd.bootwarm.enabled*. A switch with no
value is on. Double quotes keep a value with spaces together. Paths that directly
follow *rd.bootwarm.exclude* are excluded too.

These boots are neither prefetched nor recorded:

- A rescue boot. Its command line has one of the words *emergency*, *-b*,
  *rescue*, *single*, *s*, *S*, *-s*, *1*, *rd.emergency* or *rd.rescue*, or a
  *systemd.unit=* or *rd.systemd.unit=* that names _emergency.target_,
  _rescue.target_, _runlevel1.target_ or _system-update.target_.
- A boot with a file system check forced by *fsck.mode=force*, *forcefsck* or
  the file _/forcefsck_.
- An offline update, started by the symlink _/system-update_ or
  _/etc/system-update_.

A boot is not traced if its result could not be saved:

- The state folder is on erofs, squashfs or a read-only device.
- The state folder is on a file system that _/etc/fstab_ marks *ro*, or that the
  initramfs does not mount.
- *state* is not set, and the root is a tmpfs, or an overlay whose upper layer is
  a tmpfs or inaccessible.

# EXAMPLE

```
# Finish every read before the root switch, within 10 seconds.
wait = all
timeout = 10
exclude = /home /srv/*/private
```

# SEE ALSO

*bootwarm*(8), *bootwarm-list*(5), *bootwarm-profile*(5)
