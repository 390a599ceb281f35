#include "tools/recorder/devices.h"

#include "tools/recorder/stream.h"

static _Atomic uint64_t in_use;

void devices_note_context(CUcontext context)
{
    static _Thread_local CUcontext previous;
    uint32_t number;

    if (context && context != previous && cupti.GetDeviceId(context, &number) == CUPTI_SUCCESS) {
        in_use |= number < MAX_DEVICES ? UINT64_C(1) << number : 0;
        previous = context;
    }
}

uint64_t devices_in_use(void)
{
    return in_use;
}

CUuuid devices_uuid(int number)
{
    /* The first form gives all slices of one GPU the same. */
    typeof(cuDeviceGetUuid) *get_uuid = cupti_driver_function("cuDeviceGetUuid_v2");
    CUuuid uuid = {0};

    if (get_uuid)
        get_uuid(&uuid, number);
    return uuid;
}

static void describe(int number)
{
    typeof(cuDeviceGetName) *get_name = DRIVER(cuDeviceGetName);
    typeof(cuDeviceGetAttribute) *get = DRIVER(cuDeviceGetAttribute);
    struct record_device record = {.head = {.type = RECORD_DEVICE, .id = (uint32_t)number}};
    char name[256] = "";

    if (!get_name || !get || get_name(name, sizeof name - 1, number) != CUDA_SUCCESS)
        return;
    get(&record.sm_count, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, number);
    get(&record.compute_major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, number);
    memcpy(record.uuid, devices_uuid(number).bytes, sizeof record.uuid);
    streams_add_shared(STREAM_STATUS, &record, sizeof record, name);
}

void devices_describe(void)
{
    static _Atomic uint64_t described;
    uint64_t used = in_use, new = used & ~atomic_fetch_or(&described, used);

    for (int number = 0; number < MAX_DEVICES; number++)
        if (new >> number & 1)
            describe(number);
}
