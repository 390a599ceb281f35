#include "recorder/devices.h"

#include "recorder/stream.h"

static _Atomic uint64_t in_use, described;
static _Atomic(CUcontext) noted[MAX_DEVICES];

static typeof(cuDeviceGetName) *_Atomic get_name; /* set last */
static typeof(cuDeviceGetAttribute) *_Atomic get_attribute;
static typeof(cuDeviceGetCount) *_Atomic get_count;
static typeof(cuDeviceGetUuid) *_Atomic get_uuid;

void devices_note_context(CUcontext context)
{
    size_t place = 0;
    uint32_t number;

    while (place < MAX_DEVICES - 1 && noted[place] && noted[place] != context)
        place++;
    if (context && noted[place] != context &&
        cupti.GetDeviceId(context, &number) == CUPTI_SUCCESS) {
        in_use |= number < MAX_DEVICES ? UINT64_C(1) << number : 0;
        noted[place] = context;
    }
}

bool devices_have_context_besides(CUcontext context)
{
    return noted[1] || (noted[0] && noted[0] != context);
}

void devices_find_driver(void)
{
    if (get_name)
        return;
    /* The first form gives all slices of one GPU the same. */
    get_uuid = cupti_driver_function("cuDeviceGetUuid_v2");
    get_attribute = DRIVER(cuDeviceGetAttribute);
    get_count = DRIVER(cuDeviceGetCount);
    get_name = DRIVER(cuDeviceGetName);
}

uint64_t devices_in_use(void)
{
    return in_use;
}

CUuuid devices_uuid(int number)
{
    CUuuid uuid = {0};

    devices_find_driver();
    if (get_uuid)
        get_uuid(&uuid, number);
    return uuid;
}

size_t devices_architectures(unsigned architectures[static MAX_DEVICES])
{
    size_t distinct = 0;
    int count, major, minor;

    if (!get_count || !get_attribute || get_count(&count) != CUDA_SUCCESS)
        return 0;
    for (int number = 0; number < count && number < MAX_DEVICES; number++) {
        if (get_attribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, number) ||
            get_attribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, number))
            continue;
        size_t place = 0;
        architectures[distinct] = (unsigned)(10 * major + minor);
        while (architectures[place] != architectures[distinct])
            place++;
        distinct += place == distinct;
    }
    return distinct;
}

static void describe_clocks(int number)
{
    struct record_device_clocks record = {
        .head = {.type = RECORD_DEVICE_CLOCKS, .id = (uint32_t)number}};

    get_attribute(&record.compute_minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, number);
    get_attribute(&record.sm_khz, CU_DEVICE_ATTRIBUTE_CLOCK_RATE, number);
    get_attribute(&record.memory_khz, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, number);
    get_attribute(&record.memory_bus_bits, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, number);
    stream_add_shared(STREAM_STATUS, &record, sizeof record, NULL);
}

static void describe(int number)
{
    struct record_device record = {.head = {.type = RECORD_DEVICE, .id = (uint32_t)number}};
    char name[256] = "";

    devices_find_driver();
    if (!get_name || !get_attribute || get_name(name, sizeof name - 1, number) != CUDA_SUCCESS)
        return;
    get_attribute(&record.sm_count, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, number);
    get_attribute(&record.compute_major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, number);
    memcpy(record.uuid, devices_uuid(number).bytes, sizeof record.uuid);
    stream_add_shared(STREAM_STATUS, &record, sizeof record, name);
    describe_clocks(number);
}

void devices_describe(void)
{
    static _Atomic uint64_t taken;
    uint64_t used = in_use, new = used & ~atomic_fetch_or(&taken, used);

    for (int number = 0; number < MAX_DEVICES; number++)
        if (new >> number & 1)
            describe(number);
    described |= new;
}

bool devices_are_described(void)
{
    return described == in_use;
}
