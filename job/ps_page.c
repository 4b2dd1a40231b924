#include "job/ps_page.h"

#include "job/job.h"
#include "job/waiters.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static int file = -1;
static nw_ps_page_t *page;

/* Growing a file past this limit raises SIGXFSZ. */
static bool is_within_file_limit(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur >= sizeof *page;
}

static bool create_page(void)
{
    file = is_within_file_limit() ? memfd_create(NW_PS_PAGE_NAME, MFD_CLOEXEC) : -1;
    if (file < 0 || fchmod(file, S_IRUSR | S_IWUSR) != 0 || ftruncate(file, sizeof *page) != 0)
        return false;
    void *mapped = mmap(NULL, sizeof *page, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    page = mapped == MAP_FAILED ? NULL : mapped;
    return page != NULL;
}

void nw_ps_page_open(const char *job)
{
    if (!create_page()) {
        nw_ps_page_close();
        return;
    }
    page->version = NW_PS_PAGE_VERSION;
    page->identity = (nw_ps_identity_t){.rank = nw_job.rank, .size = nw_job.size};
    snprintf(page->identity.job, sizeof page->identity.job, "%s", job);
    /* Last, because readers pass over a page without it. */
    fcntl(file, F_SETLK, &(struct flock){.l_type = F_WRLCK});
}

void nw_ps_page_close(void)
{
    if (page)
        munmap(page, sizeof *page);
    if (file >= 0)
        close(file);
    page = NULL;
    file = -1;
}

/* A reader that finds the same even edition before and after its copy has a whole one. */
static void begin_edition(void)
{
    atomic_fetch_add_explicit(&page->edition, 1, memory_order_acq_rel);
}

static void end_edition(void)
{
    atomic_fetch_add_explicit(&page->edition, 1, memory_order_release);
}

void nw_ps_page_end_start_up(uint64_t segment_id)
{
    if (!page)
        return;
    begin_edition();
    page->identity.backing = nw_job.backing;
    page->identity.segment_id = segment_id | 1;
    end_edition();
}

void nw_ps_page_answer(void)
{
    if (!page || !atomic_exchange(&page->is_asked, false))
        return;
    nw_snapshot_t snapshot = {0};
    nw_lock_borrow(&nw_job.lock);
    snapshot.one_sided = nw_job.stats.one_sided;
    nw_waiters_describe(&snapshot);
    nw_job.client->describe(&snapshot);
    nw_job_unlock();

    begin_edition();
    page->snapshot = snapshot;
    end_edition();
}

void nw_snapshot_add(nw_snapshot_t *snapshot, nw_pending_kind_t kind, int peer, int tag)
{
    for (uint32_t i = snapshot->pending_count; i-- > 0;) {
        nw_pending_t *pending = &snapshot->pending[i];
        if (pending->kind == kind && pending->peer == peer) {
            pending->count++;
            return;
        }
    }
    if (snapshot->pending_count == NW_PENDING_MAX)
        snapshot->unlisted++;
    else
        snapshot->pending[snapshot->pending_count++] = (nw_pending_t){kind, peer, tag, 1};
}
