/* Encodes the updates for one link: what has changed in a run since that link's last update. */
#ifndef LINK_UPDATE_H
#define LINK_UPDATE_H

#include "link/protocol.h"

struct updater;

/* It adds its bytes to `queue`, which must outlive it. Returns NULL if memory runs out. */
struct updater *updater_create(struct byte_queue *queue);
/* Takes NULL too. */
void updater_destroy(struct updater *updater);

/* With `afresh`, which the first call needs, it sends the run from its start. Returns 0 or a
 * negative errno, which is final. */
int updater_write(struct updater *updater, const struct run *run, const struct link_status *status,
                  bool afresh);

#endif
