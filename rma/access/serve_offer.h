/* The target's side of offers: see offer.h. */
#ifndef NW_RMA_ACCESS_SERVE_OFFER_H
#define NW_RMA_ACCESS_SERVE_OFFER_H

#include "btl/am.h"

nw_am_handler_fn nw_serve_offer;

#endif
