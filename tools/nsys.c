/* nvtxauto nsys */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/cli.h"
#include "tools/install_paths.h"
#include "tools/job_setup.h"
#include "tools/nsys_find.h"
#include "tools/nsys_options.h"
#include "tools/supervise.h"

#define REPORT_SUFFIX ".nsys-rep"

static const char help[] =
    "usage: nvtxauto nsys [-r RULES] [-o OUT] [nsys options] -- COMMAND...\n"
    "\n"
    "Records the command with Nsight Systems, with its GPU calls in named ranges.\n"
    "\n"
    "  -r, --rules RULES   a rules file, or by-shape, calls-only or pytorch-quiet\n"
    "  -o, --output OUT    write OUT.nsys-rep (default: report1, report2, ...)\n"
    "\n"
    "Other options go to 'nsys profile'.\n"
    "\n"
    "example: nvtxauto nsys -r job.rules -o train --export=sqlite -- python train.py\n";

/* nsys finds this out only once the job has run, and then leaves the report in /tmp. */
static void refuse_to_collide(const struct nsys_options *options)
{
    if (!options->output || options->overwrites || strchr(options->output, '%'))
        return;

    const char *suffix = strrchr(options->output, '.');
    bool has_suffix = suffix && strcmp(suffix, REPORT_SUFFIX) == 0;
    char *report = formatted("%s%s", options->output, has_suffix ? "" : REPORT_SUFFIX);
    if (access(report, F_OK) == 0)
        fail(EXIT_FAILURE, "%s exists; choose another -o, or add --force-overwrite=true", report);
    free(report);
}

static char **joined(char **first, char *const *second)
{
    size_t first_count = 0, second_count = 0;

    while (first && first[first_count])
        first_count++;
    while (second[second_count])
        second_count++;
    char **both = allocated(reallocarray(first, first_count + second_count + 1, sizeof *both));
    memcpy(both + first_count, second, (second_count + 1) * sizeof *both);
    return both;
}

int nsys_main(int argc, char **argv)
{
    struct nsys_options options = nsys_options_read(argv + 1, help);

    (void)argc;
    setup_rules(options.rules);
    preloadable_library();
    refuse_to_collide(&options);
    char *nsys = nsys_find();
    nsys_warn_of_missing_libraries(nsys);

    /* The preload is set inside nsys, so that nsys's own processes do without it. */
    struct supervisor supervisor = supervisor_prepare();
    char **line = joined(NULL, (char *[]){nsys, "profile", NULL});
    line = joined(line, options.for_nsys);
    /* That nsys (2025.3) fails on XLA's own ranges, and drops seconds of other events with them. */
    if (nsys_is_inside_nsight_compute(nsys) && !options.filters_domains)
        line = joined(line, (char *[]){"--nvtx-domain-exclude=TSL", NULL});
    line = joined(line, (char *[]){(char *)command_path(), "run", ("--" SUPERVISOR_OPTION),
                                   supervisor.token, NULL});
    if (options.rules) /* by name, since nsys can be told to drop the environment */
        line = joined(line, (char *[]){"--rules", getenv("NVTXAUTO_RULES"), NULL});
    line = joined(line, (char *[]){"--", NULL});
    line = joined(line, options.command);

    int status = supervisor_run(&supervisor, line);
    free(line);
    return status;
}
