/* The GPUs that the process uses, by CUDA's numbers for them. */
#pragma once

#include "recorder/cupti.h"

enum { MAX_DEVICES = 64 };

/* Cheap enough for every launch. */
void devices_note_context(CUcontext context);

/* Of those that were noted. */
bool devices_have_context_besides(CUcontext context);

/* Best done at the start: it takes the loader's lock, and a constructor that holds that lock may
 * later wait for a thread that ends a step. */
void devices_find_driver(void);

/* A bit for each. */
uint64_t devices_in_use(void);

/* Records the name and size of those that are new. Not from inside a callback. */
void devices_describe(void);
bool devices_are_described(void);

/* Those of all GPUs that the process can see, each once: 90 for sm_90. Gives their count, which is
 * 0 before devices_find_driver. */
size_t devices_architectures(unsigned architectures[static MAX_DEVICES]);

/* All zeros if the driver does not say. */
CUuuid devices_uuid(int number);
