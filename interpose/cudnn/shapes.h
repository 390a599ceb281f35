/* Tensors and windows, as both of cuDNN's APIs come to them, and the fields that they give a call.
 */
#pragma once

#include <cudnn.h>

#include "interpose/hook.h"

enum { MAX_TENSOR_RANK = CUDNN_DIM_MAX, MAX_SPATIAL_DIMS = 3 };

/* All zeros is a tensor of which nothing is known. */
struct tensor {
    enum dtype dtype;
    int rank;
    int64_t dims[MAX_TENSOR_RANK], strides[MAX_TENSOR_RANK];
};

struct window {
    int spatial_dims;
    int64_t stride[MAX_SPATIAL_DIMS], pad[MAX_SPATIAL_DIMS], dilation[MAX_SPATIAL_DIMS];
};

enum dtype cudnn_dtype(cudnnDataType_t type);

double tensor_elements(const struct tensor *tensor);

/* An operation that its one tensor describes, such as a norm or an activation. */
void shapes_describe_on_tensor(struct call *call, enum op op, enum direction direction,
                               const char *mode, const struct tensor *x);

/* Sets `count` sizes, which belong to the last of the three fields that end in `last`. */
void shapes_set_spatial(struct call *call, enum field last, const int64_t *sizes, int count);

/* Sets the field if the axes agree, and otherwise the field for each axis. */
void shapes_set_per_axis(struct call *call, enum field field, const int64_t *values, int count);

/* x, w and y are those of the forward convolution, or their gradients. */
void shapes_describe_conv(struct call *call, enum direction direction, const struct tensor *x,
                          const struct tensor *w, const struct tensor *y,
                          const struct window *window);
