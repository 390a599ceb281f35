/* An NVTX tool that does nothing, so that what is timed is the preload's own work. */
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <stdint.h>

static uintptr_t succeed(void)
{
    return 1;
}

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table)
{
    const NvtxExportTableCallbacks *callbacks = get_table(NVTX_ETID_CALLBACKS);
    NvtxFunctionTable table;
    unsigned size;

    if (!callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &table, &size))
        return 0;
    for (unsigned id = NVTX_CBID_CORE2_DomainMarkEx; id <= NVTX_CBID_CORE2_DomainCreateA; id++)
        *table[id] = (NvtxFunctionPointer)succeed;
    return 1;
}
