#include "config/settings.h"

#include <stdlib.h>
#include <sys/auxv.h>

#include "config/vocabulary.h"

/* An empty variable counts as unset. */
static const char *variable(const char *name)
{
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

static int64_t launcher_rank(void)
{
    /* Innermost launcher first: torchrun started by srun sets RANK over one SLURM_PROCID. */
    static const char *const names[] = {"RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK",
                                        "SLURM_PROCID"};

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *value = variable(names[i]);
        char *end = NULL;
        long long rank = value ? strtoll(value, &end, 10) : -1;
        if (rank >= 0 && *end == '\0')
            return rank;
    }
    return 0;
}

struct settings settings_from_environment(void)
{
    static const char *const levels[] = {
        [LOG_QUIET] = "quiet", [LOG_WARN] = "warn", [LOG_INFO] = "info", [LOG_DEBUG] = "debug"};
    const char *level_name = variable("NVTXAUTO_LOG");
    int level = level_name ? word_index(WORD_LIST(levels), level_name) : LOG_WARN;

    return (struct settings){
        .rules_path = variable("NVTXAUTO_RULES"),
        .log_level = level < 0 ? LOG_WARN : (enum log_level)level,
        .bad_log_level = level < 0 ? level_name : NULL,
        .rank = launcher_rank(),
    };
}

bool settings_disabled(void)
{
    static const char *const negatives[] = {"0", "no", "false", "off"};
    const char *value = variable("NVTXAUTO_DISABLE");

    /* NVTX loads the library that a variable names, which a setuid program must not do. */
    return getauxval(AT_SECURE) || (value && word_index(WORD_LIST(negatives), value) < 0);
}
