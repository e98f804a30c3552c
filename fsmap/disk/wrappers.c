/* The table of those forms, by their magic numbers. */
#include "fsmap/disk/wrappers.h"

#include <string.h>

#define MAGIC(bytes) .magic = (bytes), .magic_bytes = sizeof(bytes) - 1
#define BY_QEMU(format) "convert it with 'qemu-img convert -f " format " -O raw IMAGE RAW'"
#define BY_FILTER(program) "unpack it with '" program " -dc IMAGE >RAW'"
#define AS_TREE(command) "unpack it with '" command "', and give --root DIR"

static const struct {
	const char *name, *remedy, *magic;
	size_t magic_bytes, offset_bytes;
} wrappers[] = {
	/* First, since the name of its first member could pass for another's magic number. */
	{ "a tar archive", AS_TREE("tar -xf IMAGE -C DIR"), MAGIC("ustar"), .offset_bytes = 257 },
	{ "a cpio archive", AS_TREE("cpio -idD DIR <IMAGE"), MAGIC("07070") },
	{ "an Android sparse image", "convert it with 'simg2img IMAGE RAW'",
	  MAGIC("\x3a\xff\x26\xed") },
	{ "a qcow2 image", BY_QEMU("qcow2"), MAGIC("QFI\xfb") },
	{ "a VMDK image", BY_QEMU("vmdk"), MAGIC("KDMV") },
	{ "a VHDX image", BY_QEMU("vhdx"), MAGIC("vhdxfile") },
	{ "a VHD image", BY_QEMU("vpc"), MAGIC("conectix") },
	{ "a VDI image", BY_QEMU("vdi"), MAGIC("\x7f\x10\xda\xbe"), .offset_bytes = 64 },
	{ "compressed with zstd", BY_FILTER("zstd"), MAGIC("\x28\xb5\x2f\xfd") },
	/* pzstd begins with a frame that decoders skip. */
	{ "compressed with zstd", BY_FILTER("zstd"), MAGIC("\x50\x2a\x4d\x18") },
	{ "compressed with xz", BY_FILTER("xz"), MAGIC("\3757zXZ\0") },
	{ "compressed with gzip", BY_FILTER("gzip"), MAGIC("\x1f\x8b\x08") },
	{ "compressed with bzip2", BY_FILTER("bzip2"), MAGIC("BZh") },
	{ "compressed with lz4", BY_FILTER("lz4"), MAGIC("\x04\x22\x4d\x18") },
	{ "a zip archive", "unpack it with 'unzip IMAGE'", MAGIC("PK\3\4") },
};

int wrapper_refuse(struct region file, struct fault *fault)
{
	char head[512] = "";

	if (region_read(file, 0, head, MIN(sizeof(head), file.size_bytes)) < 0)
		return 0;
	for (size_t i = 0; i < N_ELEMENTS(wrappers); i++)
		if (memcmp(head + wrappers[i].offset_bytes, wrappers[i].magic,
			   wrappers[i].magic_bytes) == 0)
			return fault_set(fault, -EMEDIUMTYPE, "it is %s, not a raw image; %s",
					 wrappers[i].name, wrappers[i].remedy);
	return 0;
}
