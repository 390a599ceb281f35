/* Short, readable names for kernels. */
#pragma once

#include "ranges/text.h"

enum { KERNEL_NAME_SIZE = 256 };

/* The short name for a kernel's symbol. It lasts for good; NULL when no more can be kept. */
const char *kernel_name(const char *mangled);

/* Keeps the function's name and, of its template arguments, the words that say what it does:
 * "vectorized_elementwise_kernel<FillFunctor float>". `demangled` has no parameter list. */
void kernel_name_shorten(struct text *name, const char *demangled);
