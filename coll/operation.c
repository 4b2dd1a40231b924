#include "coll/operation.h"

#include "base/error.h"

#include <stdlib.h>

/* Fresh memory costs a fault for each page, which is more than most calls take. */
enum {
    MOST_SPARES = 4,
    LARGEST_KEPT = 2 << 20,
};

nw_operation_t *nw_operation_take(void)
{
    nw_operation_t *operation = nw_coll()->spare_operations;
    if (!operation)
        return calloc(1, sizeof *operation);
    nw_coll()->spare_operations = operation->next_spare;
    nw_coll()->spare_count--;
    return operation;
}

NW_COLD static void destroy(nw_operation_t *operation)
{
    nw_schedule_destroy(&operation->schedule);
    free(operation->scratch.bytes);
    free(operation->spill.bytes);
    free(operation);
}

void nw_operation_give_back(nw_operation_t *operation)
{
    if (nw_coll()->spare_count == MOST_SPARES ||
        operation->scratch.size + operation->spill.size > LARGEST_KEPT) {
        destroy(operation);
        return;
    }
    operation->next_spare = nw_coll()->spare_operations;
    nw_coll()->spare_operations = operation;
    nw_coll()->spare_count++;
}

void nw_operations_close(void)
{
    while (nw_coll()->spare_operations)
        destroy(nw_operation_take());
}

NW_OUT_OF_LINE bool nw_operation_grow(const nw_operation_t *operation, nw_memory_t *memory,
                                      size_t size)
{
    char *bytes = realloc(memory->bytes, size);
    if (bytes)
        *memory = (nw_memory_t){bytes, size};
    else
        nw_fail_for_memory(operation->wait.group);
    return bytes;
}

void nw_fail_for_memory(nw_group_t *group)
{
    nw_group_fail(group, NW_FAIL(NW_ERR_NO_MEMORY, "no memory for a collective"));
}
