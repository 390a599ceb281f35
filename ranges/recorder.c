#include "ranges/recorder.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "config/launcher.h"
#include "ranges/log.h"
#include "ranges/nvtx.h"

static enum { UNDECIDED, UNWANTED, IS_TOOL, STANDS_ASIDE, NOT_FOUND } state;
static const char *other_tool;

/* bash has a setenv of its own, which must not run before its main. */
static void set_variable(const char *name, const char *value)
{
    typeof(setenv) *set = dlsym(RTLD_NEXT, "setenv");

    if (set)
        set(name, value, 1);
}

/* Where it is installed, and where it is built. */
static char *find_recorder(void)
{
    static const char *const folders[] = {"nvtxauto", "../tools/recorder"};
    char *found = NULL, *path;
    Dl_info self;

    char *library = dladdr(&state, &self) ? realpath(self.dli_fname, NULL) : NULL;
    for (size_t i = 0; library && !found && i < COUNT_OF(folders); i++) {
        if (asprintf(&path, "%.*s%s/" RECORDER_NAME, (int)(basename(library) - library), library,
                     folders[i]) < 0)
            break;
        found = realpath(path, NULL);
        free(path);
    }
    free(library);
    return found;
}

/* Jobs change directory, and a relative path means where they began. */
static void make_output_absolute(const char *output)
{
    char *directory = *output == '/' ? NULL : getcwd(NULL, 0), *path;

    if (directory && asprintf(&path, "%s/%s", directory, output) >= 0) {
        set_variable(OUTPUT_VARIABLE, path);
        free(path);
    }
    free(directory);
}

/* A rank founds a family of its own, since its launcher may start it more than once. */
static void join_family(void)
{
    const char *inherited = secure_getenv(FAMILY_VARIABLE);
    long long rank = launcher_from_environment().rank;
    struct timespec now;
    char family[64];

    if (inherited && strtoll(inherited, NULL, 10) == rank)
        return;
    clock_gettime(CLOCK_REALTIME, &now);
    snprintf(family, sizeof family, "%lld:%x.%lx.%lx", rank, getpid(), now.tv_sec, now.tv_nsec);
    set_variable(FAMILY_VARIABLE, family);
}

static void become_tool(const char *output)
{
    char *recorder = find_recorder();

    state = recorder ? IS_TOOL : NOT_FOUND;
    if (!recorder)
        return;
    set_variable(NVTX_TOOL_VARIABLE, recorder);
    make_output_absolute(output);
    join_family();
    free(recorder);
}

/* Each library's own copy of NVTX reads the variable once, so this cannot wait for a GPU call. */
__attribute__((constructor)) static void decide(void)
{
    const char *output = secure_getenv(OUTPUT_VARIABLE);
    int saved_errno = errno;

    if (state != UNDECIDED)
        return;
    if (!output || !*output || settings_disabled())
        state = UNWANTED;
    else if ((other_tool = recording_other_tool()))
        state = STANDS_ASIDE;
    else
        become_tool(output);
    errno = saved_errno;
}

void recorder_prepare(void)
{
    decide();
    if (state == STANDS_ASIDE)
        log_line(LOG_WARN,
                 "another profiler is attached (%s is set), so it records, and nothing is written "
                 "to " OUTPUT_VARIABLE,
                 other_tool);
    if (state == NOT_FOUND)
        log_line(LOG_WARN, "nothing is recorded: nvtxauto/" RECORDER_NAME
                           " is not in the folder that libnvtxauto.so is in");
}

bool recorder_is_wanted(void)
{
    return state > UNWANTED;
}

void recorder_request(enum request request)
{
    if (state == IS_TOOL)
        nvtx_mark(&(struct nvtx_range){.domain = nvtx_domain(REQUEST_DOMAIN),
                                       .name = "request",
                                       .has_payload = true,
                                       .payload = request});
}
