/* libcudnn.so.9, which like the real one only passes calls to a sub-library, by the same names. */
#include <cudnn.h>
#include <dlfcn.h>

#define DISPATCH(name, ...)                                                                        \
    ((__typeof__(name) *)dlsym(dlopen("libcudnn_graph.so.9", RTLD_NOW), #name))(__VA_ARGS__)

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t descriptorType,
                                           cudnnBackendDescriptor_t *descriptor)
{
    return DISPATCH(cudnnBackendCreateDescriptor, descriptorType, descriptor);
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t descriptor)
{
    return DISPATCH(cudnnBackendDestroyDescriptor, descriptor);
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t descriptor)
{
    return DISPATCH(cudnnBackendFinalize, descriptor);
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor,
                                       cudnnBackendAttributeName_t attributeName,
                                       cudnnBackendAttributeType_t attributeType,
                                       int64_t elementCount, const void *arrayOfElements)
{
    return DISPATCH(cudnnBackendSetAttribute, descriptor, attributeName, attributeType,
                    elementCount, arrayOfElements);
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t descriptor,
                                       cudnnBackendAttributeName_t attributeName,
                                       cudnnBackendAttributeType_t attributeType,
                                       int64_t requestedElementCount, int64_t *elementCount,
                                       void *arrayOfElements)
{
    return DISPATCH(cudnnBackendGetAttribute, descriptor, attributeName, attributeType,
                    requestedElementCount, elementCount, arrayOfElements);
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t executionPlan,
                                  cudnnBackendDescriptor_t variantPack)
{
    return DISPATCH(cudnnBackendExecute, handle, executionPlan, variantPack);
}
