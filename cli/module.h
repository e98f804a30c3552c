/* Nothing is exported any more. */
#pragma once

#define MODULE_EXPORT
