/* The recorder's side of CUPTI: attaching, switching on and off, collecting, and letting go. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Once the driver has started. Trouble is left for gpu_start to find again and tell. */
void gpu_attach_early(void);

/* At the first GPU call. */
void gpu_start(void);

/* Switches GPU records on or off, as the session is paused or not. */
void gpu_follow_session(void);

/* It stays so after a pause until the GPU has caught up. */
bool gpu_is_recording(void);

/* Takes the records that are complete. */
void gpu_collect(void);

/* The same, until all work launched so far is in. False if that took too long. */
bool gpu_drain(int64_t patience_ns);

/* Drains, and leaves CUPTI for good. False if we did not have it. */
bool gpu_finish(int64_t patience_ns);

/* Whether a call of CUPTI on this thread is our own. */
bool gpu_is_calling_cupti(void);

/* In a forked child. True if the parent had CUPTI. */
bool gpu_start_child(void);
