/* libcublas.so.MAJOR */
#include <cublas_v2.h>

#include "standin.h"

struct cublasContext {
    cublasMath_t math;
};

static void (*during_gemm)(void);

void standin_during_gemm(void (*callback)(void))
{
    during_gemm = callback;
}

cublasStatus_t cublasCreate(cublasHandle_t *handle)
{
    *handle = calloc(1, sizeof **handle);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode)
{
    handle->math = mode;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGetMathMode(cublasHandle_t handle, cublasMath_t *mode)
{
    *mode = handle->math;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSgemm(cublasHandle_t handle, cublasOperation_t transa,
                           cublasOperation_t transb, int m, int n, int k, const float *alpha,
                           const float *A, int lda, const float *B, int ldb, const float *beta,
                           float *C, int ldc)
{
    standin_trace("cublas %d sgemm %d %d %d %d %d %p %p %d %p %d %p %p %d errno=%d", MAJOR, transa,
                  transb, m, n, k, (const void *)alpha, (const void *)A, lda, (const void *)B, ldb,
                  (const void *)beta, (void *)C, ldc, errno);
    if (m < 0) {
        errno = ERANGE;
        return CUBLAS_STATUS_INVALID_VALUE;
    }
    if (during_gemm)
        during_gemm();
    standin_launch("standin_sgemm");
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasScopy(cublasHandle_t handle, int n, const float *x, int incx, float *y,
                           int incy)
{
    standin_launch("standin_copy");
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSaxpy(cublasHandle_t handle, int n, const float *alpha, const float *x,
                           int incx, float *y, int incy)
{
    standin_launch("standin_axpy");
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSdot(cublasHandle_t handle, int n, const float *x, int incx, const float *y,
                          int incy, float *result)
{
    standin_launch("standin_dot");
    return CUBLAS_STATUS_SUCCESS;
}
