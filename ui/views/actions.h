/* Every key, once: this table feeds dispatch, the key bar, the help and the manual's test. */
#ifndef VIEWS_ACTIONS_H
#define VIEWS_ACTIONS_H

#include <stdbool.h>

/* A key is an ASCII character, or one of these. */
enum keycode {
    KEYCODE_TAB = '\t',
    KEYCODE_ESCAPE = 0x1b,
    KEYCODE_UP = 0x1000,
    KEYCODE_DOWN,
    KEYCODE_LEFT,
    KEYCODE_RIGHT,
    KEYCODE_PAGE_UP,
    KEYCODE_PAGE_DOWN,
    KEYCODE_HOME,
    KEYCODE_END,
    KEYCODE_BACK_TAB
};

enum action {
    ACTION_NONE,
    /* Live. */
    ACTION_MORE_WORKERS,
    ACTION_FEWER_WORKERS,
    ACTION_DOUBLE_WORKERS,
    ACTION_HALVE_WORKERS,
    ACTION_ASK_WORKERS,
    ACTION_DOUBLE_CHUNK,
    ACTION_HALVE_CHUNK,
    ACTION_ASK_CHUNK,
    ACTION_TUNE,
    ACTION_AUTO,
    ACTION_PAUSE,
    ACTION_AGAIN,
    ACTION_LOOP,
    ACTION_DETAIL,
    /* In a replay. */
    ACTION_PLAY,
    ACTION_FASTER,
    ACTION_SLOWER,
    ACTION_SEEK_BACK,
    ACTION_SEEK_FORWARD,
    ACTION_REWIND,
    /* Both. */
    ACTION_WINDOW,
    ACTION_SCREENSHOT,
    ACTION_NEXT_VIEW,
    ACTION_PREVIOUS_VIEW,
    ACTION_VIEW_OVERVIEW, /* these five are in the order of enum view */
    ACTION_VIEW_WORKERS,
    ACTION_VIEW_PROFILE,
    ACTION_VIEW_PATHS,
    ACTION_VIEW_TUNING,
    ACTION_SCROLL_UP,
    ACTION_SCROLL_DOWN,
    ACTION_PAGE_UP,
    ACTION_PAGE_DOWN,
    ACTION_SCROLL_TOP,
    ACTION_SCROLL_BOTTOM,
    ACTION_CLOSE,
    ACTION_HELP,
    ACTION_QUIT,
    ACTION_COUNT
};

enum action_scope {
    SCOPE_LIVE = 1 << 0,
    SCOPE_REPLAY = 1 << 1,
    SCOPE_KNOB = 1 << 2 /* live, and of no use in a serial walk */
};

struct binding {
    int keys[2];          /* the second may be 0 */
    const char *key_name; /* of the first, in ASCII: "+", "Space", "PgUp" */
    unsigned scope;
    const char *help;
    /* Its item in the key bar, which may speak for its neighbour too. Rank 0 is not shown; when
     * room is short, the highest rank goes first. */
    struct {
        int rank;
        const char *keys, *label;
    } bar;
};

/* For any action between ACTION_NONE and ACTION_COUNT. */
const struct binding *action_binding(enum action action);
bool action_applies(enum action action, bool replay);
/* ACTION_NONE if the key does nothing. */
enum action action_for_key(int key, bool replay);

#endif
