/* Each kernel is a plain loop, which the compiler vectorises once for each instruction set. */
#include "base/reduce.h"

#include "base/error.h"

#include <stdint.h>

/* The loader picks among the clones before ThreadSanitizer has started, which would crash it. */
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define FOR_EACH_CPU __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define FOR_EACH_CPU
#endif

#define KERNEL(name, type, expression)                                                         \
    FOR_EACH_CPU static void name(void *out, const void *left, const void *right, size_t size) \
    {                                                                                          \
        _Pragma("omp simd") for (size_t i = 0; i < size / sizeof(type); i++)                   \
        {                                                                                      \
            typedef __typeof__(type) __attribute__((aligned(1), may_alias)) element_t;         \
            const type a = ((const element_t *)left)[i];                                       \
            const type b = ((const element_t *)right)[i];                                      \
            ((element_t *)out)[i] = (type)(expression);                                        \
        }                                                                                      \
    }

#define ORDER_KERNELS(type)                 \
    KERNEL(min_##type, type, b < a ? b : a) \
    KERNEL(max_##type, type, b > a ? b : a)

#define FLOATING_KERNELS(type)      \
    ORDER_KERNELS(type)             \
    KERNEL(sum_##type, type, a + b) \
    KERNEL(product_##type, type, (a) * (b))

/* Only min and max depend on the sign. The factor 1U avoids promotion to signed int. Even bitwise
 * kernels store whole elements, since a window's owner may be polling one. */
#define INTEGER_KERNELS(type)                                \
    ORDER_KERNELS(type)                                      \
    ORDER_KERNELS(u##type)                                   \
    KERNEL(sum_##type, u##type, a + b)                       \
    KERNEL(product_##type, u##type, 1U * a * b)              \
    KERNEL(bitwise_and_##type, u##type, (a) & (b))           \
    KERNEL(bitwise_or_##type, u##type, a | b)                \
    KERNEL(bitwise_xor_##type, u##type, a ^ b)               \
    KERNEL(logical_and_##type, u##type, (a != 0) & (b != 0)) \
    KERNEL(logical_or_##type, u##type, (a | b) != 0)         \
    KERNEL(logical_xor_##type, u##type, (a != 0) != (b != 0))

INTEGER_KERNELS(int8_t)
INTEGER_KERNELS(int16_t)
INTEGER_KERNELS(int32_t)
INTEGER_KERNELS(int64_t)
FLOATING_KERNELS(float)
FLOATING_KERNELS(double)

#define ARITHMETIC(type, order_type)                                                   \
    [NW_SUM] = sum_##type, [NW_PRODUCT] = product_##type, [NW_MIN] = min_##order_type, \
    [NW_MAX] = max_##order_type

#define INTEGER(type, order_type)                                                     \
    ARITHMETIC(type, order_type),                                                     \
        [NW_LOGICAL_AND] = logical_and_##type, [NW_LOGICAL_OR] = logical_or_##type,   \
        [NW_LOGICAL_XOR] = logical_xor_##type, [NW_BITWISE_AND] = bitwise_and_##type, \
        [NW_BITWISE_OR] = bitwise_or_##type, [NW_BITWISE_XOR] = bitwise_xor_##type

nw_combine_fn *const nw_combiners[NW_TYPE_COUNT][NW_OP_COUNT] = {
    [NW_INT8] = {INTEGER(int8_t, int8_t)},    [NW_UINT8] = {INTEGER(int8_t, uint8_t)},
    [NW_INT16] = {INTEGER(int16_t, int16_t)}, [NW_UINT16] = {INTEGER(int16_t, uint16_t)},
    [NW_INT32] = {INTEGER(int32_t, int32_t)}, [NW_UINT32] = {INTEGER(int32_t, uint32_t)},
    [NW_INT64] = {INTEGER(int64_t, int64_t)}, [NW_UINT64] = {INTEGER(int64_t, uint64_t)},
    [NW_FLOAT] = {ARITHMETIC(float, float)},  [NW_DOUBLE] = {ARITHMETIC(double, double)},
};

nw_result_t nw_combiner_refuse(nw_type_t type, nw_op_t op)
{
    if ((unsigned)type >= NW_TYPE_COUNT)
        return NW_FAIL(NW_ERR_ARGUMENT, "%d is not an nw_type_t", (int)type);
    if (op == NW_REPLACE || op == NW_NO_OP)
        return NW_FAIL(NW_ERR_ARGUMENT, "NW_REPLACE and NW_NO_OP are only for windows");
    if ((unsigned)op >= NW_OP_COUNT)
        return NW_FAIL(NW_ERR_ARGUMENT, "%d is not an nw_op_t", (int)op);
    return NW_FAIL(NW_ERR_ARGUMENT, "logical and bitwise operations take only integer types");
}
