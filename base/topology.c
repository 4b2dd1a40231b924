#include "base/topology.h"

#include "base/error.h"
#include "base/file.h"
#include "base/quota.h"

#include <fcntl.h>
#include <hwloc.h>
#include <hwloc/glibc-sched.h>
#include <hwloc/shmem.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    /* No last level of cache is smaller, unless it is shared out. */
    SMALLEST_CACHE = 8 << 20
};

static _Atomic(hwloc_topology_t) loaded;
static _Atomic(size_t) cache_share; /* 0 unless this is one of several ranks */

/* The first to be offered stays. */
static void keep(hwloc_topology_t fresh)
{
    if (!atomic_compare_exchange_strong(&loaded, &(hwloc_topology_t){NULL}, fresh))
        hwloc_topology_destroy(fresh);
}

/* Without XML, hwloc discovers the machine. Gives NULL if it fails. */
static hwloc_topology_t build(const char *xml, unsigned long flags)
{
    hwloc_topology_t fresh = NULL;
    if (hwloc_topology_init(&fresh) != 0)
        return NULL;
    /* The x86 component moves the calling thread to every CPU in turn, and sysfs says enough. */
    hwloc_topology_set_components(fresh, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    if ((!xml || hwloc_topology_set_xmlbuffer(fresh, xml, (int)strlen(xml) + 1) == 0) &&
        hwloc_topology_set_flags(fresh, flags) == 0 && hwloc_topology_load(fresh) == 0)
        return fresh;
    hwloc_topology_destroy(fresh);
    return NULL;
}

static void load(const char *xml, unsigned long flags)
{
    hwloc_topology_t fresh = loaded ? NULL : build(xml, flags);
    if (fresh)
        keep(fresh);
}

static void discover(void)
{
    load(NULL, 0);
}

/* NULL if hwloc cannot tell. */
static hwloc_topology_t topology(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, discover);
    return loaded;
}

/* The user has told hwloc in this process what the machine is like. */
static bool is_overridden(void)
{
    return getenv("HWLOC_SYNTHETIC") || getenv("HWLOC_XMLFILE") || getenv("HWLOC_FSROOT");
}

