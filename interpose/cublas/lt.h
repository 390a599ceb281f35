/* Describes cuBLASLt's calls. Their descriptors are read afresh each time, since jobs change them
 * in place, copy them and keep them on the stack. */
#pragma once

#include "interpose/cublas/types.h"

void describe_lt_matmul(struct hooked *hooked, cublasLtMatmulDesc_t operation,
                        cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                        cublasLtMatrixLayout_t d);
void describe_lt_transform(struct hooked *hooked, cublasLtMatrixLayout_t a,
                           cublasLtMatrixLayout_t c);
