/* Lists a directory, and has its entries examined or queued as they come. */
#ifndef WALK_LISTING_H
#define WALK_LISTING_H

#include "walk/worker.h"

/* Reads the listing from the visit's descriptor until it ends or has been queued for another visit.
 * Ends the `list` operator, which the caller began so that it would include the open. */
void listing_read(struct worker *worker);

#endif
