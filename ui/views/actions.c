#include "views/actions.h"

enum {
    LIVE = SCOPE_LIVE,
    KNOB = SCOPE_LIVE | SCOPE_KNOB,
    REPLAY = SCOPE_REPLAY,
    BOTH = SCOPE_LIVE | SCOPE_REPLAY
};

/* clang-format off */
static const struct binding bindings[ACTION_COUNT] = {
    [ACTION_MORE_WORKERS] = {{'+', '='}, "+", KNOB, "One worker more", {3, "+/-", "workers"}},
    [ACTION_FEWER_WORKERS] = {{'-'}, "-", KNOB, "One worker fewer", {0}},
    [ACTION_DOUBLE_WORKERS] = {{'*'}, "*", KNOB, "Double the workers", {12, "* /", "double, halve"}},
    [ACTION_HALVE_WORKERS] = {{'/'}, "/", KNOB, "Halve the workers", {0}},
    [ACTION_ASK_WORKERS] = {{'w'}, "w", KNOB, "Type a worker count", {0}},
    [ACTION_DOUBLE_CHUNK] = {{']'}, "]", KNOB, "Double the chunk", {4, "[/]", "chunk"}},
    [ACTION_HALVE_CHUNK] = {{'['}, "[", KNOB, "Halve the chunk", {0}},
    [ACTION_ASK_CHUNK] = {{'c'}, "c", KNOB, "Type a chunk size", {0}},
    [ACTION_TUNE] = {{'t'}, "t", KNOB, "Find the best setting", {6, "t", "tune"}},
    [ACTION_AUTO] = {{'a'}, "a", KNOB, "Auto on or off", {7, "a", "auto"}},
    [ACTION_PAUSE] = {{' '}, "Space", LIVE, "Pause or go on", {5, "Space", "pause"}},
    [ACTION_AGAIN] = {{'r'}, "r", LIVE, "Walk again, figures reset", {11, "r", "again"}},
    [ACTION_LOOP] = {{'l'}, "l", LIVE, "Loop on or off", {13, "l", "loop"}},
    [ACTION_DETAIL] = {{'d'}, "d", LIVE, "Detail: off, basic, full", {14, "d", "detail"}},

    [ACTION_PLAY] = {{' '}, "Space", REPLAY, "Play or pause", {3, "Space", "play"}},
    [ACTION_FASTER] = {{'+', '='}, "+", REPLAY, "Play faster", {6, "+/-", "speed"}},
    [ACTION_SLOWER] = {{'-'}, "-", REPLAY, "Play slower", {0}},
    [ACTION_SEEK_BACK] = {{KEYCODE_LEFT}, "Left", REPLAY, "Seek back", {4, "←/→", "seek"}},
    [ACTION_SEEK_FORWARD] = {{KEYCODE_RIGHT}, "Right", REPLAY, "Seek forward", {0}},
    [ACTION_REWIND] = {{'r'}, "r", REPLAY, "Play from the start", {9, "r", "rewind"}},

    [ACTION_WINDOW] = {{'i'}, "i", BOTH, "Last 2 s or since the start", {11, "i", "window"}},
    [ACTION_SCREENSHOT] = {{'s'}, "s", BOTH, "Save a screenshot", {8, "s", "shot"}},
    [ACTION_NEXT_VIEW] = {{KEYCODE_TAB}, "Tab", BOTH, "Next view", {10, "Tab", "views"}},
    [ACTION_PREVIOUS_VIEW] = {{KEYCODE_BACK_TAB}, "Shift-Tab", BOTH, "Previous view", {0}},
    [ACTION_VIEW_OVERVIEW] = {{'1'}, "1", BOTH, "Overview", {0}},
    [ACTION_VIEW_WORKERS] = {{'2'}, "2", BOTH, "Workers", {0}},
    [ACTION_VIEW_PROFILE] = {{'3'}, "3", BOTH, "Profile", {0}},
    [ACTION_VIEW_PATHS] = {{'4'}, "4", BOTH, "Paths", {0}},
    [ACTION_VIEW_TUNING] = {{'5'}, "5", BOTH, "Tuning", {0}},
    [ACTION_SCROLL_UP] = {{KEYCODE_UP}, "Up", BOTH, "Scroll up", {0}},
    [ACTION_SCROLL_DOWN] = {{KEYCODE_DOWN}, "Down", BOTH, "Scroll down", {0}},
    [ACTION_PAGE_UP] = {{KEYCODE_PAGE_UP}, "PgUp", BOTH, "A page up", {0}},
    [ACTION_PAGE_DOWN] = {{KEYCODE_PAGE_DOWN}, "PgDn", BOTH, "A page down", {0}},
    [ACTION_SCROLL_TOP] = {{KEYCODE_HOME}, "Home", BOTH, "To the top", {0}},
    [ACTION_SCROLL_BOTTOM] = {{KEYCODE_END}, "End", BOTH, "To the bottom", {0}},
    [ACTION_CLOSE] = {{KEYCODE_ESCAPE}, "Esc", BOTH, "Close the help or a prompt", {0}},
    [ACTION_HELP] = {{'?'}, "?", BOTH, "Help", {2, "?", "help"}},
    [ACTION_QUIT] = {{'q'}, "q", BOTH, "Quit", {1, "q", "quit"}},
};
/* clang-format on */

const struct binding *action_binding(enum action action)
{
    return &bindings[action];
}

bool action_applies(enum action action, bool replay)
{
    return bindings[action].scope & (replay ? SCOPE_REPLAY : SCOPE_LIVE);
}

enum action action_for_key(int key, bool replay)
{
    for (enum action action = ACTION_NONE + 1; key && action < ACTION_COUNT; action++) {
        const int *keys = bindings[action].keys;
        if (action_applies(action, replay) && (key == keys[0] || key == keys[1]))
            return action;
    }
    return ACTION_NONE;
}
