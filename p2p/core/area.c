#include "p2p/core/area.h"

static char *own_area(void)
{
    return nw_area_of(nw_peer_at(nw_engine.rank));
}

static size_t units_for(size_t size)
{
    return (size + NW_AREA_UNIT - 1) / NW_AREA_UNIT;
}

/* Next fit: the lines that were read longest ago are the cheapest to write again. */
char *nw_area_find_room(size_t size)
{
    nw_area_t *area = &nw_p2p()->area;
    const size_t units = units_for(size);
    size_t run = 0;
    for (size_t i = 0; units <= area->free_units && i < NW_AREA_UNITS + units; i++) {
        const size_t unit = (area->next_unit + i) % NW_AREA_UNITS;
        run = area->holders[unit] > 0 ? 0 : unit == 0 ? 1 : run + 1;
        if (run == units) {
            area->next_unit = unit + 1;
            return own_area() + (unit + 1 - units) * NW_AREA_UNIT;
        }
    }
    return NULL;
}

void nw_area_hold(const char *bytes, size_t size)
{
    nw_area_t *area = &nw_p2p()->area;
    uint32_t *holders = &area->holders[(bytes - own_area()) / NW_AREA_UNIT];
    for (size_t i = 0; i < units_for(size); i++)
        area->free_units -= holders[i]++ == 0;
}

void nw_area_release(const char *bytes, size_t size)
{
    nw_area_t *area = &nw_p2p()->area;
    uint32_t *holders = &area->holders[(bytes - own_area()) / NW_AREA_UNIT];
    for (size_t i = 0; i < units_for(size); i++)
        area->free_units += --holders[i] == 0;
}
