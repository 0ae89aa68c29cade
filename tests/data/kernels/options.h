#ifndef OPTIONS_H
#define OPTIONS_H
#include "options.h"

#ifndef SCALE
#define SCALE 2
#endif
#define KERNEL(name) __kernel void name##_kernel
#define IN(type) __global const type *
#define OUT(type) __global type *
typedef REAL real_t;
typedef unsigned count_t;
#endif
