/* getrusage will not do: a process inherits its parent's peak. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static inline long resident_kb(void)
{
    FILE *file = fopen("/proc/self/statm", "r");
    char line[128], *second;

    if (!file || !fgets(line, sizeof line, file))
        abort();
    fclose(file);
    strtol(line, &second, 10);
    return strtol(second, NULL, 10) * (sysconf(_SC_PAGESIZE) / 1024);
}
