// Builds only with -D REAL=... and -I include.
#include "options.h"
#include <offset.h>
#ifdef CUDA
#include <cuda_runtime.h>
#endif

KERNEL(shift)(IN(real_t) x, OUT(real_t) y, count_t n)
{
    int i = get_global_id(0);
    if (i < n)
        y[i] = x[i] * SCALE + OFFSET;
}
