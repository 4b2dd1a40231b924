/* In doubt these say yes: standing aside costs speed, and not doing so can cost the job. */
#include "openmpi/causes.h"

#include "mpi/devices.h"
#include "mpi/ucx.h"
#include "openmpi/parameters.h"
#include "openmpi/release.h"

#include "ompi/mca/mtl/base/base.h"
#include "ompi/mca/pml/base/base.h"
#include "opal/mca/btl/base/base.h"

#include <nearwire/job.h>

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RDMA_PORTS(device) "/sys/class/infiniband/" device "/ports/*/state"

/* The components that drive a fabric, and the files that show its hardware. */
static const struct {
    mca_base_framework_t *framework;
    const char *component;
    const char *devices;
} drivers[] = {
    {&ompi_pml_base_framework, "ucx", RDMA_PORTS("*")},
    {&ompi_pml_base_framework, "yalla", RDMA_PORTS("mlx*")},
    {&ompi_mtl_base_framework, "ofi", RDMA_PORTS("*")},
    {&ompi_mtl_base_framework, "ofi", "/dev/cxi[0-9]*"},
    {&ompi_mtl_base_framework, "psm", RDMA_PORTS("qib*")},
    {&ompi_mtl_base_framework, "psm2", RDMA_PORTS("hfi*")},
    {&ompi_mtl_base_framework, "portals4", "/dev/bxi*"},
    {&opal_btl_base_framework, "openib", RDMA_PORTS("*")},
    {&opal_btl_base_framework, "ofi", RDMA_PORTS("*")},
    {&opal_btl_base_framework, "ofi", "/dev/cxi[0-9]*"},
    {&opal_btl_base_framework, "uct", RDMA_PORTS("mlx*")},
    {&opal_btl_base_framework, "usnic", RDMA_PORTS("usnic*")},
    {&opal_btl_base_framework, "ugni", "/dev/kgni[0-9]*"},
};

/* An RDMA port's state reads "4: ACTIVE". Any other file counts by being there. */
static bool is_up(const char *path)
{
    if (strncmp(path, "/sys/", strlen("/sys/")) != 0)
        return true;
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    const bool is_active = fgetc(file) == '4';
    fclose(file);
    return is_active;
}

static bool has_device(const char *pattern)
{
    glob_t found = {0};
    bool has_one = false;
    if (glob(pattern, GLOB_NOSORT, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc && !has_one; i++)
            has_one = is_up(found.gl_pathv[i]);
    globfree(&found);
    return has_one;
}

static bool drives_fabric(void)
{
    for (size_t i = 0; i < sizeof drivers / sizeof *drivers; i++)
        if (nw_mca_offers(drivers[i].framework, drivers[i].component) &&
            has_device(drivers[i].devices))
            return true;
    return false;
}

/* Open MPI chooses CUDA without looking for a device. UCX moves device memory in any build. */
static bool can_move_device_memory(void)
{
    const char *accelerator = nw_mpi_accelerator();
    if (strcmp(accelerator, "cuda") == 0)
        return nw_mpi_has_cuda_device();
    return strcmp(accelerator, "null") != 0 ||
           (nw_mca_offers(&ompi_pml_base_framework, "ucx") &&
            (nw_mpi_has_rocm_device() || nw_mpi_has_cuda_device()));
}

/* Both of these wrap the point-to-point component, and expect all traffic to pass through it. */
static bool is_monitored(void)
{
    char *logger = nw_mca_text("ompi", "vprotocol", NULL, NULL);
    const bool is_logged = logger && logger[0] != '^';
    free(logger);
    return is_logged || nw_mca_number("ompi", "pml", "monitoring", "enable") != 0;
}

/* As a firewall would need. nearwire listens on any port. */
static bool has_port_range(void)
{
    return nw_mca_number("opal", "btl", "tcp", "port_min_v4") != 0;
}

unsigned nw_mpi_find_causes(void)
{
    return (can_move_device_memory() ? NW_CAUSE_DEVICE_MEMORY : 0) |
           (nw_mca_flag("mpi_ft_enable") ? NW_CAUSE_FAULT_TOLERANCE : 0) |
           (is_monitored() ? NW_CAUSE_MONITORING : 0) | (drives_fabric() ? NW_CAUSE_FABRIC : 0) |
           (has_port_range() ? NW_CAUSE_TCP_SETTINGS : 0);
}

size_t nw_mpi_find_largest_buffered(void)
{
    return nw_mca_offers(&ompi_pml_base_framework, "ucx") && has_device(RDMA_PORTS("*"))
               ? nw_mpi_largest_buffered_by_ucx()
               : 0;
}
