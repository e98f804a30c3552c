/* Finds the hash tables of a systemd journal file. */
#include "record/journal.h"

#include <endian.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

/* The start of a journal file. The data hash table is the later of its two. */
struct journal_header {
	char signature[8];
	uint8_t unused[96];
	uint64_t data_table_offset, data_table_bytes;
};

#define MAX_INDEX_BYTES (16 * MIB)

bool journal_is_active(const char *path)
{
	/* An archived journal has an '@' in its name. */
	return fnmatch("/var/log/journal/*/*.journal", path, FNM_PATHNAME) == 0 &&
	       !strchr(path, '@');
}

int journal_add_index(const struct page_log *log, const struct traced_inode *journal,
		      const char *path, const char *real_path, struct profile *profile)
{
	AUTO_CLOSE int fd =
		open(real_path, O_RDONLY | O_NOATIME | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct use_range index = { .first_use_ms = page_log_read_time(log, journal->key, 0) };
	struct journal_header header;
	struct profile_entry *entry;
	int r;

	if (index.first_use_ms == TIME_UNKNOWN ||
	    pread(fd, &header, sizeof(header), 0) != (ssize_t)sizeof(header) ||
	    memcmp(header.signature, "LPKSHHRH", sizeof(header.signature)) != 0)
		return 0;
	index.length_bytes = le64toh(header.data_table_offset) + le64toh(header.data_table_bytes);
	if (index.length_bytes == 0 || index.length_bytes > MAX_INDEX_BYTES)
		return 0;

	r = profile_add(profile, path, USE_WRITTEN, index.first_use_ms, &entry);
	return r < 0 ? r : profile_add_range(profile, entry, index);
}
