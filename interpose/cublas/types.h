/* cuBLAS's data types, precisions and transposes, in our words. */
#pragma once

#include <cublasLt.h>
#include <cublasXt.h>

#include "interpose/hook.h"

/* The headers give these to C++ alone. Only pointers to them are passed. */
typedef struct opaque_half __half;            // NOLINT(bugprone-reserved-identifier)
typedef struct opaque_bfloat16 __nv_bfloat16; // NOLINT(bugprone-reserved-identifier)

/* The type that a pointer points at. The pointer is not evaluated. */
// clang-format off
#define DTYPE_OF(pointer) _Generic((const __typeof__(*(pointer)) *)0,                              \
    const double *: DTYPE_FP64, const float *: DTYPE_FP32, const __half *: DTYPE_FP16,             \
    const __nv_bfloat16 *: DTYPE_BF16, const unsigned char *: DTYPE_UINT8,                         \
    const cuDoubleComplex *: DTYPE_COMPLEX128, const cuComplex *: DTYPE_COMPLEX64)
// clang-format on

enum dtype cuda_dtype(cudaDataType type);

static inline bool is_single_precision(enum dtype dtype)
{
    return dtype == DTYPE_FP32 || dtype == DTYPE_COMPLEX64;
}

static inline bool is_double_precision(enum dtype dtype)
{
    return dtype == DTYPE_FP64 || dtype == DTYPE_COMPLEX128;
}

/* 2 for each real multiply-add, and 8 for each complex one. */
double flops_of(enum dtype dtype, double multiply_adds);

/* "N", "T" or "C", from a cublasOperation_t or from the first cuBLAS API's letter; else NULL. */
const char *transpose_name(int operation);
const char *transpose_pair_name(int a, int b);

/* The `math` that a compute type asks for. NULL where it leaves that to the handle. */
const char *math_of_compute_type(cublasComputeType_t compute, enum dtype inputs);
