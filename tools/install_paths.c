#include "tools/install_paths.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "config/recording.h"
#include "tools/cli.h"

const char *command_path(void)
{
    static char *path;

    if (!path)
        path = realpath("/proc/self/exe", NULL);
    if (!path)
        fail(EXIT_FAILURE, "cannot tell where nvtxauto is: /proc/self/exe: %s", strerror(errno));
    return path;
}

static char *beside_command(const char *folder, const char *name)
{
    char *command = formatted("%s", command_path());
    char *relative = formatted("%s/%s/%s", dirname(command), folder, name);
    char *path = realpath(relative, NULL);

    free(command);
    free(relative);
    return path;
}

static char *find_own_file(const char *built_in, const char *installed_in, const char *name)
{
    char *path = beside_command(built_in, name);
    return path ? path : beside_command(installed_in, name);
}

static const char *needed_file(const char *built_in, const char *installed_in, const char *name)
{
    const char *path = find_own_file(built_in, installed_in, name);

    if (!path)
        fail(EXIT_FAILURE, "%s is not in %s, seen from %s", name, installed_in, command_path());
    return path;
}

const char *library_path(void)
{
    return needed_file("../interpose", INSTALLED_LIBRARY_DIR, LIBRARY_NAME);
}

const char *learning_tool_path(void)
{
    return needed_file(".", INSTALLED_LIBRARY_DIR "/nvtxauto", "libnvtxauto_learn.so");
}

const char *recorder_path(void)
{
    return needed_file("recorder", INSTALLED_LIBRARY_DIR "/nvtxauto", RECORDER_NAME);
}

const char *data_path(const char *name)
{
    return needed_file("data", INSTALLED_DATA_DIR, name);
}

const char *rules_path(const char *name)
{
    if (strchr(name, '/') || access(name, F_OK) == 0)
        return name;

    char *file = formatted("%s%s", name, strchr(name, '.') ? "" : ".rules");
    const char *shipped = find_own_file("../config/rules", INSTALLED_RULES_DIR, file);
    free(file);
    return shipped ? shipped : name;
}
