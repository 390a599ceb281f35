/* cuBLASLt's descriptors and getters are the real library's, since reading them is part of our
 * cost. */
#pragma once

#include <dlfcn.h>
#include <stdlib.h>

#define REAL_LT(name) ((__typeof__(name) *)dlsym(dlopen(getenv("REAL_CUBLASLT"), RTLD_NOW), #name))
