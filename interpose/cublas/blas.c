#include "interpose/cublas/blas.h"

void describe_blas(struct hooked *hooked, enum dtype dtype, int64_t m, int64_t n, int64_t k,
                   int64_t batch, double multiply_adds)
{
    struct call *call = &hooked->call;

    describe_op(hooked, OP_BLAS, DIRECTION_UNKNOWN);
    call_set_text(call, FIELD_DTYPE, dtype_names[dtype]);
    call_set_number(call, FIELD_M, m);
    call_set_number(call, FIELD_N, n);
    call_set_number(call, FIELD_K, k);
    call_set_number(call, FIELD_BATCH, batch);
    if (n > 0 && batch > 0)
        call_set_work(call, flops_of(dtype, multiply_adds * (double)batch));
}

void describe_gemv(struct hooked *hooked, enum dtype dtype, enum dtype out, int transpose,
                   int64_t m, int64_t n, int64_t batch)
{
    describe_blas(hooked, dtype, m, n, NONE, batch, (double)m * (double)n);
    call_set_dtypes(&hooked->call, dtype, dtype, out);
    call_set_text(&hooked->call, FIELD_TRANS, transpose_name(transpose));
}

static double triangle_of(double side)
{
    return side > 0 ? side * (side + 1) / 2 : 0;
}

double triangle(int64_t n)
{
    return triangle_of((double)n);
}

/* The entries more than `kept` diagonals below the main one. */
static double corner(double rows, double columns, double kept)
{
    return triangle_of(rows - kept - 1) - triangle_of(rows - kept - 1 - columns);
}

double band(int64_t m, int64_t n, int64_t below, int64_t above)
{
    double rows = (double)m, columns = (double)n;
    return rows * columns - corner(rows, columns, (double)below) -
           corner(columns, rows, (double)above);
}

static bool is_left(int side)
{
    return side == CUBLAS_SIDE_LEFT || side == 'L' || side == 'l';
}

double square_times(int side, int64_t m, int64_t n)
{
    return (double)m * (double)n * (double)(is_left(side) ? m : n);
}

double triangle_times(int side, int64_t m, int64_t n)
{
    return is_left(side) ? triangle(m) * (double)n : triangle(n) * (double)m;
}
