/* libcudnn_graph.so.9. It accepts any attribute, and runs every plan as one cuBLAS GEMM. */
#include <cublas_v2.h>
#include <cudnn.h>
#include <stdbool.h>

#include "standin.h"

/* A freed address is the first to be given out again. */
static bool in_use[256];

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t descriptorType,
                                           cudnnBackendDescriptor_t *descriptor)
{
    bool *slot = in_use;

    while (*slot)
        slot++;
    *slot = true;
    *descriptor = (cudnnBackendDescriptor_t)slot;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t descriptor)
{
    *(bool *)descriptor = false;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t descriptor)
{
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor,
                                       cudnnBackendAttributeName_t attributeName,
                                       cudnnBackendAttributeType_t attributeType,
                                       int64_t elementCount, const void *arrayOfElements)
{
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t descriptor,
                                       cudnnBackendAttributeName_t attributeName,
                                       cudnnBackendAttributeType_t attributeType,
                                       int64_t requestedElementCount, int64_t *elementCount,
                                       void *arrayOfElements)
{
    *elementCount = 1;
    if (attributeName == CUDNN_ATTR_ENGINE_NUMERICAL_NOTE)
        *(cudnnBackendNumericalNote_t *)arrayOfElements = CUDNN_NUMERICAL_NOTE_TENSOR_CORE;
    if (attributeName == CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION)
        *elementCount = 1 + snprintf(arrayOfElements, requestedElementCount, "{\"plan\": \"%p\"}",
                                     (void *)descriptor);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t executionPlan,
                                  cudnnBackendDescriptor_t variantPack)
{
    cublasHandle_t cublas;

    cublasCreate(&cublas);
    cublasSgemm(cublas, CUBLAS_OP_N, CUBLAS_OP_N, 2, 3, 4, NULL, NULL, 2, NULL, 4, NULL, NULL, 2);
    return CUDNN_STATUS_SUCCESS;
}
