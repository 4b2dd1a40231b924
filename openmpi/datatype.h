/* A buffer of an Open MPI datatype. One without gaps is served from Open MPI's own fields, and any
 * other through its compiled type. */
#ifndef NW_OPENMPI_DATATYPE_H
#define NW_OPENMPI_DATATYPE_H

#include "ompi_config.h"

#include "mpi/datatype.h"

#include "ompi/datatype/ompi_datatype.h"

typedef struct nw_ompi_buffer {
    uintptr_t address; /* 0 for MPI_BOTTOM */
    size_t count;
    ompi_datatype_t *datatype;
} nw_ompi_buffer_t;

static inline nw_ompi_buffer_t nw_ompi_buffer(const void *address, size_t count,
                                              ompi_datatype_t *datatype)
{
    return (nw_ompi_buffer_t){(uintptr_t)address, count, datatype};
}

static inline size_t nw_ompi_size(nw_ompi_buffer_t buffer)
{
    return buffer.count * buffer.datatype->super.size;
}

static inline bool nw_ompi_is_contiguous(nw_ompi_buffer_t buffer)
{
    const uint16_t flags = buffer.datatype->super.flags;
    return (flags & OPAL_DATATYPE_FLAG_NO_GAPS) ||
           (buffer.count == 1 && (flags & OPAL_DATATYPE_FLAG_CONTIGUOUS));
}

static inline void *nw_ompi_first_byte(nw_ompi_buffer_t buffer)
{
    return nw_mpi_at(buffer.address, buffer.datatype->super.true_lb);
}

/* Compiled at the first call, from any thread or plug-in, and freed with the datatype, which is
 * its `owner`. NULL if there is no memory for that. */
const nw_mpi_type_t *nw_ompi_type(ompi_datatype_t *datatype);

/* Frees what this plug-in has compiled for datatypes that outlive it. All traffic has ended. */
void nw_ompi_forget_types(void);

static inline bool nw_ompi_is_bytes(nw_ompi_buffer_t buffer)
{
    return nw_ompi_is_contiguous(buffer) || nw_ompi_size(buffer) == 0;
}

/* False if there is no memory. The calls below take only a buffer for which this has succeeded. */
static inline bool nw_ompi_prepare(nw_ompi_buffer_t buffer)
{
    return nw_ompi_is_bytes(buffer) || nw_ompi_type(buffer.datatype);
}

static inline nw_mpi_buffer_t nw_ompi_compiled(nw_ompi_buffer_t buffer)
{
    static const nw_mpi_type_t byte = NW_MPI_DENSE_TYPE(1);
    if (nw_ompi_is_bytes(buffer))
        return (nw_mpi_buffer_t){(uintptr_t)nw_ompi_first_byte(buffer), nw_ompi_size(buffer),
                                 &byte};
    return (nw_mpi_buffer_t){buffer.address, buffer.count, nw_ompi_type(buffer.datatype)};
}

#endif
