bootwarm-profile(5)

# NAME

bootwarm-profile - what a boot reads, and when

# DESCRIPTION

A profile is UTF-8 text with one absolute path a line. It holds no block
number, so it can be written by hand, kept in git and moved between machines.
*bootwarm build* maps profiles to a block list, and *bootwarm export* prints
the profile of a list.

A path alone means the whole file, so any plain list of files is a profile. A
line that begins with *#* is a comment.

# ORDER

Lines with no time are taken to be in order of use, after all that has a time.
Several profiles count as one after the other, and a path that stands twice has
its first place. The order decides what a memory budget leaves out, the order of
reads on flash, the sort file, and the cold start of *bootwarm simulate*. It
lasts through *export* and *refresh*. Lines with a time, and lookups, are
exported in order of their paths.

# OUTPUT OF OTHER TOOLS

*find .*
	_._ is the root and _./usr_ is _/usr_, so run it in the top folder of the tree.
	Such a line has no escapes, and a tab ends its path only before a field. A name
	that holds a line end, or ends in a blank, must be written as under *PATHS*.

*dpkg -L*
	Where a file of the package is diverted, its new path is listed too. The other
	notes are ignored, as are all in other languages than English. After the line
	_/._, which begins each package, a space is always part of the name. Escapes
	apply as in any absolute path.

# FIELDS

A tab ends the path. Fields follow in any order, separated by tabs, spaces or
commas. A field that begins with *#* starts a comment. Numbers are decimal, and
times are milliseconds since the start of the kernel, or of a recorded command.

_OFFSET+LENGTH_[_@MS_]
	A range of bytes, and its first use. With no *@*, it has the entry's
	time. *@?* is an unknown time, which sorts after all others.

*at=MS*
	The entry's time: when the path was first looked up, and when the whole
	file was first needed. Unknown if left out.

*size=BYTES*
	The file's size when its ranges were recorded. A file of another size is
	taken for a newer build, whose used pages have moved, and is mapped with
	wider ranges. Of several sizes for one path, the largest counts.

*lookup*
	The path is only looked up. Its metadata is read, and none of its data.

*whole*
	All of the file. Needed only beside ranges, since a line with neither
	ranges nor *lookup* is whole.

*written*
	The boot changes this file, so a new time stamp does not mean an update.

*changed*
	An update has changed it, so its ranges are a guess. The next watched boot
	replaces them with what it uses.

*keep*
	Learning never drops it as unused.

*used*
	Its ranges were seen in use. Without this they may have been merely read,
	predicted or written by hand. A path that stands on several lines keeps it
	only if all those with data have it.

*read=OFFSET+LENGTH*[_@MS_]
	A read that the recorded start made from the disk, read-ahead included. It is
	not prefetched; *bootwarm simulate* and *report* draw on it.

On a directory, ranges and *whole* mean the directory's own blocks, and not the
files in it: a whole directory is one that was listed.

A path may stand on several lines, and ranges may overlap. When they are merged,
every byte keeps its earliest use.

# PATHS

Repeated slashes, *.* components and a trailing slash are dropped. *..* and
symbolic links are resolved when the profile is mapped, inside the root.

```
\\\\      a backslash
\\t      a tab
\\n      a line feed
\\xHH    the byte HH: a space, a control character, or 80 to ff
```

Any other backslash is part of the name. So is *\\xHH* for a visible ASCII
character, as in systemd's _system-systemd\\x2dcryptsetup.slice_.

bootwarm escapes control characters, bytes that are not UTF-8, line and
paragraph separators, marks that change the direction of text, and a space that
is last or that could be taken for the start of fields. It doubles a backslash
only where it would be read as an escape.

# TOLERATED AND REFUSED

A byte order mark, CRLF or CR line ends, blank lines, blanks around a path and a
missing final line end change nothing.

These are refused with a message that names the line and the cause:

- UTF-16, or a NUL byte
- a relative path that does not begin with _./_
- an unknown field, or *lookup* with *whole*
- a number that is too large, or a range of length zero
- a range or *at=* after a space instead of a tab; if the space is part of the
  name, write it as *\\x20*

# LIMITS

256 MiB of text, 1,000,000 paths, 4,000,000 ranges and reads, and 4,095 bytes in a path. No
range ends past 2^62. A path counts once for each line that it stands on. Many
profiles of the same paths may still be merged, since repeats are dropped on
the way.

# EXAMPLE

The white space after each path is a tab.

```
# bootwarm profile, version 1: see bootwarm-profile(5)
/etc/fstab
/etc/nginx	at=900
/usr/bin/sh	0+8192,65536+4096@1200	at=1000
/usr/share/zoneinfo/UTC	lookup	at=1500
/var/log/wtmp	0+4096	written	at=3000
```

# SEE ALSO

*bootwarm*(8), *bootwarm-list*(5), *bootwarm.conf*(5)
