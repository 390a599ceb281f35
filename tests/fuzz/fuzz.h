/* What the fuzz targets share. scripts/fuzz runs them; other builds replay their seeds as tests. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : broken(#condition, __FILE__, __LINE__))

_Noreturn static inline void broken(const char *condition, const char *file, int line)
{
    fprintf(stderr, "%s:%d: does not hold: %s\n", file, line, condition);
    abort();
}

/* Up to the first NUL, in a block of just that size so that a read past it is caught. */
static inline char *text_of(const void *bytes, size_t size)
{
    char *text = strndup(bytes, size);

    REQUIRE(text);
    return text;
}
