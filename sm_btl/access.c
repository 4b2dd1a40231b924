/* Single copy between two ranks: by loads and stores if the peer has exported its memory, and
 * otherwise by cross-memory attach (CMA). */
#include "base/copy.h"
#include "base/topology.h"
#include "sm_btl/state.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

typedef ssize_t transfer_fn(pid_t pid, const struct iovec *local, unsigned long local_count,
                            const struct iovec *remote, unsigned long remote_count,
                            unsigned long flags);

/* The rest of the first record in /proc/PID/NAME with `prefix`, or NULL. The caller frees it. */
static char *read_record(pid_t pid, const char *name, char separator, const char *prefix)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", (int)pid, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    char *record = NULL;
    char *value = NULL;
    for (size_t capacity = 0; !value && getdelim(&record, &capacity, separator, file) > 0;)
        if (strncmp(record, prefix, strlen(prefix)) == 0)
            value = strdup(record + strlen(prefix));
    free(record);
    fclose(file);
    return value;
}

/* The parent of a wrapper script, known by having our PMIX_NAMESPACE; 0 for other processes. */
static pid_t parent_of_wrapper(pid_t pid)
{
    const char *own_job = getenv("PMIX_NAMESPACE");
    char *job = read_record(pid, "environ", '\0', "PMIX_NAMESPACE=");
    const bool is_wrapper = own_job && job && strcmp(job, own_job) == 0;
    char *text = is_wrapper ? read_record(pid, "status", '\n', "PPid:") : NULL;
    const pid_t parent = text ? (pid_t)strtol(text, NULL, 10) : 0;
    free(text);
    free(job);
    return parent;
}

/* Lets the launcher's descendants attach under Yama. Not for pid 1, which would admit everyone. */
void nw_sm_allow_access(void)
{
    pid_t launcher = getppid();
    for (pid_t parent = 0; (parent = parent_of_wrapper(launcher)) > 0;)
        launcher = parent;
    if (launcher > 1)
        prctl(PR_SET_PTRACER, (unsigned long)launcher, 0UL, 0UL, 0UL);
}

/* The kernel moves less than 2 GiB a call. */
static bool transfer(nw_sm_endpoint_t *peer, transfer_fn *call, void *local, uint64_t remote,
                     size_t size)
{
    for (size_t done = 0; done < size;) {
        const struct iovec here = {(char *)local + done, size - done};
        const struct iovec there = {nw_sm_pointer(remote + done), size - done};
        const ssize_t count = call(peer->part->identity.pid, &here, 1, &there, 1, 0);
        if (count <= 0) {
            /* A buffer that the kernel cannot reach says nothing about the next one. */
            if (errno != EFAULT)
                peer->access = NW_SM_ACCESS_DENIED;
            return false;
        }
        done += (size_t)count;
    }
    return true;
}

/* In another PID namespace the peer's pid names another process, which lacks its token. */
static bool pid_leads_to_peer(nw_sm_endpoint_t *peer)
{
    const nw_sm_identity_t *identity = &peer->part->identity;
    uint64_t token = 0;
    return transfer(peer, process_vm_readv, &token, identity->token_address, sizeof token) &&
           token == identity->token;
}

/* Once the peer has ended, its pid may have been reused. */
static bool is_alive(const nw_sm_endpoint_t *peer)
{
    return nw_life_state(&peer->part->life) == NW_PEER_ALIVE;
}

bool nw_sm_can_access(nw_btl_endpoint_t *endpoint)
{
    nw_sm_endpoint_t *peer = nw_sm_endpoint_of(endpoint);
    if (peer->access == NW_SM_ACCESS_UNTRIED)
        peer->access = nw_sm_is_self(peer) || pid_leads_to_peer(peer) ? NW_SM_ACCESS_WORKS
                                                                      : NW_SM_ACCESS_DENIED;
    return peer->access == NW_SM_ACCESS_WORKS && is_alive(peer);
}

static void copy(void *to, const void *from, size_t size)
{
    if (size <= NW_CACHE_LINE)
        nw_store(to, from, size);
    else if (nw_topology_fills_cache(2 * size))
        nw_copy_kernel->streaming(to, from, size);
    else
        nw_copy_kernel->cached(to, from, size);
}

bool nw_sm_read(nw_btl_endpoint_t *endpoint, void *to, uint64_t from, size_t size)
{
    nw_sm_endpoint_t *peer = nw_sm_endpoint_of(endpoint);
    if (nw_sm_is_self(peer)) {
        nw_store(to, nw_sm_pointer(from), size);
        return true;
    }
    const void *mapped = nw_sm_map(endpoint, from, size);
    if (mapped) {
        copy(to, mapped, size);
        return is_alive(peer);
    }
    return nw_sm_can_access(endpoint) && transfer(peer, process_vm_readv, to, from, size) &&
           is_alive(peer);
}

bool nw_sm_write(nw_btl_endpoint_t *endpoint, uint64_t to, void *from, size_t size)
{
    void *mapped = nw_sm_map(endpoint, to, size);
    if (mapped) {
        copy(mapped, from, size);
        return true;
    }
    return nw_sm_can_access(endpoint) &&
           transfer(nw_sm_endpoint_of(endpoint), process_vm_writev, from, to, size);
}

/* Only who wins matters: the work itself is ordered by the frames around it. */
bool nw_sm_claim(nw_btl_endpoint_t *endpoint, bool is_own_ticket, uint64_t ticket)
{
    const nw_sm_endpoint_t *peer = nw_sm_endpoint_of(endpoint);
    nw_sm_pair_t *pair = is_own_ticket ? peer->outbound : peer->inbound;
    uint64_t previous = ticket - 1;
    return atomic_compare_exchange_strong_explicit(&pair->claimed, &previous, ticket,
                                                   memory_order_relaxed, memory_order_relaxed);
}
