#include "base/life.h"

#include "base/thread.h"

#include <sys/syscall.h>
#include <unistd.h>

static void await(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0)
        continue;
}

/* This thread takes no robust mutex, so it can replace the C library's list with its own. */
static void *hold(void *argument)
{
    nw_life_holder_t *holder = argument;
    struct robust_list entry;
    struct robust_list_head head = {
        .list = {&entry},
        .futex_offset = (long)((uintptr_t)&holder->life->holder - (uintptr_t)&entry),
    };
    entry.next = &head.list;
    syscall(SYS_set_robust_list, &head, sizeof head);
    atomic_store(&holder->life->holder, (uint32_t)gettid());
    sem_post(&holder->is_holding);

    await(&holder->may_end);
    atomic_store_explicit(&holder->life->holder, 0, memory_order_release);
    syscall(SYS_set_robust_list, NULL, sizeof head);
    return NULL;
}

nw_result_t nw_life_begin(nw_life_holder_t *holder, nw_life_t *life)
{
    holder->life = life;
    sem_init(&holder->is_holding, 0, 0);
    sem_init(&holder->may_end, 0, 0);
    const nw_result_t result = nw_thread_start(&holder->thread, "nearwire-life", hold, holder);
    if (result == NW_OK)
        await(&holder->is_holding);
    return result;
}

void nw_life_end(nw_life_holder_t *holder)
{
    sem_post(&holder->may_end);
    pthread_join(holder->thread, NULL);
    sem_destroy(&holder->is_holding);
    sem_destroy(&holder->may_end);
}
