/* All that the replayer needs of zlib. klibc includes zlib; musl and glibc do not. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define CRC32_POLYNOMIAL 0xedb88320

static inline uint32_t crc32(uint32_t crc, const uint8_t *bytes, size_t n_bytes)
{
	static uint32_t table[256];

	for (uint32_t byte = 0; !table[255]; byte++) {
		uint32_t rest = byte;

		for (int bit = 0; bit < 8; bit++)
			rest = rest >> 1 ^ (rest & 1 ? CRC32_POLYNOMIAL : 0);
		table[byte] = rest;
	}
	crc = ~crc;
	for (size_t i = 0; i < n_bytes; i++)
		crc = crc >> 8 ^ table[(crc ^ bytes[i]) & 0xff];
	return ~crc;
}
