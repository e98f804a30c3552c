/* Units, clean-up, errors and file helpers for every layer. Builds with glibc, musl and klibc. */
#pragma once

#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* musl has no macro of its own. */
#if !defined(__GLIBC__) && !defined(__KLIBC__)
#include "base/libc.h"
#endif

#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

#define N_ELEMENTS(array) (sizeof(array) / sizeof((array)[0]))
#ifndef MIN
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define PRINTF_LIKE(at) __attribute__((format(printf, at, (at) + 1)))
#define AUTO(destructor) __attribute__((cleanup(destructor)))
#define AUTO_FREE AUTO(freep)
#define AUTO_CLOSE AUTO(closep)

/* TAKE moves a value out of a variable, so that the variable's clean-up does nothing. */
#define TAKE(variable, empty)                                                                      \
	({                                                                                         \
		__typeof__(variable) taken = (variable);                                           \
		(variable) = (empty);                                                              \
		taken;                                                                             \
	})
#define TAKE_PTR(pointer) TAKE(pointer, NULL)
#define TAKE_FD(fd) TAKE(fd, -1)
#define TAKE_STRUCT(object) TAKE(object, (__typeof__(object)){ 0 })

void freep(void *pointer_address);
void closep(int *fd);

/* Makes room for n_needed elements in a heap array whose pointer and capacity are given. */
#define ARRAY_RESERVE(array, capacity, n_needed)                                                   \
	array_reserve(&(array), &(capacity), (n_needed), sizeof(__typeof__(*(array))))
int array_reserve(void *array_address, size_t *capacity, size_t n_needed, size_t element_bytes);

/* True if descriptors or memory ran out, which says nothing about the file being opened. */
static inline bool error_is_shortage(long error)
{
	return error == -EMFILE || error == -ENFILE || error == -ENOMEM;
}

/* The cause of a failure in words, where an errno says too little. The caller prints it. */
struct fault {
	char text[4608]; /* room for a path and a sentence */
};

/* Returns error, so that one statement describes and fails. fault may be NULL. */
int fault_set(struct fault *fault, int error, const char *format, ...) PRINTF_LIKE(3);
int fault_from_errno(struct fault *fault, int error);

/* Receives the messages of work that has several. The caller decides where they go. */
struct message_sink {
	void (*receive)(void *context, const char *format, va_list arguments);
	void *context;
};

void sink_send(const struct message_sink *sink, const char *format, ...) PRINTF_LIKE(2);

/* strerror() of a negative errno, with a remedy where there is a usual one. */
const char *error_text(int error);

/* Reads to the end and appends a NUL. -EFBIG past max_bytes, with no read if the size is known. */
int read_whole_fd(int fd, size_t max_bytes, char **ret, size_t *ret_bytes);
int read_whole_file(int dir_fd, const char *path, size_t max_bytes, char **ret, size_t *ret_bytes);

/* For one-line files such as those of sysfs. The line end is dropped. */
int read_line_file(int dir_fd, const char *path, char *buffer, size_t buffer_bytes);
int read_number_file(int dir_fd, const char *path, uint64_t *ret);

int write_all(int fd, const void *bytes, size_t n_bytes);

/* After a power cut the path holds the old bytes or the new. Not in the replayer. */
int write_file_atomically(const char *path, const void *bytes, size_t n_bytes, unsigned mode);

/* Removes temporary files left by a power cut. The caller must lock other writers out. */
void remove_unfinished_files(const char *path);

/* True if path is folder or lies beneath it. Both are absolute, with no trailing slash but "/". */
bool path_is_under(const char *path, const char *folder);

/* As "1.5 MiB". The macro's result lasts until the end of the enclosing block. */
#define SIZE_TEXT_BYTES 32
#define SIZE_TEXT(bytes) format_size((char[SIZE_TEXT_BYTES]){ 0 }, bytes)
const char *format_size(char buffer[SIZE_TEXT_BYTES], uint64_t bytes);

#define UUID_TEXT_BYTES 37
const char *format_uuid(char buffer[UUID_TEXT_BYTES], const uint8_t uuid[16]);

static inline const char *plural(uint64_t n)
{
	return n == 1 ? "" : "s";
}
