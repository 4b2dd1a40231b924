/* Cards: the bytes by which a rank tells those on other nodes or in other jobs how to reach it. */
#ifndef NW_RML_BCAST_CARDS_H
#define NW_RML_BCAST_CARDS_H

#include "rml_bcast/rml.h"

typedef nw_team_message_t nw_card_t;

/* Collective over the whole job, once. Afterwards any rank's card can be had without waiting. */
nw_result_t nw_cards_exchange(const nw_rml_t *rml, const nw_card_t *own);
nw_result_t nw_cards_get(const nw_rml_t *rml, int rank, nw_card_t *card);

/* Between jobs, which share no fence. A look-up waits for the card to be published. */
nw_result_t nw_cards_publish(const nw_rml_t *rml, const nw_card_t *own);
nw_result_t nw_cards_look_up(const char *job, int rank, int seconds, nw_card_t *card);

#endif
