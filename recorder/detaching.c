#include "recorder/detaching.h"

#include <stdio.h>

#include "base/clock.h"
#include "config/settings.h"
#include "recorder/attachment.h"
#include "recorder/devices.h"
#include "recorder/gpu_idle.h"
#include "recorder/gpu_kinds.h"
#include "recorder/gpu_work.h"
#include "recorder/job_profiler.h"
#include "recorder/notes.h"

enum { FIRST_VERSION_THAT_DETACHES = 24 }; /* CUDA 12.6's */

/* The GPU works on meanwhile. If it is further behind than this, the host's speed hardly matters.
 */
static const int64_t longest_hold_ns = SECOND / 2;

/* With CUPTI 13.0, a process grows by about 60 kB each time that it is attached anew. */
enum { MOST_DETACHMENTS = 1000 };

static _Atomic unsigned detachments;

static const char *obstacle(bool is_alone)
{
    if (gpu_kinds_have_seen_graph())
        return "detaching it can crash a job that has CUDA graphs";
    if (job_profiler_has_run())
        return "the job has a profiler of its own";
    if (settings_want_counters())
        return "the counters are sampled with it";
    if (cupti.version < FIRST_VERSION_THAT_DETACHES || !gpu_idle_can_tell())
        return "detaching it needs a CUPTI and a driver of CUDA 12.6 or later";
    if (!is_alone)
        return "detaching it can crash a job in which other threads may use CUDA";
    if (devices_have_context_besides(gpu_idle_context()))
        return "the process uses several GPUs or contexts";
    if (detachments >= MOST_DETACHMENTS)
        return "it has been attached 1,000 times, and each time takes memory for good";
    return NULL;
}

static void note_staying(const char *reason)
{
    static const char *_Atomic noted;
    char text[300];

    if (atomic_exchange(&noted, reason) == reason)
        return;
    snprintf(text, sizeof text,
             "CUPTI stays attached outside the window, since %s; that makes a step 4 to 9%% longer "
             "where launches bound it",
             reason);
    notes_keep(text);
}

void detaching_foresee(bool is_alone)
{
    const char *reason = attachment_is_on() ? obstacle(is_alone) : NULL;

    if (reason)
        note_staying(reason);
}

static bool is_all_work_in(int64_t patience_ns)
{
    if (!gpu_idle_within(patience_ns))
        return false;
    cupti.ActivityFlushAll(0);
    return !gpu_work_awaits_buffer_up_to(gpu_work_newest_buffer());
}

bool detaching_try(bool is_alone)
{
    static bool has_held_in_vain;
    const char *reason = obstacle(is_alone);

    if (!reason && !is_all_work_in(has_held_in_vain ? 0 : longest_hold_ns)) {
        has_held_in_vain = true;
        reason = "detaching it needs an idle GPU";
    }
    if (reason) {
        note_staying(reason);
        return false;
    }
    devices_describe(); /* so that the collector has nothing left to ask the driver */
    if (!devices_are_described())
        return false;
    attachment_finalize();
    detachments++;
    return true;
}
