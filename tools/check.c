/* nvtxauto check */
#include <stdio.h>
#include <stdlib.h>

#include "tools/cli.h"
#include "tools/install_paths.h"
#include "tools/job_setup.h"

static const char help[] =
    "usage: nvtxauto check RULES...\n"
    "\n"
    "Lists every problem as FILE:LINE: cause, and exits 1 if there are any.\n"
    "\n"
    "example: nvtxauto check job.rules\n";

int check_main(int argc, char **argv)
{
    int status = EXIT_SUCCESS;

    if (argc < 2)
        fail(EXIT_USAGE, "check needs a rules file: nvtxauto check RULES");
    offer_help(argv[1], help);
    for (int i = 1; i < argc; i++) {
        size_t count;
        if (check_rules_file(rules_path(argv[i]), &count))
            printf("%s: %zu rule%s, no problems\n", argv[i], count, count == 1 ? "" : "s");
        else
            status = EXIT_FAILURE;
    }
    return status;
}
