#include "rml_bcast/topology.h"

#include "base/pages.h"
#include "base/topology.h"
#include "rml_bcast/share.h"

#include <stdlib.h>
#include <string.h>

enum {
    FEWEST_RANKS = 8,            /* fewer are done sooner side by side */
    XML_MESSAGE_ID = 0x544f0001, /* "TO", and the version */
};

static nw_result_t write_xml(void *xml, void *base)
{
    memcpy(base, xml, strlen(xml) + 1);
    return NW_OK;
}

/* It goes through a segment, since 256 CPUs make 300 KB. `xml` is NULL but on the leader. */
static nw_result_t share_xml(nw_team_t *node, const nw_settings_t *settings, void *xml, size_t size)
{
    const nw_share_plan_t plan = {.message_id = XML_MESSAGE_ID,
                                  .size = size,
                                  .own_size = xml ? size : 0,
                                  .prepare = xml ? write_xml : NULL,
                                  .context = xml};
    nw_segment_t *segment = NULL;
    const nw_result_t result = nw_share_segment(node, settings, &plan, &segment);
    if (result == NW_OK)
        nw_topology_adopt_xml(nw_segment_base(segment));
    nw_segment_detach(segment);
    return node->is_broken ? result : NW_OK;
}

nw_result_t nw_share_topology(nw_team_t *node, const nw_settings_t *settings)
{
    if (node->size < FEWEST_RANKS)
        return NW_OK;
    char *const xml = node->index == 0 ? nw_topology_discover_for_others() : NULL;
    size_t size = xml ? nw_whole_pages(strlen(xml) + 1) : 0;
    nw_team_message_t message = {.size = sizeof size};
    memcpy(message.bytes, &size, sizeof size);
    nw_result_t result = nw_team_bcast(node, 0, &message);
    memcpy(&size, message.bytes, sizeof size);
    if (result == NW_OK && size > 0)
        result = share_xml(node, settings, xml, size);
    free(xml);
    return result;
}
