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
    [ACTION_MORE_WORKERS] = {{'+', '='}, "+ or =", KNOB_WORKERS, "Add a worker",
                             .bar = {3, "+ -", "workers", .pair = true}},
    [ACTION_FEWER_WORKERS] = {{'-'}, "-", KNOB_WORKERS, .help = "Remove a worker"},
    [ACTION_DOUBLE_WORKERS] = {{'*'}, "*", KNOB_WORKERS, "Double the workers",
                               .bar = {4, "* /", "double, halve", .pair = true}},
    [ACTION_HALVE_WORKERS] = {{'/'}, "/", KNOB_WORKERS, .help = "Halve the workers"},
    [ACTION_ASK_WORKERS] = {{'w'}, "w", KNOB_WORKERS, "Type a worker count",
                            .prompt = {"Workers (1 to 1,024)", MAX_WORKERS}},
    [ACTION_FEWER_CLIENTS] = {{'<'}, "<", KNOB_CLIENTS, "Remove a client",
                              .bar = {4, "< >", "clients", .pair = true}},
    [ACTION_MORE_CLIENTS] = {{'>'}, ">", KNOB_CLIENTS, .help = "Add a client"},
    [ACTION_HALVE_CHUNK] = {{'['}, "[", KNOB_CHUNK, "Halve the chunk",
                            .bar = {7, "[ ]", "chunk", .pair = true}},
    [ACTION_DOUBLE_CHUNK] = {{']'}, "]", KNOB_CHUNK, .help = "Double the chunk"},
    [ACTION_ASK_CHUNK] = {{'c'}, "c", KNOB_CHUNK, "Type a chunk size",
                          .prompt = {"Chunk (1 to 4,096)", MAX_CHUNK}},
    [ACTION_ASK_RATE] = {{'m'}, "m", KNOB_LIMITS, "Type a rate cap",
                         .bar = {12, "m", .label = "rate cap"},
                         .prompt = {"Calls a second (0 for no cap)", 1000000000}},
    [ACTION_GENTLE] = {{'g'}, "g", KNOB_LIMITS, "Turn gentle on or off",
                       .bar = {10, "g", .label = "gentle"}},
    [ACTION_TAKE_ADVICE] = {{KEYCODE_ENTER}, "Enter", KNOB_WORKERS, "Use the advised setting",
                            ~(1U << VIEW_PATHS), .bar = {3, "Enter", .label = "use the advice"}},
    [ACTION_TUNE] = {{'t'}, "t", KNOB_WORKERS, "Find the best setting",
                     .bar = {6, "t", .label = "tune"}},
    [ACTION_AUTO] = {{'a'}, "a", KNOB_WORKERS, "Turn auto on or off", .bar = {11, "a", .label = "auto"}},
    [ACTION_PAUSE] = {{' '}, "Space", KNOB_PAUSE, "Pause or go on",
                      .bar = {9, "Space", .label = "pause"}},
    [ACTION_AGAIN] = {{'r'}, "r", KNOB_PASSES, "Walk again from the start",
                      .bar = {11, "r", .label = "again"}},
    [ACTION_LOOP] = {{'l'}, "l", KNOB_PASSES, "Turn looping on or off", .bar = {13, "l", .label = "loop"}},
    [ACTION_DETAIL] = {{'d'}, "d", KNOB_DETAIL, "Change the profile's detail",
                       .bar = {14, "d", .label = "detail"}},

    [ACTION_PLAY] = {{' '}, "Space", KNOB_PLAYBACK, "Play or pause",
                     .bar = {3, "Space", .label = "play"}},
    [ACTION_FASTER] = {{'+', '='}, "+ or =", KNOB_PLAYBACK, "Play faster",
                       .bar = {6, "+ -", "speed", .pair = true}},
    [ACTION_SLOWER] = {{'-'}, "-", KNOB_PLAYBACK, .help = "Play slower"},
    [ACTION_SEEK_BACK] = {{KEYCODE_LEFT}, "Left", KNOB_PLAYBACK, "Seek back",
                          .bar = {4, "← →", "seek", .pair = true}},
    [ACTION_SEEK_FORWARD] = {{KEYCODE_RIGHT}, "Right", KNOB_PLAYBACK, .help = "Seek forward"},
    [ACTION_REWIND] = {{'r'}, "r", KNOB_PLAYBACK, "Play from the start",
                       .bar = {9, "r", .label = "rewind"}},

    [ACTION_WINDOW] = {{'i'}, "i", 0, "Show the last 2 s, or all",
                       .bar = {13, "i", .label = "time span"}},
    [ACTION_SCREENSHOT] = {{'s'}, "s", 0, "Save a picture of the view", .bar = {8, "s", .label = "picture"}},
    [ACTION_SAVE_REPORTS] = {{'S'}, "S", 0, "Save JSON and Markdown",
                             .bar = {15, "S", .label = "reports"}},
    [ACTION_NEXT_VIEW] = {{KEYCODE_TAB}, "Tab", 0, "Go to the next view",
                          .bar = {16, "Tab", .label = "views"}},
    [ACTION_PREVIOUS_VIEW] = {{KEYCODE_BACK_TAB}, "Shift-Tab", 0, .help = "Go to the previous view"},
    [ACTION_SCROLL_UP] = {{KEYCODE_UP}, "Up", 0, .help = "Scroll up"},
    [ACTION_SCROLL_DOWN] = {{KEYCODE_DOWN}, "Down", 0, .help = "Scroll down"},
    [ACTION_PAGE_UP] = {{KEYCODE_PAGE_UP}, "PgUp", 0, .help = "Scroll up a page"},
    [ACTION_PAGE_DOWN] = {{KEYCODE_PAGE_DOWN}, "PgDn", 0, .help = "Scroll down a page"},
    [ACTION_SCROLL_TOP] = {{KEYCODE_HOME}, "Home", 0, .help = "Go to the top"},
    [ACTION_SCROLL_BOTTOM] = {{KEYCODE_END}, "End", 0, .help = "Go to the bottom"},
    [ACTION_OPEN] = {{KEYCODE_ENTER}, "Enter", 0, "Open a directory, in Paths", 1 << VIEW_PATHS,
                     .bar = {3, "Enter", .label = "open"}},
    [ACTION_BACK] = {{KEYCODE_BACKSPACE}, "Backspace", 0, "Leave a directory", 1 << VIEW_PATHS,
                     .bar = {3, "Backspace", .label = "back"}},
    [ACTION_SORT] = {{'o'}, "o", 0, "Change the sort order", 1 << VIEW_PATHS | 1 << VIEW_WORKERS,
                     .bar = {3, "o", .label = "sort"}},
    [ACTION_CLOSE] = {{KEYCODE_ESCAPE}, "Esc", 0, .help = "Close the help or a prompt"},
    [ACTION_HELP] = {{'?', KEYCODE_F1}, "? or F1", 0, "Show this help", .bar = {2, "?", .label = "help"}},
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

bool action_is_in_view(enum action action, enum view view)
{
    unsigned views = action_binding(action)->views;
    return !views || views >> view & 1;
}

enum action action_for_key(int key, unsigned knobs, enum view view)
{
    for (enum action action = ACTION_NONE + 1; key && action < ACTION_COUNT; action++) {
        const int *keys = action_binding(action)->keys;
        if (action_applies(action, knobs) && action_is_in_view(action, view) &&
            (key == keys[0] || key == keys[1]))
            return action;
    }
    return ACTION_NONE;
}
