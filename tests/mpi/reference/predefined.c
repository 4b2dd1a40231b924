/* Every predefined type, with every operation that is valid for it. */
#include "tests/mpi/reference/plans.h"

#include <float.h>
#include <stddef.h>

typedef enum family {
    SIGNED = 1 << 0,
    UNSIGNED = 1 << 1,
    FORTRAN_INTEGER = 1 << 2, /* MPI_AINT and its like too: no logical operations */
    REAL = 1 << 3,
    COMPLEX = 1 << 4,
    LOGICAL = 1 << 5,
    BYTE = 1 << 6,
    PAIR = 1 << 7,
    C_INTEGER = SIGNED | UNSIGNED,
    INTEGER = C_INTEGER | FORTRAN_INTEGER,
} family_t;

/* A number within an item. Complex numbers and pairs have two. */
typedef struct part {
    family_t family;
    int size;
    int offset;
} part_t;

typedef struct predefined {
    const char *name;
    MPI_Datatype type;
    family_t family;
    int size;
    part_t parts[2];
} predefined_t;

// clang-format off
#define SCALAR(type, c, family) {#type, type, family, sizeof(c), {{family, sizeof(c), 0}}}
#define COMPLEX_OF(type, c) \
    {#type, type, COMPLEX, 2 * sizeof(c), {{REAL, sizeof(c), 0}, {REAL, sizeof(c), sizeof(c)}}}
#define BOTH(a, b) struct { a value; b index; }
#define PAIR_OF(type, a, a_family, b, b_family) \
    {#type, type, PAIR, sizeof(BOTH(a, b)),     \
     {{a_family, sizeof(a), 0}, {b_family, sizeof(b), offsetof(BOTH(a, b), index)}}}
// clang-format on

static const predefined_t types[] = {
    SCALAR(MPI_SIGNED_CHAR, char, SIGNED),
    SCALAR(MPI_UNSIGNED_CHAR, char, UNSIGNED),
    SCALAR(MPI_SHORT, short, SIGNED),
    SCALAR(MPI_UNSIGNED_SHORT, short, UNSIGNED),
    SCALAR(MPI_INT, int, SIGNED),
    SCALAR(MPI_UNSIGNED, int, UNSIGNED),
    SCALAR(MPI_LONG, long, SIGNED),
    SCALAR(MPI_UNSIGNED_LONG, long, UNSIGNED),
    SCALAR(MPI_LONG_LONG, long long, SIGNED),
    SCALAR(MPI_UNSIGNED_LONG_LONG, long long, UNSIGNED),
    SCALAR(MPI_INT8_T, int8_t, SIGNED),
    SCALAR(MPI_UINT8_T, int8_t, UNSIGNED),
    SCALAR(MPI_INT16_T, int16_t, SIGNED),
    SCALAR(MPI_UINT16_T, int16_t, UNSIGNED),
    SCALAR(MPI_INT32_T, int32_t, SIGNED),
    SCALAR(MPI_UINT32_T, int32_t, UNSIGNED),
    SCALAR(MPI_INT64_T, int64_t, SIGNED),
    SCALAR(MPI_UINT64_T, int64_t, UNSIGNED),
    SCALAR(MPI_AINT, MPI_Aint, FORTRAN_INTEGER),
    SCALAR(MPI_OFFSET, MPI_Offset, FORTRAN_INTEGER),
    SCALAR(MPI_COUNT, MPI_Count, FORTRAN_INTEGER),
    SCALAR(MPI_INTEGER, int, FORTRAN_INTEGER),
    SCALAR(MPI_INTEGER1, int8_t, FORTRAN_INTEGER),
    SCALAR(MPI_INTEGER2, int16_t, FORTRAN_INTEGER),
    SCALAR(MPI_INTEGER4, int32_t, FORTRAN_INTEGER),
    SCALAR(MPI_INTEGER8, int64_t, FORTRAN_INTEGER),
    SCALAR(MPI_FLOAT, float, REAL),
    SCALAR(MPI_DOUBLE, double, REAL),
    SCALAR(MPI_LONG_DOUBLE, long double, REAL),
    SCALAR(MPI_REAL, float, REAL),
    SCALAR(MPI_REAL4, float, REAL),
    SCALAR(MPI_REAL8, double, REAL),
    SCALAR(MPI_DOUBLE_PRECISION, double, REAL),
    SCALAR(MPI_C_BOOL, bool, LOGICAL),
    SCALAR(MPI_CXX_BOOL, bool, LOGICAL),
    SCALAR(MPI_LOGICAL, int, LOGICAL),
    SCALAR(MPI_BYTE, char, BYTE),
    COMPLEX_OF(MPI_C_FLOAT_COMPLEX, float),
    COMPLEX_OF(MPI_C_DOUBLE_COMPLEX, double),
    COMPLEX_OF(MPI_C_LONG_DOUBLE_COMPLEX, long double),
    COMPLEX_OF(MPI_CXX_FLOAT_COMPLEX, float),
    COMPLEX_OF(MPI_CXX_DOUBLE_COMPLEX, double),
    COMPLEX_OF(MPI_CXX_LONG_DOUBLE_COMPLEX, long double),
    COMPLEX_OF(MPI_COMPLEX, float),
    COMPLEX_OF(MPI_COMPLEX8, float),
    COMPLEX_OF(MPI_COMPLEX16, double),
    COMPLEX_OF(MPI_DOUBLE_COMPLEX, double),
    PAIR_OF(MPI_SHORT_INT, short, SIGNED, int, SIGNED),
    PAIR_OF(MPI_2INT, int, SIGNED, int, SIGNED),
    PAIR_OF(MPI_LONG_INT, long, SIGNED, int, SIGNED),
    PAIR_OF(MPI_FLOAT_INT, float, REAL, int, SIGNED),
    PAIR_OF(MPI_DOUBLE_INT, double, REAL, int, SIGNED),
    PAIR_OF(MPI_LONG_DOUBLE_INT, long double, REAL, int, SIGNED),
    PAIR_OF(MPI_2INTEGER, int, SIGNED, int, SIGNED),
    PAIR_OF(MPI_2REAL, float, REAL, float, REAL),
    PAIR_OF(MPI_2DOUBLE_PRECISION, double, REAL, double, REAL),
};

static const struct {
    const char *name;
    MPI_Op op;
    unsigned families;
} operations[] = {
    {"MPI_MAX", MPI_MAX, INTEGER | REAL},
    {"MPI_MIN", MPI_MIN, INTEGER | REAL},
    {"MPI_SUM", MPI_SUM, INTEGER | REAL | COMPLEX},
    {"MPI_PROD", MPI_PROD, INTEGER | REAL | COMPLEX},
    {"MPI_LAND", MPI_LAND, C_INTEGER | LOGICAL},
    {"MPI_LOR", MPI_LOR, C_INTEGER | LOGICAL},
    {"MPI_LXOR", MPI_LXOR, C_INTEGER | LOGICAL},
    {"MPI_BAND", MPI_BAND, INTEGER | BYTE},
    {"MPI_BOR", MPI_BOR, INTEGER | BYTE},
    {"MPI_BXOR", MPI_BXOR, INTEGER | BYTE},
    {"MPI_MAXLOC", MPI_MAXLOC, PAIR},
    {"MPI_MINLOC", MPI_MINLOC, PAIR},
};

/* A long double holds every 64-bit integer exactly. */
typedef long double number_t;

static uint64_t bits_of(number_t number)
{
    return number < 0 ? (uint64_t)(int64_t)number : (uint64_t)number;
}

static number_t load(part_t part, const void *item)
{
    const void *at = (const char *)item + part.offset;
    if (part.family == REAL)
        return part.size == sizeof(float)    ? *(const float *)at
               : part.size == sizeof(double) ? *(const double *)at
                                             : *(const long double *)at;
    uint64_t bits = 0;
    memcpy(&bits, at, (size_t)part.size);
    const int spare = 64 - 8 * part.size;
    if (part.family & (SIGNED | FORTRAN_INTEGER))
        return (int64_t)(bits << spare) >> spare;
    return bits;
}

static void store(part_t part, void *item, number_t number)
{
    void *at = (char *)item + part.offset;
    if (part.family != REAL)
        memcpy(at, &(uint64_t){bits_of(number)}, (size_t)part.size);
    else if (part.size == sizeof(float))
        *(float *)at = (float)number;
    else if (part.size == sizeof(double))
        *(double *)at = (double)number;
    else
        *(long double *)at = number;
}

static int exact_bits(part_t part)
{
    if (part.family == REAL)
        return part.size == sizeof(float) ? FLT_MANT_DIG : DBL_MANT_DIG;
    return 8 * part.size;
}

static int neutral_of(MPI_Op op, part_t part)
{
    return op == MPI_BAND ? -1 : (op == MPI_LAND || op == MPI_PROD) && part.offset == 0;
}

/* Nothing overflows or is rounded, so the order of the operands does not matter. */
static number_t operand_of(MPI_Op op, part_t part, uint64_t random, bool is_active)
{
    const int bits = exact_bits(part);
    const bool is_signed = part.family != UNSIGNED;
    if (op == MPI_MAXLOC || op == MPI_MINLOC)
        return pick(random, 0, part.offset ? 1000 : 5) - 2;
    if (op == MPI_MAX || op == MPI_MIN)
        return (int64_t)random >> (64 - bits);
    if (!is_active)
        return neutral_of(op, part);
    if (op == MPI_SUM)
        return (is_signed ? (int64_t)random : (int64_t)(random >> 1)) >> (66 - bits - !is_signed);
    if (op == MPI_PROD)
        return is_signed ? pick(random, 0, 11) - 5 : pick(random, 0, 7);
    if (op == MPI_LAND || op == MPI_LOR || op == MPI_LXOR)
        return (uint64_t)(random % 3 != 0) << (part.family == LOGICAL ? 0 : pick(random, 0, bits));
    return random;
}

static void make_operand(const item_t *item, uint64_t random, bool is_active, void *made)
{
    const part_t *parts = ((const predefined_t *)item->details)->parts;
    memset(made, 0, (size_t)item->size);
    for (int i = 0; i < 2 && parts[i].size > 0; i++)
        store(parts[i], made, operand_of(item->op, parts[i], mix(random, i), is_active));
}

static number_t combine_numbers(MPI_Op op, number_t a, number_t b)
{
    if (op == MPI_MAX || op == MPI_MIN)
        return (a > b) == (op == MPI_MAX) ? a : b;
    if (op == MPI_SUM || op == MPI_PROD)
        return op == MPI_SUM ? a + b : a * b;
    if (op == MPI_LAND || op == MPI_LOR || op == MPI_LXOR)
        return op == MPI_LAND ? a && b : op == MPI_LOR ? a || b : !a != !b;
    const uint64_t x = bits_of(a);
    const uint64_t y = bits_of(b);
    return op == MPI_BAND ? x & y : op == MPI_BOR ? x | y : x ^ y;
}

static void combine_operands(const item_t *item, const void *left, void *right)
{
    const part_t *parts = ((const predefined_t *)item->details)->parts;
    const number_t a = load(parts[0], left);
    const number_t b = load(parts[0], right);
    if (parts[1].size == 0) {
        store(parts[0], right, combine_numbers(item->op, a, b));
        return;
    }
    const number_t a2 = load(parts[1], left);
    const number_t b2 = load(parts[1], right);
    if (item->op == MPI_SUM || item->op == MPI_PROD) {
        store(parts[0], right, item->op == MPI_SUM ? a + b : a * b - a2 * b2);
        store(parts[1], right, item->op == MPI_SUM ? a2 + b2 : a * b2 + a2 * b);
    } else if (a == b ? a2 < b2 : (a > b) == (item->op == MPI_MAXLOC)) {
        memcpy(right, left, (size_t)item->size);
    }
}

/* Padding and the sign of a zero do not count. */
static bool are_equal(const item_t *item, const void *one, const void *other)
{
    const part_t *parts = ((const predefined_t *)item->details)->parts;
    return load(parts[0], one) == load(parts[0], other) &&
           (parts[1].size == 0 || load(parts[1], one) == load(parts[1], other));
}

/* A small allreduce, and then calls of any kind and form. */
static void try_item(const team_t *team, const item_t *item, uint64_t seed)
{
    static const int sizes[] = {1, 40, 300, 300, 1100, 1100, 5000, 5000, 40000, 300000};
    for (int i = 0; i < (int)NW_COUNT_OF(sizes); i++) {
        const uint64_t own = mix(seed, i);
        const int other = i % 4 == 3 ? BCAST + pick(own, 0, REDUCE - BCAST)
                                     : REDUCE + pick(own, 0, EXSCAN + 1 - REDUCE);
        plan_t plan = plan_of(team, i % 2 == 0 && i < 4 ? ALLREDUCE : (call_t)other,
                              (form_t)pick(own, 1, FORM_COUNT), 0, mix(own, 2));
        plan.item = item;
        plan.count = (sizes[i] + item->size - 1) / item->size;
        plan.group = 1;
        plan.is_shaped &= !has_trait(plan.call, REDUCES);
        sample_trial(team, plan);
    }
}

TEST_CASE(predefined_types_and_operations, EVERYONE)
{
    const team_t team = team_of(comm, "the whole job");
    for (int t = 0; t < (int)NW_COUNT_OF(types); t++) {
        for (int o = 0; o < (int)NW_COUNT_OF(operations); o++) {
            const item_t item = {.name = types[t].name,
                                 .type = types[t].type,
                                 .size = types[t].size,
                                 .op_name = operations[o].name,
                                 .op = operations[o].op,
                                 .make = make_operand,
                                 .combine = combine_operands,
                                 .are_equal = are_equal,
                                 .details = &types[t]};
            if (operations[o].families & types[t].family)
                try_item(&team, &item, mix(mix(first_seed(), t), o));
        }
    }
}
