/* Describes the cuBLAS routines other than GEMM. */
#pragma once

#include "interpose/cublas/types.h"

/* `multiply_adds` is for one problem of the batch, and 0 for a routine that is not made of them. */
void describe_blas(struct hooked *hooked, enum dtype dtype, int64_t m, int64_t n, int64_t k,
                   int64_t batch, double multiply_adds);
void describe_gemv(struct hooked *hooked, enum dtype dtype, enum dtype out, int transpose,
                   int64_t m, int64_t n, int64_t batch);

/* The entries in an n by n triangle with its diagonal, and in a band of an m by n matrix. */
double triangle(int64_t n);
double band(int64_t m, int64_t n, int64_t below, int64_t above);

/* The multiply-adds in a square or triangular matrix on one side of an m by n one. */
double square_times(int side, int64_t m, int64_t n);
double triangle_times(int side, int64_t m, int64_t n);
