/* All that the expressions in hooks.txt may use. */
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#include "interpose/collective.h"
#include "interpose/cublas/blas.h"
#include "interpose/cublas/gemm.h"
#include "interpose/cublas/lt.h"
#include "interpose/cudnn/backend.h"
#include "interpose/cudnn/legacy.h"
#include "interpose/launch.h"
#include "interpose/lookup.h"
