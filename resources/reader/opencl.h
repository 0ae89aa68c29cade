// The types and constants that an OpenCL compiler knows without being told. libclang supplies the
// built-in functions itself. Only types matter here: the driver compiles the real thing.
#define __opencl_c_named_address_space_builtins 1
#define cl_khr_subgroup_shuffle 1
#define cl_khr_subgroup_ballot 1

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;
typedef __INTPTR_TYPE__ intptr_t;
typedef __UINTPTR_TYPE__ uintptr_t;
typedef uint cl_mem_fence_flags;

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define CLVIZ_VECTOR(type, n) typedef type type##n __attribute__((ext_vector_type(n)));
#define CLVIZ_VECTORS(type) CLVIZ_VECTOR(type, 2) CLVIZ_VECTOR(type, 3) CLVIZ_VECTOR(type, 4) \
                            CLVIZ_VECTOR(type, 8) CLVIZ_VECTOR(type, 16)
CLVIZ_VECTORS(char) CLVIZ_VECTORS(uchar) CLVIZ_VECTORS(short) CLVIZ_VECTORS(ushort)
CLVIZ_VECTORS(int) CLVIZ_VECTORS(uint) CLVIZ_VECTORS(long) CLVIZ_VECTORS(ulong)
CLVIZ_VECTORS(half) CLVIZ_VECTORS(float) CLVIZ_VECTORS(double)

typedef enum {
    memory_scope_work_item, memory_scope_work_group, memory_scope_device,
    memory_scope_all_svm_devices, memory_scope_sub_group, memory_scope_all_devices = 3
} memory_scope;
typedef enum {
    memory_order_relaxed, memory_order_acquire = 2, memory_order_release, memory_order_acq_rel,
    memory_order_seq_cst
} memory_order;
typedef int clk_profiling_info;
typedef int kernel_enqueue_flags_t;
typedef struct { int unused; } ndrange_t;

int printf(constant const char *format, ...);

#define NULL 0
#define CLK_LOCAL_MEM_FENCE 1
#define CLK_GLOBAL_MEM_FENCE 2
#define CLK_IMAGE_MEM_FENCE 4
#define CLK_NORMALIZED_COORDS_FALSE 0
#define CLK_NORMALIZED_COORDS_TRUE 1
#define CLK_ADDRESS_NONE 0
#define CLK_ADDRESS_CLAMP_TO_EDGE 2
#define CLK_ADDRESS_CLAMP 4
#define CLK_ADDRESS_REPEAT 6
#define CLK_ADDRESS_MIRRORED_REPEAT 8
#define CLK_FILTER_NEAREST 0x10
#define CLK_FILTER_LINEAR 0x20
enum {
    CLK_R = 0x10B0, CLK_A, CLK_RG, CLK_RA, CLK_RGB, CLK_RGBA, CLK_BGRA, CLK_ARGB, CLK_INTENSITY,
    CLK_LUMINANCE, CLK_Rx, CLK_RGx, CLK_RGBx,
    CLK_SNORM_INT8 = 0x10D0, CLK_SNORM_INT16, CLK_UNORM_INT8, CLK_UNORM_INT16, CLK_UNORM_SHORT_565,
    CLK_UNORM_SHORT_555, CLK_UNORM_INT_101010, CLK_SIGNED_INT8, CLK_SIGNED_INT16, CLK_SIGNED_INT32,
    CLK_UNSIGNED_INT8, CLK_UNSIGNED_INT16, CLK_UNSIGNED_INT32, CLK_HALF_FLOAT, CLK_FLOAT
};

#define CHAR_BIT 8
#define CHAR_MAX 127
#define CHAR_MIN (-128)
#define SCHAR_MAX 127
#define SCHAR_MIN (-128)
#define UCHAR_MAX 255
#define SHRT_MAX 32767
#define SHRT_MIN (-32768)
#define USHRT_MAX 65535
#define INT_MAX __INT_MAX__
#define INT_MIN (-__INT_MAX__ - 1)
#define UINT_MAX 0xffffffffU
#define LONG_MAX __LONG_MAX__
#define LONG_MIN (-__LONG_MAX__ - 1)
#define ULONG_MAX 0xffffffffffffffffUL
#define FP_ILOGB0 INT_MIN
#define FP_ILOGBNAN INT_MAX

#define INFINITY (1.0f / 0.0f)
#define NAN (0.0f / 0.0f)
#define HUGE_VALF INFINITY
#define HUGE_VAL (1.0 / 0.0)
#define MAXFLOAT __FLT_MAX__
#define HALF_MAX 65504.0h
#define HALF_MIN 0x1p-14h
#define HALF_EPSILON 0x1p-10h
#define FLT_MAX __FLT_MAX__
#define FLT_MIN __FLT_MIN__
#define FLT_EPSILON __FLT_EPSILON__
#define FLT_DIG __FLT_DIG__
#define FLT_MANT_DIG __FLT_MANT_DIG__
#define FLT_MAX_EXP __FLT_MAX_EXP__
#define FLT_MIN_EXP __FLT_MIN_EXP__
#define FLT_MAX_10_EXP __FLT_MAX_10_EXP__
#define FLT_MIN_10_EXP __FLT_MIN_10_EXP__
#define DBL_MAX __DBL_MAX__
#define DBL_MIN __DBL_MIN__
#define DBL_EPSILON __DBL_EPSILON__
#define DBL_DIG __DBL_DIG__
#define DBL_MANT_DIG __DBL_MANT_DIG__
#define DBL_MAX_EXP __DBL_MAX_EXP__
#define DBL_MIN_EXP __DBL_MIN_EXP__
#define DBL_MAX_10_EXP __DBL_MAX_10_EXP__
#define DBL_MIN_10_EXP __DBL_MIN_10_EXP__
#define FLT_RADIX 2

#define M_E 2.718281828459045
#define M_E_F 2.71828183f
#define M_LOG2E 1.4426950408889634
#define M_LOG2E_F 1.44269504f
#define M_LOG10E 0.4342944819032518
#define M_LOG10E_F 0.434294482f
#define M_LN2 0.6931471805599453
#define M_LN2_F 0.693147181f
#define M_LN10 2.302585092994046
#define M_LN10_F 2.30258509f
#define M_PI 3.141592653589793
#define M_PI_F 3.14159265f
#define M_PI_2 1.5707963267948966
#define M_PI_2_F 1.57079633f
#define M_PI_4 0.7853981633974483
#define M_PI_4_F 0.785398163f
#define M_1_PI 0.3183098861837907
#define M_1_PI_F 0.318309886f
#define M_2_PI 0.6366197723675814
#define M_2_PI_F 0.636619772f
#define M_2_SQRTPI 1.1283791670955126
#define M_2_SQRTPI_F 1.12837917f
#define M_SQRT2 1.4142135623730951
#define M_SQRT2_F 1.41421356f
#define M_SQRT1_2 0.7071067811865476
#define M_SQRT1_2_F 0.707106781f
