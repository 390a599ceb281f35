/* What the preload, the recorder and `nvtxauto profile` agree on. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define RECORDER_NAME "libnvtxauto_record.so"

#define OUTPUT_VARIABLE "NVTXAUTO_OUTPUT"
#define MAX_SIZE_VARIABLE "NVTXAUTO_MAX_SIZE"
#define COUNTERS_VARIABLE "NVTXAUTO_COUNTERS"
#define CUPTI_VARIABLE "NVTXAUTO_CUPTI"

/* Shared by the first process of a job or rank and its descendants. It is not for users. */
#define FAMILY_VARIABLE "NVTXAUTO_FAMILY"

#define NVTX_TOOL_VARIABLE "NVTX_INJECTION64_PATH"

#define DEFAULT_MAX_SIZE (UINT64_C(1) << 30)
#define LEAST_MAX_SIZE (UINT64_C(1) << 16)

/* The preload asks with a mark in this domain, whose payload is the request. */
#define REQUEST_DOMAIN "nvtxauto recorder"

enum request {
    REQUEST_ATTACH = 1, /* once the driver has started, so before the job's first copies */
    REQUEST_START,      /* at the first GPU call */
    REQUEST_PAUSE,      /* outside the step window */
    REQUEST_RESUME,
    REQUEST_FLUSH,
    REQUEST_YIELD, /* someone is about to use CUPTI */
};

/* Reads "500M", "2GB" or "1.5 GiB". Returns what is wrong with the text, or NULL. */
const char *recording_parse_size(uint64_t *bytes, const char *text);

bool recording_is_recorder(const char *path);

/* The variable that shows another profiler to be attached, or NULL. */
const char *recording_other_tool(void);
