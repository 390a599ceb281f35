#include "interpose/cudnn/shapes.h"

enum dtype cudnn_dtype(cudnnDataType_t type)
{
    switch (type) {
    case CUDNN_DATA_DOUBLE: return DTYPE_FP64;
    case CUDNN_DATA_FLOAT: return DTYPE_FP32;
    case CUDNN_DATA_HALF: return DTYPE_FP16;
    case CUDNN_DATA_BFLOAT16: return DTYPE_BF16;
    case CUDNN_DATA_FP8_E4M3: return DTYPE_FP8_E4M3;
    case CUDNN_DATA_FP8_E5M2: return DTYPE_FP8_E5M2;
    case CUDNN_DATA_FP4_E2M1: return DTYPE_FP4_E2M1;
    case CUDNN_DATA_INT64: return DTYPE_INT64;
    case CUDNN_DATA_INT32: return DTYPE_INT32;
    case CUDNN_DATA_INT8:
    case CUDNN_DATA_INT8x4:
    case CUDNN_DATA_INT8x32: return DTYPE_INT8;
    case CUDNN_DATA_UINT8:
    case CUDNN_DATA_UINT8x4: return DTYPE_UINT8;
    default: return DTYPE_UNKNOWN;
    }
}

double tensor_elements(const struct tensor *tensor)
{
    double elements = tensor->rank > 0;

    for (int i = 0; i < tensor->rank; i++)
        elements *= (double)tensor->dims[i];
    return elements;
}

/* NULL where the strides fit both layouts, or neither. */
static const char *layout_of(const struct tensor *x)
{
    bool channels_last = x->strides[1] == 1, channels_first = x->strides[x->rank - 1] == 1;

    if (x->rank < 4 || channels_last == channels_first)
        return NULL;
    return channels_last ? "nhwc" : "nchw";
}

void shapes_set_spatial(struct call *call, enum field last, const int64_t *sizes, int count)
{
    for (int i = 0; i < count; i++)
        call_set_number(call, last - (count - 1 - i), sizes[i]);
}

void shapes_set_per_axis(struct call *call, enum field field, const int64_t *values, int count)
{
    bool agree = true;

    for (int i = 1; i < count; i++)
        agree &= values[i] == values[0];
    if (agree)
        call_set_number(call, field, values[0]);
    else
        shapes_set_spatial(call, field + MAX_SPATIAL_DIMS, values, count);
}

/* The layout and sizes: n, c, then d, h and w as far as the tensor has them. */
static void describe_sizes(struct call *call, const struct tensor *x)
{
    if (x->rank < 2 || x->rank > 2 + MAX_SPATIAL_DIMS) {
        if (x->rank > 0 && tensor_elements(x) < 0x1p63)
            call_set_number(call, FIELD_ELEMENTS, (int64_t)tensor_elements(x));
        return;
    }
    call_set_number(call, FIELD_N, x->dims[0]);
    call_set_number(call, FIELD_C, x->dims[1]);
    shapes_set_spatial(call, FIELD_W, x->dims + 2, x->rank - 2);
    call_set_text(call, FIELD_LAYOUT, layout_of(x));
}

void shapes_describe_on_tensor(struct call *call, enum op op, enum direction direction,
                               const char *mode, const struct tensor *x)
{
    call_set_op(call, op, direction);
    call_set_text(call, FIELD_MODE, mode);
    call_set_text(call, FIELD_DTYPE, dtype_names[x->dtype]);
    describe_sizes(call, x);
}

/* The graph API may give groups an axis of their own: x is then n g c..., and w is g k c... */
static struct tensor without_group_axis(const struct tensor *tensor, int group_axis, int rank)
{
    struct tensor merged = *tensor;

    if (tensor->rank == rank + 1) {
        merged.rank = rank;
        for (int i = group_axis; i < rank; i++) {
            merged.dims[i] = tensor->dims[i + 1];
            merged.strides[i] = tensor->strides[i + 1];
        }
        merged.dims[group_axis] *= tensor->dims[group_axis];
    }
    return merged;
}

static void describe_conv_dtypes(struct call *call, enum dtype x, enum dtype w, enum dtype y)
{
    if (call->direction == DIRECTION_FWD)
        call_set_dtypes(call, x, w, y);
    else if (call->direction == DIRECTION_DGRAD)
        call_set_dtypes(call, y, w, x);
    else
        call_set_dtypes(call, x, y, w);
}

void shapes_describe_conv(struct call *call, enum direction direction, const struct tensor *x,
                          const struct tensor *w, const struct tensor *y,
                          const struct window *window)
{
    int spatial = window->spatial_dims, rank = spatial + 2;
    struct tensor input = without_group_axis(x, 1, rank), output = without_group_axis(y, 1, rank);
    struct tensor filter = without_group_axis(w, 0, rank);

    call_set_op(call, OP_CONV, direction);
    if (spatial >= 1 && spatial <= MAX_SPATIAL_DIMS && input.rank == rank && filter.rank == rank &&
        output.rank == rank && filter.dims[1] > 0) {
        describe_sizes(call, &input);
        call_set_number(call, FIELD_K, filter.dims[0]);
        shapes_set_spatial(call, FIELD_S, filter.dims + 2, spatial);
        shapes_set_spatial(call, FIELD_Q, output.dims + 2, spatial);
        shapes_set_per_axis(call, FIELD_STRIDE, window->stride, spatial);
        shapes_set_per_axis(call, FIELD_PAD, window->pad, spatial);
        shapes_set_per_axis(call, FIELD_DILATION, window->dilation, spatial);
        call_set_number(call, FIELD_GROUPS, input.dims[1] / filter.dims[1]);
        call_set_work(call, 2 * tensor_elements(&output) * tensor_elements(&filter) /
                                (double)filter.dims[0]);
    }
    describe_conv_dtypes(call, x->dtype, w->dtype, y->dtype);
}
