/* A test program is a list of scenarios, of which its first argument picks one. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition) expect(condition, #condition, __LINE__)

static inline void expect(int holds, const char *condition, int line)
{
    if (!holds) {
        fprintf(stderr, "line %d: %s\n", line, condition);
        exit(EXIT_FAILURE);
    }
}

struct scenario {
    const char *name;
    void (*run)(void);
};

// clang-format off
#define SCENARIO(function) {#function, function}
// clang-format on

#define SCENARIOS(...)                                                                             \
    int main(int argc, char **argv)                                                                \
    {                                                                                              \
        const struct scenario all[] = {__VA_ARGS__};                                               \
        for (size_t i = 0; argc == 2 && i < sizeof all / sizeof *all; i++)                         \
            if (strcmp(all[i].name, argv[1]) == 0)                                                 \
                return all[i].run(), EXIT_SUCCESS;                                                 \
        return fputs("no such scenario\n", stderr), EXIT_FAILURE;                                  \
    }
