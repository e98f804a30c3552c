/* Decides when to look at a command's processes, and when its start is over. */
#include "record/process/sampler.h"

#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "base/syscalls.h"
#include "record/process/mappings.h"
#include "record/process/open_files.h"

#define NSEC_PER_MS UINT64_C(1000000)
#define MIN_PAUSE_NS NSEC_PER_MS
#define MAX_PAUSE_NS (999 * NSEC_PER_MS)
/* A pause is this many times as long as a look: longer if no CPU is idle. */
#define IDLE_PAUSE_FACTOR 2
#define BUSY_PAUSE_FACTOR 15
/* A start is over when less than this is newly seen or read from the disk, for a while. */
#define NOTABLE_BYTES (512 * KIB)
/* Reading more than this from the disk is the command's work, and no sign of a start. */
#define MAX_START_BYTES (512 * MIB)
#define IDLE_MS 3000
#define BUSY_MS 30000

struct look {
	struct sampler *sampler;
	struct page_log *log;
	int pagemap_fd;
	uint32_t time_ms;
	bool after_major_fault, is_last;
};

static int log_mapping(const struct mapping *mapping, void *context)
{
	const struct look *look = context;
	uint32_t number = look->sampler->start.n_looks;
	size_t n_chunks = look->log->n_chunks;
	struct mapping logged = *mapping;
	struct known_path *file;
	int r;

	logged.after_major_fault = look->after_major_fault;
	r = mapping_log_pages(&logged, look->pagemap_fd, 0, UINT64_MAX, look->log, look->time_ms);
	file = known_path_find(look->log, mapping->path);
	if (!file)
		return r;
	file->n_looks += TAKE(file->last_look, number) != number;
	file->stayed |= look->is_last;
	file->mapped_bytes =
		MAX(file->mapped_bytes, mapping->offset_bytes + mapping->end - mapping->start);
	file->n_new_chunks += look->log->n_chunks - n_chunks;
	return r;
}

/* The kernel counts major faults by process. Each new chunk may have had one, or been cached. */
static void share_faults(struct page_log *log, uint64_t n_faults, size_t n_new_chunks)
{
	for (struct known_path *file = NULL; (file = table_next(&log->paths, file));)
		file->n_waits +=
			(double)(TAKE(file->n_new_chunks, 0) * MIN(n_faults, n_new_chunks)) /
			(double)n_new_chunks;
}

static int log_mappings(struct look look, struct member *member)
{
	AUTO_CLOSE int pagemap_fd = openat(member->folder_fd, "pagemap", O_RDONLY | O_CLOEXEC);
	uint64_t n_faults = member->now.n_major_faults - member->looked.n_major_faults;
	size_t n_chunks = look.log->n_chunks;
	char path[PATH_MAX] = "";
	struct known_path *program;

	if (pagemap_fd < 0)
		return 0;
	look.pagemap_fd = pagemap_fd;
	look.after_major_fault = n_faults > 0;
	member->looked = member->now;
	look.sampler->start.n_looks++;
	if (mappings_visit(member->folder_fd, log_mapping, &look) == -E2BIG)
		return -E2BIG;
	if (look.log->n_chunks > n_chunks)
		share_faults(look.log, n_faults, look.log->n_chunks - n_chunks);
	(void)!readlinkat(member->folder_fd, "exe", path, sizeof(path) - 1);
	program = known_path_find(look.log, path);
	if (program)
		program->is_program = true;
	return 0;
}

/* The counts tell whether a look can show anything new. */
static int look_at_descriptors(struct look look, const struct member *member)
{
	const struct process_counts *now = &member->now, *before = &member->before;
	uint64_t read_bytes = now->read_bytes - MIN(now->read_bytes, before->read_bytes);
	uint64_t disk_bytes = now->disk_bytes - MIN(now->disk_bytes, before->disk_bytes);
	struct sampler *sampler = look.sampler;

	sampler->disk_bytes += disk_bytes;
	sampler->start.read_bytes += read_bytes;
	sampler->start.had_children |= now->n_child_faults != before->n_child_faults;
	sampler->quiet_work_ms += now->cpu_ms - MIN(now->cpu_ms, before->cpu_ms);
	if (now->waits_for_disk)
		sampler->quiet_work_ms += look.time_ms - sampler->last_look_ms;
	if (read_bytes == 0 && disk_bytes == 0 && now->waits_for_disk <= before->waits_for_disk)
		return 0;
	return open_files_log(member->folder_fd, read_bytes, disk_bytes > 0, look.log,
			      look.time_ms);
}

