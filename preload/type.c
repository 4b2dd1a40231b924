#include "preload/type.h"

#include "mpi/front_end.h"

enum {
    SUM = 1 << NW_SUM,
    ARITHMETIC = (1 << NW_LOGICAL_AND) - 1,
    BITWISE = 1 << NW_BITWISE_AND | 1 << NW_BITWISE_OR | 1 << NW_BITWISE_XOR,
    ANY = (1 << NW_REPLACE) - 1,
    COPIES = 1 << NW_REPLACE | 1 << NW_NO_OP,
};

typedef enum family {
    SIGNED,
    UNSIGNED,
    REAL,
    COMPLEX,
} family_t;

nw_handle_map_t nw_common_types;
static nw_handle_map_t other_types;
static int key;

static void release(nw_type_record_t *record)
{
    if (nw_add(&record->holders, -1) == 0)
        nw_type_cache_put(record);
}

void nw_mpi_hold_type(const nw_mpi_type_t *type, bool holds)
{
    nw_type_record_t *const record = type->owner;
    if (holds)
        nw_add(&record->holders, 1);
    else
        release(record);
}

const nw_mpi_type_t *nw_mpi_type_of(MPI_Datatype datatype)
{
    return nw_find_type(datatype);
}

static int on_free(MPI_Datatype handle, int unused_key, void *record, void *unused)
{
    (void)unused_key, (void)unused;
    nw_handle_remove(&other_types, handle);
    atomic_store_explicit(&((nw_type_record_t *)record)->handle, MPI_DATATYPE_NULL,
                          memory_order_relaxed);
    release(record);
    return MPI_SUCCESS;
}

/* A send to nobody has the host check the handle, and that it is committed. */
static bool is_usable(MPI_Datatype handle)
{
    return handle != MPI_DATATYPE_NULL &&
           nw_pmpi.Send(&key, 1, handle, MPI_PROC_NULL, 0, nw_host.self) == MPI_SUCCESS;
}

/* Fortran's types have the sizes that the host was built with. A sum of complex numbers is one of
 * their parts. Returns false if nearwire has no arithmetic for it. */
static bool find_element(nw_type_record_t *record, family_t family)
{
    record->parts = family == COMPLEX ? 2 : 1;
    const size_t size = record->type->size / record->parts;
    if (family >= REAL ? size != sizeof(float) && size != sizeof(double)
                       : size == 0 || size > sizeof(int64_t))
        return false;
    if (family >= REAL)
        record->element = size == sizeof(float) ? NW_FLOAT : NW_DOUBLE;
    else
        record->element = (nw_type_t)(2 * __builtin_ctzl(size) + (family == UNSIGNED));
    record->update_ops = COPIES | (family == COMPLEX ? SUM : family == REAL ? ARITHMETIC : ANY);
    return true;
}

/* For those that MPI_Type_create_f90_real and its like give. */
static void find_fortran_element(nw_type_record_t *record)
{
    const int combiner = record->contents.envelope.combiner;
    if (combiner == MPI_COMBINER_F90_INTEGER)
        find_element(record, SIGNED);
    else if (combiner == MPI_COMBINER_F90_REAL || combiner == MPI_COMBINER_F90_COMPLEX)
        find_element(record, combiner == MPI_COMBINER_F90_REAL ? REAL : COMPLEX);
}

/* The other ranks will not look for this rank's messages in the host, so it cannot go there. */
static const nw_mpi_type_t *give_up(void)
{
    nw_end_job("a datatype could not be compiled: memory has run out, or its constructor is newer "
               "than nearwire");
    return NULL;
}

/* Two threads may compile one type at once. The first to file it sets the attribute. */
NW_OUT_OF_LINE const nw_mpi_type_t *nw_find_other_type(MPI_Datatype handle)
{
    const nw_mpi_type_t *type = nw_handle_find(&other_types, handle);
    if (type || !is_usable(handle))
        return type;
    nw_type_record_t *const record = nw_type_cache_take(handle);
    if (record)
        find_fortran_element(record);
    if (!record || !(type = nw_handle_add(&other_types, handle, record->type)))
        return give_up();
    if (type != record->type)
        release(record);
    else if (!nw_type_is_named(record))
        nw_pmpi.Type_set_attr(handle, key, record);
    return type;
}

/* A host that was built without Fortran lacks some. */
static bool add_common(MPI_Datatype handle, family_t family, unsigned ops)
{
    if (nw_handle_peek(&nw_common_types, handle) || !is_usable(handle))
        return true;
    nw_type_record_t *const record = nw_type_cache_take(handle);
    if (!record)
        return false;
    if (find_element(record, family))
        record->own_ops = ops;
    return nw_handle_add(&nw_common_types, handle, record->type) != NULL;
}

nw_result_t nw_types_open(void)
{
    enum {
        LONGEST_ROW = 10
    };
    const struct {
        family_t family;
        unsigned ops;
        MPI_Datatype handles[LONGEST_ROW + 1];
    } rows[] = {
        {REAL, ARITHMETIC, {MPI_DOUBLE, MPI_FLOAT}},
        {SIGNED,
         ANY,
         {MPI_INT, MPI_LONG, MPI_LONG_LONG_INT, MPI_SHORT, MPI_SIGNED_CHAR, MPI_INT8_T, MPI_INT16_T,
          MPI_INT32_T, MPI_INT64_T}},
        {UNSIGNED, BITWISE, {MPI_BYTE}},
        {CHAR_MIN < 0 ? SIGNED : UNSIGNED, 0, {MPI_CHAR}},
        {UNSIGNED, 0, {MPI_PACKED}},
        {UNSIGNED, ANY & ~(ARITHMETIC | BITWISE), {MPI_C_BOOL, MPI_CXX_BOOL}},
        {UNSIGNED,
         ANY,
         {MPI_UNSIGNED, MPI_UNSIGNED_LONG, MPI_UNSIGNED_LONG_LONG, MPI_UNSIGNED_SHORT,
          MPI_UNSIGNED_CHAR, MPI_UINT8_T, MPI_UINT16_T, MPI_UINT32_T, MPI_UINT64_T}},
        {SIGNED,
         ARITHMETIC | BITWISE,
         {MPI_INTEGER, MPI_INTEGER1, MPI_INTEGER2, MPI_INTEGER4, MPI_INTEGER8, MPI_AINT, MPI_OFFSET,
          MPI_COUNT}},
        {REAL, ARITHMETIC, {MPI_DOUBLE_PRECISION, MPI_REAL, MPI_REAL4, MPI_REAL8}},
        {COMPLEX,
         SUM,
         {MPI_C_FLOAT_COMPLEX, MPI_C_DOUBLE_COMPLEX, MPI_CXX_FLOAT_COMPLEX, MPI_CXX_DOUBLE_COMPLEX,
          MPI_COMPLEX, MPI_DOUBLE_COMPLEX, MPI_COMPLEX8, MPI_COMPLEX16}},
    };
    nw_pmpi.Type_create_keyval(nw_copy_no_attribute, on_free, &key, NULL);
    for (size_t i = 0; i < NW_COUNT_OF(rows); i++)
        for (const MPI_Datatype *handle = rows[i].handles; *handle; handle++)
            if (!add_common(*handle, rows[i].family, rows[i].ops))
                return NW_ERR_NO_MEMORY;
    return NW_OK;
}

void nw_types_close(void)
{
    nw_pmpi.Type_free_keyval(&key);
}
