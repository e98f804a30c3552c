/* Merged into system/block_device.h. */
#include "system/block_device.h"