static unsigned pause_factor(const struct sampler *sampler)
{
	return sampler->family.n_runnable <= sampler->n_cpus ? IDLE_PAUSE_FACTOR
							     : BUSY_PAUSE_FACTOR;
}

/* Mappings cost far more to read than descriptors, and stay for longer, so they have own pauses. */
static int look_at_mappings(struct look look)
{
	struct sampler *sampler = look.sampler;
	uint64_t began_ns = sys_clock_ns(SYS_CLOCK_CPU);
	uint32_t n_looks = sampler->start.n_looks;
	int r = 0;

	if (!look.is_last && sys_clock_ns(SYS_CLOCK_UPTIME) - sampler->mappings_read_ns <
				     sampler->mappings_cost_ns * pause_factor(sampler))
		return 0;
	/* The youngest process is the likeliest to be gone in a moment. */
	for (size_t i = sampler->family.n_members; r >= 0 && i-- > 0;) {
		struct member *member = &sampler->family.members[i];

		if (!member->has_ended &&
		    (look.is_last || member->now.n_faults != member->looked.n_faults))
			r = log_mappings(look, member);
	}
	if (sampler->start.n_looks == n_looks)
		return r;
	sampler->mappings_cost_ns = sys_clock_ns(SYS_CLOCK_CPU) - began_ns;
	sampler->mappings_read_ns = sys_clock_ns(SYS_CLOCK_UPTIME);
	if (sampler->after_look && !look.is_last)
		sampler->after_look(sampler->context, look.log);
	return r;
}

/* Sets *ret_cost_ns to the CPU time of the part that every look has. */
static int look_at_all(struct sampler *sampler, struct page_log *log, bool is_last,
		       uint64_t *ret_cost_ns)
{
	struct look look = { sampler, log, .time_ms = source_time_ms(log), .is_last = is_last };
	uint64_t began_ns = sys_clock_ns(SYS_CLOCK_CPU);
	int r = 0;

	family_update(&sampler->family);
	for (size_t i = sampler->family.n_members; r >= 0 && i-- > 0;)
		if (!sampler->family.members[i].has_ended)
			r = look_at_descriptors(look, &sampler->family.members[i]);
	sampler->last_look_ms = look.time_ms;
	*ret_cost_ns = sys_clock_ns(SYS_CLOCK_CPU) - began_ns;
	return r < 0 ? r : look_at_mappings(look);
}

/* A command that computes or waits for the disk gets longer to show something new. */
static bool is_over(struct sampler *sampler, const struct page_log *log)
{
	uint64_t new_bytes = (uint64_t)log->n_chunks * CHUNK_PAGES * log->page_bytes +
			     MIN(sampler->disk_bytes, MAX_START_BYTES);

	if (new_bytes >= sampler->quiet_bytes + NOTABLE_BYTES) {
		sampler->quiet_bytes = new_bytes;
		sampler->quiet_since_ms = sampler->last_look_ms;
		sampler->quiet_work_ms = 0;
	}
	return sampler->family.n_running == 0 || page_log_is_crowded(log) ||
	       sampler->last_look_ms - sampler->quiet_since_ms >=
		       MIN(IDLE_MS + sampler->quiet_work_ms, BUSY_MS);
}

static int collect(struct source *source, struct page_log *log)
{
	struct sampler *sampler = (struct sampler *)source;
	uint64_t pause_ns;

	if (look_at_all(sampler, log, false, &pause_ns) < 0 || is_over(sampler, log))
		return 0;
	pause_ns *= pause_factor(sampler);
	nanosleep(&(struct timespec){ .tv_nsec = MIN(MAX(pause_ns, MIN_PAUSE_NS), MAX_PAUSE_NS) },
		  NULL);
	return 1;
}

/* A full log still holds the start, so it is no failure. */
static int finish(struct source *source, struct page_log *log)
{
	struct sampler *sampler = (struct sampler *)source;

	open_files_finish(log);
	look_at_all(sampler, log, true, &(uint64_t){ 0 });
	sampler->start.had_children |= sampler->family.n_members > 1;
	sampler->start.runs_on = sampler->family.n_running > 0;
	return 0;
}

int sampler_start(struct sampler *sampler, pid_t command)
{
	*sampler = (struct sampler){ { collect, finish }, .n_cpus = sysconf(_SC_NPROCESSORS_ONLN) };
	return family_start(&sampler->family, command);
}

void sampler_done(struct sampler *sampler)
{
	family_done(&sampler->family);
}
