bootwarm-list(5)

# NAME

bootwarm-list - where a profile's bytes lie on disk, in reading order

# DESCRIPTION

A block list is a binary file that belongs to one system or image. *bootwarm
show* prints it, and *bootwarm export* prints the profile that it was mapped
from. The same input gives the same bytes, and a list is replaced atomically.

This page describes version 1. Six sections follow each other with no padding:
the header, file systems, files, extents, strings and the profile. Numbers are
little-endian, and unsigned unless noted. Indexes count from 0. Times of first
use are milliseconds since the start of the kernel or of a command, with
0xffffffff for unknown.

# HEADER

```
Offset  Bytes  Field
     0      8  "BOOTWARM"
     8      4  version: 1
    12      4  zlib's CRC-32 of the file without these 4 bytes
    16      8  size of the file
    24      4  number of file systems
    28      4  number of files
    32      4  number of extents
    36      4  size of the strings
    40      4  size of the profile
    44      4  optional flags: none is defined
    48      4  required flags: none is defined
    52     12  spare: zeroes
```

Every version keeps the first 24 bytes as they are, so that a reader can tell a
newer list from a damaged one. The checksum detects damage, not tampering.

# FILE SYSTEMS

There is at least one, and the first is mounted at _/_.

```
Offset  Bytes  Field
     0     16  UUID, or zeroes
    16     16  type as libblkid names it, ended by a NUL
    32      4  mount point: an offset into the strings
    36      4  flags
               1  unbound: a source tree, with no identity
               2  no addresses: every physical address is 0
               4  sorted: its files lie in order of first use
```

# FILES

Each inode that the profile names, or that a path goes through, is listed once.

```
Offset  Bytes  Field
     0      8  inode number
     8      8  size
    16      8  modification time in nanoseconds, signed
    24      4  path: an offset into the strings
    28      4  first use
    32      4  inode generation
    36      2  index of its file system
    38      1  0 regular, 1 directory, 2 symbolic link, 3 special
    39      1  flags
               1  written: the boot changes it
               2  changed: its ranges are a guess
```

In an unbound list, inode numbers and times are 0. There, and in an image whose
inode has no generation, a symbolic link's generation is zlib's CRC-32 of its
target, or 1 if that is 0. A generation of 0 is unknown.

# EXTENTS

```
Offset  Bytes  Field
     0      8  physical address: bytes into its file system
     8      8  offset in the file; 0 for metadata
    16      4  length: 1 byte to 1 GiB
    20      4  index of the file that it belongs to or serves
    24      4  first use
    28      2  batch
    30      1  0 metadata, 1 data
    31      1  flags
               1  no address: data reached only through its file
```

Only regular files have data. Extents ascend by batch, then kind, then file
system, and batches are numbered from 0 with no gap. Within such a group
bootwarm writes them by physical address. Those with no address come last, by
first use. It puts all metadata in batch 0.

# STRINGS AND PROFILE

Each string is an absolute path with no *..* component, ended by a NUL. An
offset points to the start of one. The strings may end with optional sections;
see *COMPATIBILITY*.

The profile is text as in *bootwarm-profile*(5), with no NUL at its end. It lets
the list be mapped again with no new trace. A replay includes it in the checksum
and does not keep it in memory. In a list for an image or a source tree, it holds
only paths that were found there.

# COMPATIBILITY

An initramfs can hold an older replayer than the *bootwarm* that wrote the list.
So a new feature takes the first of these forms that fits it:

```
Form              bootwarm 0.1.0  Later readers that do not know it
optional section  skips it        skip it
optional flag     refuses         ignore it
required flag     refuses         refuse
new version       refuses         refuse
```

A feature is optional only if the list is still correct without it. No optional
section or optional flag is defined yet, and bootwarm writes none.

## Optional sections

The first string that begins with */./* ends the paths. It and all later strings
are optional sections, and no file or mount point may point to them. Each has the
form */./*_NAME_*/*_DATA_, where _NAME_ is lower-case letters, digits and hyphens.

A section obeys the rules for any string: at most 4,095 bytes, no NUL and no *..*
component. So binary data is written in hexadecimal, and longer data continues in
the next strings under the same name. Data about single files or extents refers
to them by index. Sections count towards the size of the strings, and are covered
by the checksum.

## Flags

```
Record       Required bits  Optional bits
header       offset 48      offset 44
file system  0x0000ffff     0xffff0000
file         0x0f           0xf0
extent       0x0f           0xf0
```

## A reader must

- check the checksum first, over the optional sections too;
- refuse the list as newer if its version is higher, or if a spare byte or an
  unknown required flag is set;
- check each section as a string, and skip those that it does not know;
- treat unknown optional flags as clear.

## A writer must

- leave the fields of unused features zero, so that a list with no new feature is
  byte for byte what bootwarm 0.1.0 writes;
- set a required flag in the header if a feature changes any rule on this page,
  or an older reader would call the list damaged;
- drop the sections and optional flags that it does not know when it rewrites a
  list, since they may describe files and extents that have changed.

*bootwarm refresh* follows the last rule. If it has nothing to change, it leaves
the list as it is, with its optional parts.

# LIMITS

256 MiB, 64 file systems, 1,000,000 files, 4,000,000 extents, 256 batches and
4,095 bytes in a path. No extent ends past 2^62, on the disk or in its file.

# DIAGNOSTICS

A list is used whole or not at all. The message gives one of these causes:

empty, cut short, trailing bytes
	The file's size is not the one in its header.

not a block list
	It does not begin with *BOOTWARM*.

damaged
	The checksum does not match, or a rule on this page is broken.

newer version
	The checksum matches, but the version is higher, or a spare byte or an
	unknown required flag is set.

past the limit
	See *LIMITS*. A file over 256 MiB is refused without being read.

# SEE ALSO

*bootwarm*(8), *bootwarm-profile*(5), *bootwarm.conf*(5)