void nw_topology_adopt_xml(const char *xml)
{
    if (!is_overridden())
        load(xml, HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM | HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
}

/* The other ranks may be in cgroups with other CPUs. */
char *nw_topology_discover_for_others(void)
{
    hwloc_topology_t whole = loaded ? NULL : build(NULL, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    if (!whole)
        return NULL;
    char *exported = NULL;
    char *xml = NULL;
    if (hwloc_topology_export_xmlbuffer(whole, &exported, &(int){0}, 0) == 0) {
        xml = strdup(exported);
        hwloc_free_xmlbuffer(whole, exported);
    }
    keep(whole);
    return xml;
}

/* Keeps a copy, since the host MPI may want to map the same file at the same address. */
bool nw_topology_adopt_shared(const char *path, uintptr_t address, size_t size)
{
    const int file = is_overridden() ? -1 : open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    hwloc_topology_t shared = NULL;
    hwloc_topology_t copy = NULL;
    void *start = (void *)address; // NOLINT(performance-no-int-to-ptr): the launcher chose it
    if (hwloc_shmem_topology_adopt(&shared, file, 0, start, size, 0) == 0) {
        if (hwloc_topology_dup(&copy, shared) == 0)
            keep(copy);
        hwloc_topology_destroy(shared);
    }
    close(file);
    return loaded != NULL;
}

/* Asks sysfs, so that ranks on a machine with one node never pay for loading hwloc. */
static bool has_several_nodes(void)
{
    static atomic_bool has_one;
    char nodes[64];
    if (!has_one)
        has_one = !strpbrk(
            nw_file_read_line("/sys/devices/system/node", "online", nodes, sizeof nodes), ",-");
    return !has_one;
}

void nw_topology_bind_memory(void *start, size_t size)
{
    if (size == 0 || !has_several_nodes() || !topology())
        return;
    hwloc_cpuset_t cpus = hwloc_bitmap_alloc();
    /* Without HWLOC_MEMBIND_STRICT a full node spills over to the others. */
    if (cpus && hwloc_get_last_cpu_location(topology(), cpus, HWLOC_CPUBIND_THREAD) == 0)
        hwloc_set_area_membind(topology(), start, size, cpus, HWLOC_MEMBIND_BIND, 0);
    hwloc_bitmap_free(cpus);
}

/* Narrows `allowed` to the rank's own object of this type, if there is one for every rank. */
static bool narrow_to_own(hwloc_obj_type_t type, int rank, int ranks, hwloc_cpuset_t allowed)
{
    hwloc_obj_t own = NULL;
    hwloc_obj_t object = NULL;
    for (int i = 0; i < ranks; i++) {
        object = hwloc_get_next_obj_covering_cpuset_by_type(topology(), allowed, type, object);
        if (!object)
            return false;
        if (i == rank)
            own = object;
    }
    return own && hwloc_bitmap_and(allowed, allowed, own->cpuset) == 0;
}

bool nw_topology_place_rank(int rank, int ranks, cpu_set_t *cpus)
{
    if (!topology())
        return false;
    hwloc_cpuset_t own = hwloc_bitmap_alloc();
    const bool placed = own && hwloc_get_cpubind(topology(), own, HWLOC_CPUBIND_THREAD) == 0 &&
                        (narrow_to_own(HWLOC_OBJ_CORE, rank, ranks, own) ||
                         narrow_to_own(HWLOC_OBJ_PU, rank, ranks, own)) &&
                        hwloc_bitmap_last(own) < CPU_SETSIZE;
    if (placed)
        hwloc_cpuset_to_glibc_sched_affinity(topology(), own, cpus, sizeof *cpus);
    hwloc_bitmap_free(own);
    return placed;
}

nw_affinity_t nw_topology_own_affinity(void)
{
    nw_affinity_t affinity = {0};
    sched_getaffinity(0, sizeof affinity, affinity.sets);
    return affinity;
}

int nw_topology_available_cpus(void)
{
    const nw_affinity_t affinity = nw_topology_own_affinity();
    const int allowed = CPU_COUNT_S(sizeof affinity, affinity.sets);
    const int quota = nw_quota_of_cpus();
    if (allowed == 0)
        return 1;
    return allowed < quota ? allowed : quota;
}

static int list_cpus(const nw_affinity_t *affinity, int *cpus, int capacity)
{
    int count = 0;
    for (size_t cpu = 0; cpu < sizeof *affinity * CHAR_BIT && count < capacity; cpu++)
        if (CPU_ISSET_S(cpu, sizeof *affinity, affinity->sets))
            cpus[count++] = (int)cpu;
    return count;
}

int nw_topology_allowed_cpus(int *cpus, int capacity)
{
    const nw_affinity_t affinity = nw_topology_own_affinity();
    return list_cpus(&affinity, cpus, capacity);
}

int nw_topology_even_cpu(size_t index, size_t count)
{
    const nw_affinity_t all = nw_topology_own_affinity();
    const size_t cpus = (size_t)CPU_COUNT_S(sizeof all, all.sets);
    if (cpus < 2 || cpus >= count)
        return -1;
    for (size_t cpu = 0, skipped = 0;; cpu++)
        if (CPU_ISSET_S(cpu, sizeof all, all.sets) && skipped++ == index * cpus / count)
            return (int)cpu;
}

bool nw_topology_move_to(int cpu)
{
    const nw_affinity_t all = nw_topology_own_affinity();
    nw_affinity_t one = {0};
    CPU_SET_S((size_t)cpu, sizeof one, one.sets);
    if (!CPU_ISSET_S((size_t)cpu, sizeof all, all.sets) ||
        sched_setaffinity(0, sizeof one, one.sets) != 0)
        return false;
    /* Someone may have bound the thread while it waited for its turn there. */
    const nw_affinity_t now = nw_topology_own_affinity();
    return CPU_EQUAL_S(sizeof one, one.sets, now.sets) &&
           sched_setaffinity(0, sizeof all, all.sets) == 0;
}

/* Goes by the first CPU, because hwloc's own numbers depend on what a cgroup hides. */
static uint16_t object_holding(hwloc_obj_type_t type, hwloc_const_cpuset_t cpus)
{
    for (hwloc_obj_t object = NULL;
         (object = hwloc_get_next_obj_by_type(topology(), type, object));)
        if (hwloc_bitmap_isincluded(cpus, object->cpuset))
            return (uint16_t)hwloc_bitmap_first(object->complete_cpuset);
    return NW_LOCATION_ANY;
}

static void add_up_caches(nw_binding_t *binding, hwloc_const_cpuset_t cpus)
{
    for (hwloc_obj_t l3 = NULL; (l3 = hwloc_get_next_obj_covering_cpuset_by_type(
                                     topology(), cpus, HWLOC_OBJ_L3CACHE, l3));) {
        binding->l3_count++;
        binding->l3_size = l3->attr->cache.size;
        binding->l3_cpus = hwloc_bitmap_weight(l3->complete_cpuset);
    }
}

nw_binding_t nw_topology_locate(nw_location_t node, const nw_affinity_t *affinity)
{
    nw_binding_t binding = {
        .location = node,
        .cpu_count = CPU_COUNT_S(sizeof *affinity, affinity->sets),
        .quota = nw_quota_of_cpus(),
        .affinity = *affinity,
    };
    list_cpus(affinity, &binding.first_cpu, 1);
    hwloc_cpuset_t cpus = topology() ? hwloc_bitmap_alloc() : NULL;
    if (!cpus)
        return binding;
    hwloc_cpuset_from_glibc_sched_affinity(topology(), cpus, affinity->sets, sizeof *affinity);
    binding.location.package = object_holding(HWLOC_OBJ_PACKAGE, cpus);
    binding.location.numa = object_holding(HWLOC_OBJ_NUMANODE, cpus);
    binding.location.l3 = object_holding(HWLOC_OBJ_L3CACHE, cpus);
    add_up_caches(&binding, cpus);
    hwloc_bitmap_free(cpus);
    return binding;
}

static size_t cache_size(hwloc_obj_type_t type)
{
    const struct hwloc_obj *cache = hwloc_get_obj_by_type(topology(), type, 0);
    return cache ? (size_t)cache->attr->cache.size : 0;
}

void nw_topology_set_cache_share(size_t size)
{
    atomic_store_explicit(&cache_share, size, memory_order_relaxed);
}

/* Sizes that fit any cache do not pay for loading hwloc. */
bool nw_topology_fills_cache(size_t size)
{
    const size_t share = atomic_load_explicit(&cache_share, memory_order_relaxed);
    if (share > 0)
        return size >= share;
    return size >= SMALLEST_CACHE && topology() && size >= cache_size(HWLOC_OBJ_L3CACHE);
}

static const char *cpu_model(void)
{
    hwloc_obj_t package = hwloc_get_obj_by_type(topology(), HWLOC_OBJ_PACKAGE, 0);
    const char *model = package ? hwloc_obj_get_info_by_name(package, "CPUModel") : NULL;
    return model ? model : "unknown";
}

nw_result_t nw_topology_summarize(nw_topology_summary_t *summary)
{
    if (!topology())
        return NW_FAIL(NW_ERR_SYSTEM, "hwloc cannot read the topology; is /sys mounted?");
    *summary = (nw_topology_summary_t){
        .packages = hwloc_get_nbobjs_by_type(topology(), HWLOC_OBJ_PACKAGE),
        .numa_nodes = hwloc_get_nbobjs_by_type(topology(), HWLOC_OBJ_NUMANODE),
        .cores = hwloc_get_nbobjs_by_type(topology(), HWLOC_OBJ_CORE),
        .threads = hwloc_get_nbobjs_by_type(topology(), HWLOC_OBJ_PU),
        .l1_size = cache_size(HWLOC_OBJ_L1CACHE),
        .l2_size = cache_size(HWLOC_OBJ_L2CACHE),
        .l3_size = cache_size(HWLOC_OBJ_L3CACHE),
    };
    snprintf(summary->model, sizeof summary->model, "%s", cpu_model());
    return NW_OK;
}
