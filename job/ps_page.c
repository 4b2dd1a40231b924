#include "job/ps_page.h"

#include "base/clock.h"
#include "job/engine.h"
#include "job/waiters.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* Growing a file past this limit raises SIGXFSZ. */
static bool is_within_file_limit(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur >= sizeof *nw_engine.ps_page;
}

static bool create_page(void)
{
    nw_engine.ps_file = is_within_file_limit() ? memfd_create(NW_PS_PAGE_NAME, MFD_CLOEXEC) : -1;
    if (nw_engine.ps_file < 0 || fchmod(nw_engine.ps_file, S_IRUSR | S_IWUSR) != 0 ||
        ftruncate(nw_engine.ps_file, sizeof *nw_engine.ps_page) != 0)
        return false;
    void *mapped = mmap(NULL, sizeof *nw_engine.ps_page, PROT_READ | PROT_WRITE, MAP_SHARED,
                        nw_engine.ps_file, 0);
    nw_engine.ps_page = mapped == MAP_FAILED ? NULL : mapped;
    return nw_engine.ps_page != NULL;
}

void nw_ps_page_open(const char *job)
{
    if (!create_page()) {
        nw_ps_page_close();
        return;
    }
    nw_engine.ps_page->version = NW_PS_PAGE_VERSION;
    nw_engine.ps_page->identity =
        (nw_ps_identity_t){.rank = nw_engine.rank, .size = nw_engine.size};
    snprintf(nw_engine.ps_page->identity.job, sizeof nw_engine.ps_page->identity.job, "%s", job);
    /* Last, because readers pass over a page without it. */
    fcntl(nw_engine.ps_file, F_SETLK, &(struct flock){.l_type = F_WRLCK});
}

void nw_ps_page_close(void)
{
    if (nw_engine.ps_page)
        munmap(nw_engine.ps_page, sizeof *nw_engine.ps_page);
    if (nw_engine.ps_file >= 0)
        close(nw_engine.ps_file);
    nw_engine.ps_page = NULL;
    nw_engine.ps_file = -1;
}

/* A reader that finds the same even edition before and after its copy has a whole one. */
static void begin_edition(void)
{
    atomic_fetch_add_explicit(&nw_engine.ps_page->edition, 1, memory_order_acq_rel);
}

static void end_edition(void)
{
    atomic_fetch_add_explicit(&nw_engine.ps_page->edition, 1, memory_order_release);
}

void nw_ps_page_end_start_up(uint64_t segment_id)
{
    if (!nw_engine.ps_page)
        return;
    begin_edition();
    nw_engine.ps_page->identity.backing = nw_engine.backing;
    nw_engine.ps_page->identity.segment_id = segment_id | 1;
    end_edition();
}

void nw_host_set_view(const nw_host_view_t *view)
{
    pthread_mutex_lock(&nw_engine.inquiry.mutex);
    nw_engine.inquiry.view = view;
    if (view && view->world_ranks && nw_engine.ps_page) {
        begin_edition();
        nw_engine.ps_page->identity.rank = view->world_ranks[nw_engine.rank];
        nw_engine.ps_page->identity.size = view->world_size;
        end_edition();
    }
    pthread_mutex_unlock(&nw_engine.inquiry.mutex);
}

int nw_world_rank_of(int peer)
{
    const nw_host_view_t *view = nw_engine.inquiry.view;
    if (!view || !view->world_ranks)
        return peer;
    return peer < nw_engine.size ? view->world_ranks[peer] : view->world_size + peer;
}

/* The host may wait for the other ranks in a loop of its own, which leaves no waiter to ask. */
static void describe_host(nw_snapshot_t *snapshot)
{
    const nw_host_view_t *view = nw_engine.inquiry.view;
    snapshot->flags |= view ? NW_PS_IS_MPI : 0;
    snapshot->flags |= !view || view->has_threads() ? NW_PS_HAS_THREADS : 0;
    if (!view || !nw_engine.inquiry.finalizing_since)
        return;
    snapshot->flags |= NW_PS_IS_FINALIZING;
    snapshot->since = nw_engine.inquiry.finalizing_since;
    snapshot->waited = nw_clock_now() - snapshot->since;
    snprintf(snapshot->mpi_call, sizeof snapshot->mpi_call, "MPI_Finalize");
}

/* The edition is odd throughout, so all in it is newer than the question of a reader that takes it.
 */
static void answer(void)
{
    nw_snapshot_t snapshot = {0};
    begin_edition();
    nw_waiters_ask();
    nw_lock_enter_keeping_bias(&nw_engine.lock);
    snapshot.one_sided = nw_engine.stats.one_sided;
    nw_waiters_describe(&snapshot);
    nw_engine.handlers->describe(&snapshot);
    nw_engine_unlock();
    describe_host(&snapshot);
    nw_engine.ps_page->snapshot = snapshot;
    end_edition();
}

void nw_ps_page_answer(void)
{
    nw_inquiry_t *inquiry = &nw_engine.inquiry;
    pthread_mutex_lock(&inquiry->mutex);
    if (!inquiry->view || !inquiry->view->is_finalizing())
        inquiry->finalizing_since = 0;
    else if (!inquiry->finalizing_since)
        inquiry->finalizing_since = nw_clock_now();
    if (nw_engine.ps_page && atomic_exchange(&nw_engine.ps_page->is_asked, false))
        answer();
    pthread_mutex_unlock(&inquiry->mutex);
}

static bool are_alike(const nw_pending_t *a, const nw_pending_t *b)
{
    return a->kind == b->kind && a->peer == b->peer && a->comm == b->comm &&
           nw_pending_is_internal(a) == nw_pending_is_internal(b);
}

void nw_snapshot_add(nw_snapshot_t *snapshot, nw_pending_t operation)
{
    for (uint32_t i = snapshot->pending_count; i-- > 0;) {
        if (are_alike(&snapshot->pending[i], &operation)) {
            snapshot->pending[i].count++;
            return;
        }
    }
    if (snapshot->pending_count == NW_PENDING_MAX)
        snapshot->unlisted++;
    else
        snapshot->pending[snapshot->pending_count++] = operation;
}

void nw_snapshot_need(nw_snapshot_t *snapshot, int peer)
{
    if (!nw_rank_set_add(&snapshot->needed, nw_world_rank_of(peer)))
        snapshot->flags |= NW_PS_IS_MOVING;
}
