/* The keys that choose what is on view, and leave the run alone. */
#ifndef APP_NAVIGATION_H
#define APP_NAVIGATION_H

#include "views/actions.h"
#include "views/screen.h"

/* Returns false for an action that is not one of them. */
bool navigate(struct screen *screen, enum action action);

#endif
