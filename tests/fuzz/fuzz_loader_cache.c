/* Any bytes, as ld.so.cache and as ld.so.conf, are ignored or give only valid paths. */
#include <string.h>

#include "predict/loader_config.h"
#include "tests/fuzz/scratch_root.h"

int LLVMFuzzerInitialize(int *n_arguments, char ***arguments)
{
	(void)n_arguments, (void)arguments;
	scratch_root_make();
	scratch_root_add_folder("etc");
	scratch_root_add_folder("etc/conf.d");
	scratch_root_add_link("etc/ld.so.conf", "ld.so.cache");
	scratch_root_add_link("etc/conf.d/a.conf", "../ld.so.cache");
	scratch_root_add_link("etc/conf.d/b.conf", "b.conf");
	scratch_root_add_link("etc/ld-musl-x86_64.path", "ld.so.cache");
	return 0;
}

static int check_path(void *context, const char *path)
{
	const struct text *cache = &((const struct loader_config *)context)->cache;

	if (*path &&
	    (path < cache->at || path + strlen(path) > cache->end || strlen(path) > MAX_PATH_BYTES))
		abort();
	return 0;
}

static void check_config(const char *interpreter, unsigned machine, unsigned byte_order)
{
	/* "running" turns on the glibc-hwcaps levels of this CPU. */
	const struct predict_options options = { .running = true };
	const struct elf_object program = {
		.interpreter = interpreter,
		.header = { .e_ident = { [EI_CLASS] = ELFCLASS64, [EI_DATA] = byte_order },
			    .e_machine = machine },
	};
	AUTO(prediction_done) struct prediction prediction = { .options = &options };
	AUTO(loader_config_done) struct loader_config config = { 0 };

	if (fsmap_reader_new(scratch_root.map, &prediction.reader) < 0 ||
	    loader_config_load(&config, &prediction, &program, interpreter) < 0)
		abort();
	for (void *name = NULL; (name = table_next(&config.first_cached, name));)
		loader_config_cached(&config, table_key(name), check_path, &config);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t n_bytes)
{
	scratch_root_write("etc/ld.so.cache", bytes, n_bytes);
	check_config("/lib/ld.so", EM_X86_64, ELFDATA2LSB);
	/* Includes are slow to follow, and the same in either byte order. */
	if (!memmem(bytes, n_bytes, "include", strlen("include")))
		check_config("/lib/ld.so", EM_S390, ELFDATA2MSB);
	check_config("/lib/ld-musl-x86_64.so.1", EM_X86_64, ELFDATA2LSB);
	return 0;
}
