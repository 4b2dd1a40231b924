/* libpmix, loaded at run time. Most of its macros call into it, and which functions they call
 * differs between its releases, so those that are needed have stand-ins here. */
#ifndef NW_RML_BCAST_LAUNCHER_LIBRARY_H
#define NW_RML_BCAST_LAUNCHER_LIBRARY_H

#include <nearwire/result.h>

#include <pmix.h>

#define NW_PMIX_FUNCTIONS(X)    \
    X(Commit)                   \
    X(Deregister_event_handler) \
    X(Error_string)             \
    X(Fence_nb)                 \
    X(Finalize)                 \
    X(Get)                      \
    X(Info_load)                \
    X(Init)                     \
    X(Initialized)              \
    X(Lookup)                   \
    X(Publish)                  \
    X(Put)                      \
    X(Query_info)               \
    X(Register_event_handler)   \
    X(Value_destruct)

#define NW_PMIX_DECLARE(name) __typeof__(PMIx_##name) *(name);

typedef struct nw_pmix {
    NW_PMIX_FUNCTIONS(NW_PMIX_DECLARE)
} nw_pmix_t;

extern nw_pmix_t nw_pmix;

/* Takes the copy that the process has, if any, as it does under Open MPI. */
nw_result_t nw_pmix_load(void);

/* Whether anyone in this process has started PMIx. Loads none that is not there yet. */
bool nw_pmix_is_running(void);

pmix_proc_t nw_pmix_process(const char *job, pmix_rank_t rank);
pmix_info_t nw_pmix_flag(const char *key);
void nw_pmix_free_value(pmix_value_t *value);

#endif
