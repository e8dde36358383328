#include "views/actions.h"

#include "model/snapshot.h"

/* clang-format off */
const struct view_spec view_table[VIEW_COUNT] = {
    [VIEW_OVERVIEW] = {{{'1'}, "1", .help = "Overview"}, 2, false},
    [VIEW_WORKERS] = {{{'2'}, "2", .help = "Workers"}, 2, true},
    [VIEW_PROFILE] = {{{'3'}, "3", .help = "Profile"}, 2, false},
    [VIEW_PATHS] = {{{'4'}, "4", .help = "Paths"}, 5, true},
    [VIEW_TUNING] = {{{'5'}, "5", .help = "Tuning"}, 2, false},
    [VIEW_STORAGE] = {{{'6'}, "6", .help = "Storage"}, 2, false},
};

static const struct binding bindings[ACTION_COUNT] = {
    [ACTION_MORE_WORKERS] = {{'+', '='}, "+ or =", KNOB_WORKERS, "One worker more",
                             .bar = {3, "+/-", "workers", .pair = true}},
    [ACTION_FEWER_WORKERS] = {{'-'}, "-", KNOB_WORKERS, .help = "One worker fewer"},
    [ACTION_DOUBLE_WORKERS] = {{'*'}, "*", KNOB_WORKERS, "Double the workers",
                               .bar = {12, "* /", "double, halve", .pair = true}},
    [ACTION_HALVE_WORKERS] = {{'/'}, "/", KNOB_WORKERS, .help = "Halve the workers"},
    [ACTION_ASK_WORKERS] = {{'w'}, "w", KNOB_WORKERS, "Type a worker count",
                            .prompt = {"Workers (1 to 1,024)", MAX_WORKERS}},
    [ACTION_FEWER_CLIENTS] = {{'<'}, "<", KNOB_CLIENTS, "One client fewer",
                              .bar = {4, "</>", "clients", .pair = true}},
    [ACTION_MORE_CLIENTS] = {{'>'}, ">", KNOB_CLIENTS, .help = "One client more"},
    [ACTION_HALVE_CHUNK] = {{'['}, "[", KNOB_CHUNK, "Halve the chunk",
                            .bar = {5, "[/]", "chunk", .pair = true}},
    [ACTION_DOUBLE_CHUNK] = {{']'}, "]", KNOB_CHUNK, .help = "Double the chunk"},
    [ACTION_ASK_CHUNK] = {{'c'}, "c", KNOB_CHUNK, "Type a chunk size",
                          .prompt = {"Chunk (1 to 4,096)", MAX_CHUNK}},
    [ACTION_ASK_RATE] = {{'m'}, "m", KNOB_LIMITS, "Type a rate cap",
                         .bar = {12, "m", .label = "cap"},
                         .prompt = {"Calls a second (0 for no cap)", 1000000000}},
    [ACTION_GENTLE] = {{'g'}, "g", KNOB_LIMITS, "Gentle on or off",
                       .bar = {7, "g", .label = "gentle"}},
    [ACTION_TUNE] = {{'t'}, "t", KNOB_WORKERS, "Find the best setting",
                     .bar = {6, "t", .label = "tune"}},
    [ACTION_AUTO] = {{'a'}, "a", KNOB_WORKERS, "Auto on or off", .bar = {10, "a", .label = "auto"}},
    [ACTION_PAUSE] = {{' '}, "Space", KNOB_PASSES, "Pause or go on",
                      .bar = {9, "Space", .label = "pause"}},
    [ACTION_AGAIN] = {{'r'}, "r", KNOB_PASSES, "Walk again, figures reset",
                      .bar = {11, "r", .label = "again"}},
    [ACTION_LOOP] = {{'l'}, "l", KNOB_PASSES, "Loop on or off", .bar = {13, "l", .label = "loop"}},
    [ACTION_DETAIL] = {{'d'}, "d", KNOB_DETAIL, "Detail: off, basic, full",
                       .bar = {14, "d", .label = "detail"}},

    [ACTION_PLAY] = {{' '}, "Space", KNOB_PLAYBACK, "Play or pause",
                     .bar = {3, "Space", .label = "play"}},
    [ACTION_FASTER] = {{'+', '='}, "+ or =", KNOB_PLAYBACK, "Play faster",
                       .bar = {6, "+/-", "speed", .pair = true}},
    [ACTION_SLOWER] = {{'-'}, "-", KNOB_PLAYBACK, .help = "Play slower"},
    [ACTION_SEEK_BACK] = {{KEYCODE_LEFT}, "Left", KNOB_PLAYBACK, "Seek back",
                          .bar = {4, "←/→", "seek", .pair = true}},
    [ACTION_SEEK_FORWARD] = {{KEYCODE_RIGHT}, "Right", KNOB_PLAYBACK, .help = "Seek forward"},
    [ACTION_REWIND] = {{'r'}, "r", KNOB_PLAYBACK, "Play from the start",
                       .bar = {9, "r", .label = "rewind"}},

    [ACTION_WINDOW] = {{'i'}, "i", 0, "Last 2 s or since the start",
                       .bar = {11, "i", .label = "window"}},
    [ACTION_SCREENSHOT] = {{'s'}, "s", 0, "Save a screenshot", .bar = {8, "s", .label = "shot"}},
    [ACTION_SAVE_REPORTS] = {{'S'}, "S", 0, "Save JSON and Markdown",
                             .bar = {15, "S", .label = "save"}},
    [ACTION_NEXT_VIEW] = {{KEYCODE_TAB}, "Tab", 0, "Next view",
                          .bar = {16, "Tab", .label = "views"}},
    [ACTION_PREVIOUS_VIEW] = {{KEYCODE_BACK_TAB}, "Shift-Tab", 0, .help = "Previous view"},
    [ACTION_SCROLL_UP] = {{KEYCODE_UP}, "Up", 0, .help = "Scroll up"},
    [ACTION_SCROLL_DOWN] = {{KEYCODE_DOWN}, "Down", 0, .help = "Scroll down"},
    [ACTION_PAGE_UP] = {{KEYCODE_PAGE_UP}, "PgUp", 0, .help = "A page up"},
    [ACTION_PAGE_DOWN] = {{KEYCODE_PAGE_DOWN}, "PgDn", 0, .help = "A page down"},
    [ACTION_SCROLL_TOP] = {{KEYCODE_HOME}, "Home", 0, .help = "To the top"},
    [ACTION_SCROLL_BOTTOM] = {{KEYCODE_END}, "End", 0, .help = "To the bottom"},
    [ACTION_OPEN] = {{KEYCODE_ENTER}, "Enter", 0, "Go into a directory",
                     .bar = {3, "Enter", "open", .views = 1 << VIEW_PATHS}},
    [ACTION_BACK] = {{KEYCODE_BACKSPACE}, "Backspace", 0, "Go back out",
                     .bar = {3, "Backspace", "back", .views = 1 << VIEW_PATHS}},
    [ACTION_SORT] = {{'o'}, "o", 0, "Next sort order",
                     .bar = {3, "o", "sort", .views = 1 << VIEW_PATHS | 1 << VIEW_WORKERS}},
    [ACTION_CLOSE] = {{KEYCODE_ESCAPE}, "Esc", 0, .help = "Close the help or a prompt"},
    [ACTION_HELP] = {{'?', KEYCODE_F1}, "? or F1", 0, "Help", .bar = {2, "?", .label = "help"}},
    [ACTION_QUIT] = {{'q', KEYCODE_F10}, "q or F10", 0, "Quit", .bar = {1, "q", .label = "quit"}},
};
/* clang-format on */

const struct binding *action_binding(enum action action)
{
    bool is_view = action >= ACTION_FIRST_VIEW && action <= ACTION_LAST_VIEW;
    return is_view ? &view_table[action - ACTION_FIRST_VIEW].binding : &bindings[action];
}

bool action_applies(enum action action, unsigned knobs)
{
    return (action_binding(action)->knob & ~knobs) == 0;
}

enum action action_for_key(int key, unsigned knobs)
{
    for (enum action action = ACTION_NONE + 1; key && action < ACTION_COUNT; action++) {
        const int *keys = action_binding(action)->keys;
        if (action_applies(action, knobs) && (key == keys[0] || key == keys[1]))
            return action;
    }
    return ACTION_NONE;
}
