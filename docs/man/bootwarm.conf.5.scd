bootwarm.conf(5)

# NAME

bootwarm.conf - settings and kernel options of bootwarm

# SYNOPSIS

_/etc/bootwarm.conf_

*rd.bootwarm=0*, *rd.bootwarm.*_KEY_[=_VALUE_]

# DESCRIPTION

The file is optional. It has one _KEY_ = _VALUE_ a line, in at most 64 KiB of
UTF-8. A *#* or *;* starts a comment at the start of a line or after a blank. A
value may stand in single or double quotes. Keys and words may be in either
case. A byte order mark, CRLF line ends and stray blanks change nothing.

Every key is also a kernel option, which overrides the file. Where a key is
given twice, the last one wins, except that *exclude* adds up. A bad setting is
ignored and the others still apply; the first bad one is reported. One that may
be an *exclude* also stops recording; see *EXCLUDING*.

# SETTINGS

A switch is *yes*, *on*, *true* or *1*, or else *no*, *off*, *false* or *0*. A
path is absolute, has no *..* component and is at most 255 bytes long. Seconds
are a whole number from 0 to 86400.

*enabled* = _SWITCH_
	With *no*, a boot is neither prefetched nor recorded. Default: *yes*.

*record* = _SWITCH_
	Record the boot even if there is a list, or if the state folder looks as if
	it will stay read-only. Default: *no*.

*watch* = _SWITCH_
	Trace prefetched boots too, to measure them, learn from them and back off.
	Default: *yes*.

*hooks* = _SWITCH_
	Refresh the lists after an update. With *no*, that is left to the pass after
	the next boot, and for named lists to their next use. Default: *yes*.

*list* = _PATH_
	The block list to replay. Default, or if empty: the machine's own, then
	_/usr/lib/bootwarm/boot.list_, then that path in the initramfs. These are also
	tried if the named list is unusable. In both places _boot-NAME.list_ comes
	before _boot.list_, where _NAME_ is the verity hash in *roothash=* or
	*usrhash=*, then *IMAGE_VERSION* from _os-release_, then the root
	partition's UUID.

*state* = _PATH_
	The folder of the machine's own list. Default, or if empty:
	_/var/lib/bootwarm_, or _/.bootwarm_ if _/var_ is a file system of its
	own. A folder on another file system than the root must be mounted by the
	initramfs, as with *x-initrd.mount* in _/etc/fstab_. A folder behind a
	writable bind mount that _/etc/fstab_ makes later is used at the bind's source.

	A/B slots may share such a folder, so each keeps its files in a subfolder,
	_slot-KEY_. The same holds on an overlay root, and with the kernel options
	*usrhash=*, *mount.usr=* or *ostree=*. The key stands for the root's
	partition or volume, *IMAGE_VERSION*, those options, *roothash=* and
	*rauc.slot=*. The four subfolders that were written last are kept.

*mode* = *auto*|*device*
	*auto*, the default, reads metadata into the device's cache and data into
	each file's. *device* reads everything through the block device, which
	helps only a disk with a cache beneath it.

*disk* = *auto*|*hdd*|*flash*|*ssd*|*emmc*
	The kind of disk. *auto*, the default, asks the kernel whether the disk
	beneath each file system rotates. Set it where that is wrong, as with virtio
	and USB bridges. *hdd* is read in disk order, with short gaps filled;
	*flash* in order of need. With *disk* and *wait* both *auto*, files that are
	listed whole are passed over on flash that is faster than the CPU. *ssd* and
	*emmc* mean *flash*.

*wait* = *auto*|*none*|*first*|*all*
	The batches to finish before the root switch. *auto*, the default, waits
	for the first on *hdd*, and for none on *flash*.

*priority* = *auto*|*normal*|*idle*
	The I/O class of the batches that are read beside the boot. *auto*, the
	default, is *normal*. With *idle*, the mq-deadline scheduler can hold a read
	for 10 seconds while the boot waits for it.

*budget* = *auto*|_SIZE_
	The most that a replay reads: a whole number of bytes, or of K, M or G,
	which are powers of 1024. Past it, what is needed last is left out. *auto*,
	the default, is half of the available memory. *run* and *replay* also keep
	within the limits of the caller's cgroup. At boot a replay stops
	when less than a tenth of memory is free.

*exact* = _SWITCH_
	Record only the pages that are used, and not those that the kernel reads
	ahead. It needs Linux 6.12, or kprobe events and BTF; a kernel with neither
	records all that it reads. Default: *yes*.

*timeout* = _SECONDS_
	The longest that a replay holds up the root switch. With 0 no read is
	waited for, but starting up may still take up to a second. Default: 30.

*settle* = _SECONDS_
	After the default target, tracing goes on until the boot has needed less than
	1 MiB of new pages for this long. A graphical login screen counts as busy for
	two minutes. After a recorded command has ended while
	its children have not, it goes on for this long. Default: 20.

*deadline* = _SECONDS_
	The longest that a boot or a command is traced, and that a replay waits for a
	listed file system to be mounted. Default: 300.

*exclude* = _PATH_...
	Leave these files, or these folders and all beneath them, out of recordings
	and of what *build* maps in this root, with any path that leads into them.
	The next refresh takes them out of an existing list, unless that would leave
	it no data. May be given up to 32 times, each with up to 255 bytes.

# EXCLUDING

Blanks, commas or colons separate paths, and each path may have quotes. A folder
whose own name holds such a character is taken as that folder. A path is also
left out where a symbolic link before its first wildcard leads, and under the
other path that a bind mount gives it.

```
/home /srv         both folders
/home/*            all in /home, hidden files too
/home/*/.cache     * ? and [a-z] stay within one name; $USER is *
/home/**/Mail      ** is any number of folders
/home/{ann,bob}    either name
```

Where a value is unclear, more is left out. If no folder _/home/a b_ exists,
that value also stands for _/home/a_, and for the name _b_ in any folder. So
_/home \*.jpg_ covers every such picture. A backslash before the blank keeps the
words together.

While a bad setting may be an *exclude*, nothing is recorded or learnt, and an
existing list is still replayed. That holds for a refused *exclude*, an unknown
key or malformed line that begins with _excl_ or holds a slash, and a file that
cannot be read as text.

# KERNEL OPTIONS

*rd.bootwarm=*_SWITCH_ is short for *rd.bootwarm.enabled*. A switch with no
value is on. Double quotes keep a value with spaces together. Paths that directly
follow *rd.bootwarm.exclude* are excluded too.

A rescue boot is neither prefetched nor recorded. Its options hold one of the words
*emergency*, *-b*, *rescue*, *single*, *s*, *S*, *-s*, *1*, *rd.emergency* or
*rd.rescue*, or a *systemd.unit=* or *rd.systemd.unit=* that names
_emergency.target_, _rescue.target_, _runlevel1.target_ or
_system-update.target_. Nor is a boot that forces a file system check, by
*fsck.mode=force*, *forcefsck* or the file _/forcefsck_, or an offline update,
which the link _/system-update_ or _/etc/system-update_ starts.

A boot is not traced if its state folder is on erofs, squashfs or a read-only
device, or on a file system that _/etc/fstab_ marks *ro* or that the initramfs
leaves unmounted. Nor is it on a tmpfs root, or an overlay whose upper layer is a
tmpfs or out of reach, unless *state* is set.

# EXAMPLE

```
# Finish every read before the root switch, within 10 seconds.
wait = all
timeout = 10
exclude = /home /srv/*/private
```

# SEE ALSO

*bootwarm*(8), *bootwarm-list*(5), *bootwarm-profile*(5)
