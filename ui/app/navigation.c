#include "app/navigation.h"

#include <limits.h>

enum {
    FAR_ROWS = INT_MAX / 4 /* the views bring a scroll back within what they have */
};

static void choose_view(struct screen *screen, int view)
{
    screen->view = (enum view)((view + VIEW_COUNT) % VIEW_COUNT);
    screen->help = false;
    screen->scroll = 0;
}

static void scroll_by(struct screen *screen, int rows)
{
    int row = screen->scroll + rows;
    screen->scroll = row < 0 ? 0 : row > FAR_ROWS ? FAR_ROWS : row;
}

bool navigate(struct screen *screen, enum action action)
{
    if (action >= ACTION_VIEW_OVERVIEW && action <= ACTION_VIEW_TUNING) {
        choose_view(screen, (int)action - ACTION_VIEW_OVERVIEW);
        return true;
    }
    switch (action) {
    case ACTION_NEXT_VIEW:
    case ACTION_PREVIOUS_VIEW:
        choose_view(screen, (int)screen->view + (action == ACTION_NEXT_VIEW ? 1 : -1));
        return true;
    case ACTION_SCROLL_UP:
    case ACTION_SCROLL_DOWN:
        scroll_by(screen, action == ACTION_SCROLL_UP ? -1 : 1);
        return true;
    case ACTION_PAGE_UP:
    case ACTION_PAGE_DOWN:
        scroll_by(screen, action == ACTION_PAGE_UP ? -screen->page_rows : screen->page_rows);
        return true;
    case ACTION_SCROLL_TOP:
    case ACTION_SCROLL_BOTTOM:
        screen->scroll = action == ACTION_SCROLL_TOP ? 0 : FAR_ROWS;
        return true;
    case ACTION_WINDOW:
        screen->window = screen->window == WINDOW_RECENT ? WINDOW_WHOLE : WINDOW_RECENT;
        return true;
    case ACTION_HELP:
    case ACTION_CLOSE:
        if (screen->help || action == ACTION_HELP)
            screen->scroll = 0;
        screen->help = action == ACTION_HELP && !screen->help;
        return true;
    default:
        return false;
    }
}
