/* Every view and every key, once: these tables feed dispatch, the tabs, the key bar, the help and
 * the manual's test. */
#ifndef VIEWS_ACTIONS_H
#define VIEWS_ACTIONS_H

#include <stdbool.h>

/* A key is an ASCII character, or one of these. */
enum keycode {
    KEYCODE_BACKSPACE = '\b',
    KEYCODE_TAB = '\t',
    KEYCODE_ENTER = '\n',
    KEYCODE_ESCAPE = 0x1b,
    KEYCODE_UP = 0x1000,
    KEYCODE_DOWN,
    KEYCODE_LEFT,
    KEYCODE_RIGHT,
    KEYCODE_PAGE_UP,
    KEYCODE_PAGE_DOWN,
    KEYCODE_HOME,
    KEYCODE_END,
    KEYCODE_BACK_TAB,
    KEYCODE_F1,
    KEYCODE_F10
};

enum view {
    VIEW_OVERVIEW,
    VIEW_WORKERS,
    VIEW_PROFILE,
    VIEW_PATHS,
    VIEW_TUNING,
    VIEW_STORAGE,
    VIEW_COUNT
};

/* What a source may let the user turn. A key applies only if the source has its knob. */
enum knob {
    KNOB_WORKERS = 1 << 0, /* and with them the tuner and auto */
    KNOB_CHUNK = 1 << 1,
    KNOB_PASSES = 1 << 2, /* walk again, loop */
    KNOB_DETAIL = 1 << 3,
    KNOB_PLAYBACK = 1 << 4,
    KNOB_LIMITS = 1 << 5, /* the rate cap and the slowdown limit */
    KNOB_CLIENTS = 1 << 6,
    KNOB_PAUSE = 1 << 7,
    WALK_KNOBS = KNOB_WORKERS | KNOB_PAUSE | KNOB_CHUNK | KNOB_PASSES | KNOB_DETAIL | KNOB_LIMITS
};

enum action {
    ACTION_NONE,
    ACTION_MORE_WORKERS,
    ACTION_FEWER_WORKERS,
    ACTION_DOUBLE_WORKERS,
    ACTION_HALVE_WORKERS,
    ACTION_ASK_WORKERS,
    ACTION_FEWER_CLIENTS,
    ACTION_MORE_CLIENTS,
    ACTION_HALVE_CHUNK,
    ACTION_DOUBLE_CHUNK,
    ACTION_ASK_CHUNK,
    ACTION_ASK_RATE,
    ACTION_GENTLE,
    ACTION_TAKE_ADVICE,
    ACTION_TUNE,
    ACTION_AUTO,
    ACTION_PAUSE,
    ACTION_AGAIN,
    ACTION_LOOP,
    ACTION_DETAIL,
    ACTION_PLAY,
    ACTION_FASTER,
    ACTION_SLOWER,
    ACTION_SEEK_BACK,
    ACTION_SEEK_FORWARD,
    ACTION_REWIND,
    ACTION_WINDOW,
    ACTION_SCREENSHOT,
    ACTION_SAVE_REPORTS,
    ACTION_NEXT_VIEW,
    ACTION_PREVIOUS_VIEW,
    ACTION_FIRST_VIEW,
    ACTION_LAST_VIEW = ACTION_FIRST_VIEW + VIEW_COUNT - 1,
    ACTION_SCROLL_UP,
    ACTION_SCROLL_DOWN,
    ACTION_PAGE_UP,
    ACTION_PAGE_DOWN,
    ACTION_SCROLL_TOP,
    ACTION_SCROLL_BOTTOM,
    ACTION_OPEN,
    ACTION_BACK,
    ACTION_SORT,
    ACTION_CLOSE,
    ACTION_HELP,
    ACTION_QUIT,
    ACTION_COUNT
};

struct binding {
    int keys[2];          /* the second may be 0 */
    const char *key_name; /* in ASCII: "+", "Space", "q or F10" */
    unsigned knob;        /* that it needs, or 0 */
    const char *help;
    unsigned views; /* as bits, if its key works only in some */
    /* Its item in the key bar, which may speak for its neighbour too. Rank 0 is not shown; when
     * room is short, the highest rank goes first. */
    struct {
        int rank;
        const char *keys, *label;
        bool pair; /* its keys are this action's, a sign, and the next action's */
    } bar;
    struct {
        const char *label; /* NULL unless it asks for a number */
        unsigned most;
    } prompt;
};

extern const struct view_spec {
    struct binding binding; /* its help is the tab's name */
    int pages;              /* in a screenful, so that paging skips nothing in its shortest list */
    bool has_cursor;        /* and says itself where in its list that is */
} view_table[VIEW_COUNT];

/* For any action between ACTION_NONE and ACTION_COUNT. */
const struct binding *action_binding(enum action action);
bool action_applies(enum action action, unsigned knobs);
bool action_is_in_view(enum action action, enum view view);
/* ACTION_NONE if the key does nothing. */
enum action action_for_key(int key, unsigned knobs, enum view view);

#endif
