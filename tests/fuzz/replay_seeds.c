/* Stands in for libFuzzer: gives a target each file in the folder that is its argument. */
#include <glob.h>
#include <unistd.h>

#include "fuzz.h"

int main(int argc, char **argv)
{
    static uint8_t bytes[1 << 20];
    glob_t seeds;

    REQUIRE(argc == 2 && chdir(argv[1]) == 0 && glob("*", 0, NULL, &seeds) == 0);
    for (size_t i = 0; i < seeds.gl_pathc; i++) {
        FILE *seed = fopen(seeds.gl_pathv[i], "rb");
        REQUIRE(seed);
        size_t size = fread(bytes, 1, sizeof bytes, seed);
        REQUIRE(feof(seed) && fclose(seed) == 0);
        fprintf(stderr, "%s\n", seeds.gl_pathv[i]);
        LLVMFuzzerTestOneInput(bytes, size);
    }
    globfree(&seeds);
    return EXIT_SUCCESS;
}
