/* The datatype compiler's front end for the plug-ins. It reads Open MPI's optimised description,
 * which its internal datatypes have too: a list of elements, each a run of equal blocks, and of
 * loops around such lists. */
#include "openmpi/datatype.h"

#include "base/compiler.h"
#include "base/list.h"
#include "mpi/datatype_builder.h"

#include "opal/datatype/opal_datatype_internal.h"

#include <pthread.h>
#include <stdlib.h>

static nw_mpi_loop_t read_element(nw_mpi_builder_t *builder, const ddt_elem_desc_t *element)
{
    const size_t size =
        element->blocklen * opal_datatype_basicDatatypes[element->common.type]->size;
    return nw_mpi_repeat(builder, nw_mpi_block(element->disp, size), element->count,
                         element->extent);
}

/* Programs make long indexed types for a single message, so this is a hot path. */
static NW_FLATTEN void append_element(nw_mpi_builder_t *builder, nw_mpi_sequence_t *sequence,
                                      const ddt_elem_desc_t *element)
{
    nw_mpi_append(builder, sequence, read_element(builder, element));
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the datatype's nesting
static nw_mpi_loop_t read_list(nw_mpi_builder_t *builder, const dt_elem_desc_t *item,
                               const dt_elem_desc_t *end)
{
    if (end - item == 1)
        return read_element(builder, &item->elem);
    nw_mpi_sequence_t sequence = nw_mpi_sequence_for(builder, (size_t)(end - item));
    for (; item < end; item++) {
        if (item->elem.common.type != OPAL_DATATYPE_LOOP) {
            append_element(builder, &sequence, &item->elem);
            continue;
        }
        const ddt_loop_desc_t *loop = &item->loop;
        const nw_mpi_loop_t body = read_list(builder, item + 1, item + loop->items);
        nw_mpi_append(builder, &sequence, nw_mpi_repeat(builder, body, loop->loops, loop->extent));
        item += loop->items;
    }
    return nw_mpi_join(builder, &sequence);
}

/* Some of Open MPI's collectives let a datatype through that is not committed. */
static nw_mpi_type_t *compile(const opal_datatype_t *datatype)
{
    const dt_type_desc_t *list = datatype->opt_desc.desc ? &datatype->opt_desc : &datatype->desc;
    nw_mpi_builder_t builder = {0};
    const nw_mpi_loop_t loop = datatype->size > 0
                                   ? read_list(&builder, list->desc, list->desc + list->used)
                                   : nw_mpi_block(0, 0);
    return nw_mpi_build(&builder, loop, datatype->ub - datatype->lb);
}

/* A compiled datatype gets a subclass of its own, which holds the type and whose destructor frees
 * it. So every plug-in finds it with one load. An attribute would take a lock to read, and the
 * datatype's `pml_data` belongs to a point-to-point plug-in that may not be ours. */
typedef struct subclass {
    opal_class_t base;
    nw_mpi_type_t *type;
    nw_list_t link;
} subclass_t;

/* The `cls_depth` by which all plug-ins know such a class. */
enum {
    SUBCLASS_MARK = -1
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* of the list */
static nw_list_t subclasses = NW_LIST_INIT(subclasses);  /* that this plug-in has made */

static void free_subclass(subclass_t *subclass)
{
    nw_mpi_type_free(subclass->type);
    free(subclass);
}

static void detach(opal_object_t *object)
{
    subclass_t *subclass = (subclass_t *)object->obj_class;
    object->obj_class = subclass->base.cls_parent;
    pthread_mutex_lock(&lock);
    nw_list_unlink(&subclass->link);
    pthread_mutex_unlock(&lock);
    free_subclass(subclass);
}

static void destruct(opal_object_t *object)
{
    detach(object);
    opal_obj_run_destructors(object);
}

/* Of two threads that compile a datatype at once, the first to finish wins. */
static NW_OUT_OF_LINE const nw_mpi_type_t *attach(ompi_datatype_t *datatype, opal_class_t *class)
{
    static opal_destruct_t destructors[] = {destruct, NULL};
    subclass_t *subclass = malloc(sizeof *subclass);
    nw_mpi_type_t *type = subclass ? compile(&datatype->super) : NULL;
    if (!type) {
        free(subclass);
        return NULL;
    }
    type->owner = datatype;
    *subclass = (subclass_t){.base = *class, .type = type};
    subclass->base.cls_parent = class;
    subclass->base.cls_depth = SUBCLASS_MARK;
    subclass->base.cls_destruct_array = destructors;
    /* Releases the subclass and its type to the acquiring loads here and in nw_ompi_type. */
    if (!__atomic_compare_exchange_n(&datatype->super.super.obj_class, &class, &subclass->base,
                                     false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {
        free_subclass(subclass);
        return ((const subclass_t *)class)->type;
    }
    pthread_mutex_lock(&lock);
    nw_list_append(&subclasses, &subclass->link);
    pthread_mutex_unlock(&lock);
    return type;
}

const nw_mpi_type_t *nw_ompi_type(ompi_datatype_t *datatype)
{
    opal_class_t *class = __atomic_load_n(&datatype->super.super.obj_class, __ATOMIC_ACQUIRE);
    return class->cls_depth == SUBCLASS_MARK ? ((const subclass_t *)class)->type
                                             : attach(datatype, class);
}

void nw_ompi_forget_types(void)
{
    NW_LIST_FOR_EACH(link, &subclasses)
        detach(NW_CONTAINER_OF(link, subclass_t, link)->type->owner);
}
