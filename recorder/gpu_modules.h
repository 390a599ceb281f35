/* CUPTI's callbacks for modules, which bring their machine code to kernel_bodies.h. */
#pragma once

#include "recorder/cupti.h"

/* Before CUPTI attaches to a running job, whose earlier modules it has missed. */
void gpu_modules_expect_late_start(void);
bool gpu_modules_is_late(void);

/* Once for each subscription. */
void gpu_modules_watch(CUpti_SubscriberHandle subscriber);

/* In the first callback of a kernel's launch. A late CUPTI is asked for modules only once a name
 * does not tell its code, since that holds the job while CUPTI unpacks them. */
void gpu_modules_expect_launch(const char *name);

/* For MODULE_LOADED and MODULE_PROFILED. */
void gpu_modules_note(CUpti_CallbackId id, const CUpti_ModuleResourceData *module);
