bootwarm-profile(5)

# NAME

bootwarm-profile - what a boot or a program reads, and when

# DESCRIPTION

A profile is UTF-8 text with one absolute path per line. It has no block
numbers, so it can be written by hand, kept in git and moved between systems.
*bootwarm build* maps profiles to a block list, and *bootwarm export* prints
the profile of a list.

A path alone means the whole file, so any plain list of files is a profile. A
line that begins with *#* is a comment.

# ORDER

Lines with no time are assumed to be in order of use, after all lines that have
a time. Several profiles are treated as if concatenated, and a repeated path
keeps its first position.

The order decides what is skipped when the memory budget is too small. It also
sets the order of reads on flash, in the sort file, and in the cold start of
*bootwarm simulate*. *export* and *refresh* preserve it. Lines with a time, and
*lookup* lines, are exported sorted by path.

# OUTPUT OF OTHER TOOLS

*find .*
	_._ is the root and _./usr_ is _/usr_, so run it in the top folder of the tree.
	Such a line has no escapes, and a tab ends the path only if a field follows.
	A name that contains a newline, or ends in white space, must be written as
	described under *PATHS*.

*dpkg -L*
	If a file of the package is diverted, its new path is listed too. dpkg's other
	notes are ignored, and so are all notes that are not in English. Each package
	begins with the line _/._, and after that line a space is always part of the
	name. Escapes apply as in any absolute path.

# FIELDS

A tab ends the path. Fields follow in any order, separated by tabs, spaces or
commas. A field that begins with *#* starts a comment. Numbers are decimal, and
times are milliseconds since the start of the kernel, or of a recorded command.

_OFFSET+LENGTH_[_@MS_]
	A range of bytes, and the time of its first use. With no *@*, the range has
	the entry's time. *@?* is an unknown time, which sorts after all others.

*at=MS*
	The entry's time: when the path was first looked up, and when the whole
	file was first needed. Unknown if left out.

*size=BYTES*
	The file's size when its ranges were recorded. If the size now differs,
	bootwarm assumes a newer build whose used pages have moved, and widens the
	ranges. If a path has several sizes, the largest counts.

*lookup*
	The path is only looked up. Its metadata is read, and none of its data.

*whole*
	All of the file. Needed only on a line that also has ranges, since a line with
	neither ranges nor *lookup* already means the whole file.

*written*
	The boot changes this file, so a new time stamp does not mean an update.

*changed*
	The ranges are a guess, because an update has changed the file or because it was
	mapped in large folios when it was recorded. The next boot or start that
	bootwarm learns from replaces them with the pages that it uses.

*keep*
	Learning never drops this entry as unused.

*used*
	The trace showed that the ranges were used. Without this field they may have
	been only read, predicted or written by hand. A path on several lines is
	*used* only if all of its lines with data are.

*glob*
	The path is a pattern; see *PATTERNS*.

*read=OFFSET+LENGTH*[_@MS_]
	A read from the disk during the recording, including read-ahead. It is not
	prefetched. Only *bootwarm simulate* and *report* use it.

*ran=OFFSET+LENGTH*
	The bytes of a function that ran, from *bootwarm record --functions*. A
	line has these in order of first call. They are not prefetched. Only
	*export --functions* and *report* use them, and take the names from the file.

*crc=NUMBER*
	The CRC-32 of the whole file in which those functions ran. They mean nothing
	in a file with another checksum, and a refresh drops them when the file changes.

On a directory, ranges and *whole* mean the directory's own blocks, and not the
files in it. A directory is *whole* if a program read all its entries.

A path may appear on several lines, and ranges may overlap. When they are merged,
every byte keeps its earliest time of use, and every function its earliest place.
If the lines are for several builds, the functions with the highest *crc* are kept.

# CALLS

A command's recording counts its successful calls on regular files, for the
report. Each kind has one line of this form:

```
#calls	read	12,40,0,7,0,0,0
```

The counts are for sizes under 1 KiB, then up to 4 KiB, 16 KiB, 64 KiB, 256 KiB
and 1 MiB, and over that. The size is the file's for *open*, the bytes moved for
*read* and *write*, and the distance for *seek*. When profiles are merged, the
larger of each count is kept. A line that begins with *#calls* but has another
form is a comment.

# PATHS

Repeated slashes, *.* components and a trailing slash are dropped. *..* and
symbolic links are resolved when the profile is mapped, inside the root.

```
\\\\      a backslash
\\t      a tab
\\n      a line feed
\\xHH    the byte HH: a space, a control character, or 80 to ff
```

Any other backslash is part of the name. *\\xHH* for a visible ASCII character
is also kept literally, as in systemd's _system-systemd\\x2dcryptsetup.slice_.

When it writes a path, bootwarm escapes control characters, bytes that are not
UTF-8, line and paragraph separators, and bidirectional control characters. It
escapes a space that ends the path or could be mistaken for the start of fields.
It doubles a backslash only where it would be read as an escape.

# PATTERNS

On a line with the field *glob*, the path is a pattern. On any other line, every
character is part of the name.

```
*      any part of one name, including a leading dot
?      any one byte
[a-z]  one of these bytes; [!a-z] is any other, [*] a star
**     as a whole name: any number of folders; last: all beneath
```

A backslash does not quote, and braces have no meaning. The pattern must begin
with _/_, since *find* prints no patterns. Symbolic links are followed, except
to the folders of _\*\*_.

A pattern matches regular files, and links to them. With *lookup* it matches
every name. Each match gets the line's other fields and its place in the order,
where the matches are sorted by path.

Only *bootwarm build*, *simulate* and *report* take patterns. A list holds the matches, so *export*
prints those, and *refresh* follows their renames but finds no new ones. No
rename is followed in a pattern itself: write _python3.\*_ for any version.

A pattern with no match is skipped with a warning. For *--min-fit* a pattern
counts as one file, which is found if anything matches.

# TOLERATED AND REFUSED

A byte order mark, CRLF or CR line ends, blank lines, white space around a path
and a missing final newline are accepted.

These are refused with a message that names the line and the cause:

- UTF-16, or a NUL byte
- a relative path that does not begin with _./_
- an unknown field, or *lookup* with *whole*
- a number that is too large, or a range of length zero
- a range or *at=* after a space instead of a tab; if the space is part of the
  name, write it as *\\x20*

# LIMITS

A profile may have up to 256 MiB of text, 1,000,000 paths, and 4,000,000 ranges,
reads and functions. A path may have up to 4,095 bytes, and no range may end past 2^62. A
path counts once for each line that it appears on. Many profiles with the same
paths can still be merged, since duplicates are dropped during the merge.

Matches count as paths. The patterns of one build may be tried on 20,000,000
names in all. Only names that begin like the pattern are tried.

# EXAMPLE

The white space after each path is a tab.

```
# bootwarm profile, version 1: see bootwarm-profile(5)
/etc/fstab
/etc/nginx	at=900
/opt/kiosk/**/*.qml	glob
/usr/bin/sh	0+8192,65536+4096@1200	at=1000
/usr/share/zoneinfo/UTC	lookup	at=1500
/var/log/wtmp	0+4096	written	at=3000
```

# SEE ALSO

*bootwarm*(8), *bootwarm-list*(5), *bootwarm.conf*(5)
