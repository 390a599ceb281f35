#include "recorder/gpu_modules.h"

#include "base/in_job.h"
#include "recorder/kernel_bodies.h"
#include "recorder/known_cubins.h"
#include "recorder/library_code.h"
#include "recorder/writer.h"

static CUpti_SubscriberHandle our_subscriber;
static atomic_bool is_late, watches_launches;

/* MODULE_PROFILED then gives each launch's module, with its cubin. */
static void watch_launches(void)
{
    watches_launches = true;
    cupti.EnableCallback(true, our_subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                         CUPTI_CBID_RESOURCE_MODULE_PROFILED);
}

void gpu_modules_expect_late_start(void)
{
    is_late = true;
}

bool gpu_modules_is_late(void)
{
    return is_late;
}

void gpu_modules_watch(CUpti_SubscriberHandle subscriber)
{
    our_subscriber = subscriber;
    known_cubins_forget_modules();
    watches_launches = false;
    if (is_late)
        kernel_bodies_note_late_start();
    cupti.EnableCallback(true, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                         CUPTI_CBID_RESOURCE_MODULE_LOADED);
}

void gpu_modules_expect_launch(const char *name)
{
    if (is_late && !watches_launches &&
        !(name && library_code_is_all_known() && kernel_bodies_go_by_name(name)))
        watch_launches();
}

static uint32_t meet(const CUpti_ModuleResourceData *module)
{
    if (!module->pCubin || writer_is_closed)
        return 0;
    UNNOTICED;
    uint32_t number = known_cubins_read(module->pCubin, module->cubinSize);
    known_cubins_note_module(module->moduleId, number);
    return number;
}

/* Of jobs that have CUPTI from the start, few need each launch's module. */
void gpu_modules_note(CUpti_CallbackId id, const CUpti_ModuleResourceData *module)
{
    if (module && id == CUPTI_CBID_RESOURCE_MODULE_PROFILED)
        kernel_bodies_note_launch(known_cubins_number_of(module->moduleId) ?: meet(module));
    else if (module && meet(module) && kernel_bodies_have_rivals())
        watch_launches();
}
