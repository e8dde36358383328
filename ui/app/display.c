#include "app/display.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "app/keys.h"
#include "app/terminal.h"
#include "base/clock.h"
#include "cli/values.h"
#include "output/file.h"
#include "output/reports.h"
#include "picture/picture.h"

#define MESSAGE_NS (5 * NS_PER_S)
#define FOREGROUND_WAIT_NS (200 * NS_PER_MS)

enum {
    KEY_REPAINT = 'L' - '@',
    WHEEL_ROWS = 3
};

/* A screenshot or, without a grid, the reports. */
struct saving {
    struct job job;
    struct grid *grid;
    struct report_texts texts;
    int error;
    char path[PATH_MAX];
};

struct display {
    struct ev_loop *loop;
    const struct options *options;
    display_quit *quit;
    void *context;
    struct send_queue *queue;
    struct terminal *terminal;
    struct source *source;
    bool away;  /* the terminal has been given back */
    bool stale; /* it has to be taken, measured and painted afresh */
    bool seen, was_ended;
    bool quit_on_release, confirming_quit;

    struct screen screen;
    enum action asking;
    struct saving saving;
    struct key_decoder decoder;
    ev_io keys;
    ev_io frame; /* waits for room, so that a stalled connection costs frames and blocks nothing */
    ev_timer message_expiry, foreground_wait, escape_wait;
};

static struct grid *draw(struct display *display)
{
    /* Once a walk has ended, show all of it, since its last seconds are not typical. */
    if (display->source->ended != display->was_ended) {
        display->was_ended = display->source->ended;
        display->screen.window = display->was_ended ? WINDOW_WHOLE : WINDOW_RECENT;
    }
    struct grid *grid = terminal_grid(display->terminal);
    if (grid) {
        if (display->source->methods->describe)
            display->source->methods->describe(display->source, &display->screen);
        screen_draw(grid, display->source->run, &display->screen);
    }
    return grid;
}

static void on_foreground_wait(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop, (void)events;
    display_refresh(timer->data);
}

/* A job in the background walks on unseen. `fg` sends it no signal, so it has to keep asking. */
static bool take_terminal(struct display *display)
{
    if (terminal_is_anothers(display->keys.fd)) {
        timer_arm(display->loop, &display->foreground_wait, FOREGROUND_WAIT_NS);
        return false;
    }
    display->stale = false;
    display->seen = true;
    ev_io_start(display->loop, &display->keys);
    if (!terminal_take(display->terminal))
        display_say(display, false,
                    "The terminal says that its size is 0x0. Set it with stty rows and cols.");
    return true;
}

static void on_frame(struct ev_loop *loop, ev_io *watcher, int events)
{
    (void)events;
    struct display *display = watcher->data;
    if (!display->away && send_queue_waiting(display->queue))
        return;
    if (!display->away && (!display->stale || take_terminal(display)) && draw(display))
        terminal_paint(display->terminal);
    ev_io_stop(loop, watcher);
}

void display_refresh(struct display *display)
{
    ev_io_start(display->loop, &display->frame);
}

void display_say(struct display *display, bool is_error, const char *format, ...)
{
    if (!is_error && display->screen.message_is_error && *display->screen.message)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(display->screen.message, sizeof display->screen.message, format, arguments);
    va_end(arguments);
    display->screen.message_is_error = is_error;
    ev_timer_stop(display->loop, &display->message_expiry);
    if (!is_error)
        timer_arm(display->loop, &display->message_expiry, MESSAGE_NS);
    display_refresh(display);
}

static void on_message_expiry(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop, (void)events;
    struct display *display = timer->data;
    *display->screen.message = '\0';
    display_refresh(display);
}

static void save(void *context)
{
    struct display *display = context;
    struct saving *saving = &display->saving;
    const char *directory = display->options->screenshot_dir;
    saving->error =
        saving->grid
            ? screenshot_save(saving->grid, directory, saving->path, sizeof saving->path)
            : report_texts_save(&saving->texts, directory, saving->path, sizeof saving->path);
}

static void on_saved(void *context)
{
    struct display *display = context;
    struct saving *saving = &display->saving;
    if (saving->error)
        display_say(display, true, "Cannot save %s: %s", saving->path,
                    picture_error_text(saving->error));
    else
        display_say(display, false, "Saved %s%s", saving->path, saving->grid ? "" : " and .md");
    grid_destroy(saving->grid);
    free(saving->texts.json);
    free(saving->texts.markdown);
}

static bool take_screenshot(struct display *display)
{
    const struct grid *shown = draw(display);
    struct grid *shot = shown ? screen_shot(shown, display->source->run, &display->screen) : NULL;
    if (shot)
        shot->style.light = display->options->light;
    display->saving.grid = shot;
    return shot;
}

static void start_saving(struct display *display, enum action action)
{
    struct saving *saving = &display->saving;
    if (saving->job.running) {
        display_say(display, false, "The last %s still being saved.",
                    saving->grid ? "screenshot is" : "reports are");
        return;
    }
    *saving = (struct saving){.error = -ENOMEM, .path = "it"};
    if (action == ACTION_SCREENSHOT ? take_screenshot(display)
                                    : report_texts_make(&saving->texts, display->source->run))
        job_start(&saving->job, display->loop, save, on_saved, display);
    else
        on_saved(display);
}

static void pass_on(struct display *display, enum action action, unsigned typed)
{
    const char *message = display->source->methods->act(display->source, action, typed);
    if (message)
        display_say(display, false, "%s", message);
}

static void ask(struct display *display, enum action action)
{
    display->asking = action;
    display->screen.prompt = action_binding(action)->prompt.label;
    *display->screen.typed = '\0';
}

static void answer(struct display *display)
{
    const struct binding *binding = action_binding(display->asking);
    const char *typed = display->screen.typed;
    unsigned count;
    double rate;
    if (display->asking == ACTION_ASK_RATE && parse_rate(typed, 0, binding->prompt.most, &rate))
        pass_on(display, display->asking, (unsigned)ceil(rate));
    else if (parse_count(typed, 1, binding->prompt.most, &count))
        pass_on(display, display->asking, count);
    else if (*typed)
        display_say(display, true, "%s: %s is out of range.", binding->prompt.label, typed);
    ask(display, ACTION_NONE);
}

static void add_typed(struct display *display, int character)
{
    char *typed = display->screen.typed;
    size_t length = strlen(typed);
    if (length < sizeof display->screen.typed - 1)
        memcpy(typed + length, (char[]){(char)character, '\0'}, 2);
}

/* Returns false for a key that closes the prompt and then does what it always does. */
static bool type(struct display *display, int key)
{
    const char *usable = display->asking == ACTION_ASK_RATE ? "0123456789.,kKmM" : "0123456789.,";
    if (key < 0x80 && strchr(usable, key)) {
        add_typed(display, key);
    } else if (key == '\b') {
        display->screen.typed[minus(strlen(display->screen.typed), 1)] = '\0';
    } else if (key == '\n') {
        answer(display);
    } else if (key == KEYCODE_ESCAPE ||
               action_for_key(key, 0, display->screen.view) == ACTION_QUIT) {
        ask(display, ACTION_NONE);
        return false;
    }
    return true;
}

static void ask_to_quit(struct display *display)
{
    const struct source *source = display->source;
    display->confirming_quit = source->quit_question && !source->ended;
    if (display->confirming_quit)
        display_say(display, true, "%s", source->quit_question);
    else
        display->quit(display->context, 0);
}

static void confirm_quit(struct display *display, int key)
{
    display->confirming_quit = false;
    if (key != 'y' && key != 'Y')
        return;
    pass_on(display, ACTION_QUIT, 0);
    display->quit(display->context, 0);
}

static void take_advice(struct display *display)
{
    const struct run *run = display->source->run;
    struct job_setting advice = run->verdict.advice, now = job_setting_of(&run->now.frame);
    if (!has_new_advice(run)) {
        display_say(display, false, "%s",
                    advice.workers ? "This is already the advised setting."
                                   : "The verdict advises no setting just now.");
        return;
    }
    if (advice.clients > 0 && advice.clients != now.clients)
        pass_on(display, ACTION_MORE_CLIENTS, advice.clients);
    if (advice.chunk > 0 && advice.chunk != now.chunk)
        pass_on(display, ACTION_ASK_CHUNK, advice.chunk);
    pass_on(display, ACTION_ASK_WORKERS, advice.workers);
}

static void act(struct display *display, enum action action)
{
    if (action == ACTION_NONE || screen_act(&display->screen, display->source->run, action))
        return;
    if (action == ACTION_QUIT)
        ask_to_quit(display);
    else if (action == ACTION_SCREENSHOT || action == ACTION_SAVE_REPORTS)
        start_saving(display, action);
    else if (!action_applies(action, usable_knobs(&display->screen)))
        display_say(display, false, "%s", display->source->why_locked);
    else if (action == ACTION_TAKE_ADVICE && display->screen.help)
        screen_act(&display->screen, display->source->run, ACTION_CLOSE);
    else if (action == ACTION_TAKE_ADVICE)
        take_advice(display);
    else if (action_binding(action)->prompt.label)
        ask(display, action);
    else
        pass_on(display, action, 0);
}

/* A run that is only followed says where the keys of a walk would work. */
static enum action action_of(const struct display *display, int key)
{
    const struct source *source = display->source;
    enum action action = action_for_key(key, source->knobs, display->screen.view);
    if (action == ACTION_NONE && source->knobs & KNOB_PLAYBACK && source->why_locked)
        return action_for_key(key, WALK_KNOBS, display->screen.view);
    return action;
}

static void press(struct display *display, int key)
{
    *display->screen.message = '\0';
    if (key == KEY_REPAINT)
        display_repaint(display);
    if (display->confirming_quit)
        confirm_quit(display, key);
    else if (!display->asking || !type(display, key))
        act(display, action_of(display, key));
}

static void click(struct display *display, int x, int y)
{
    *display->screen.message = '\0';
    display->confirming_quit = false;
    enum action action = screen_click(&display->screen, display->source->run, x, y);
    /* Quit only when the button is released, or that mouse report would go to the shell. */
    display->quit_on_release = action == ACTION_QUIT;
    if (!display->quit_on_release)
        act(display, action);
}

static void on_input(void *context, struct input_event event)
{
    struct display *display = context;
    if (display->away)
        return;
    if (event.kind == INPUT_KEY) {
        press(display, event.key);
    } else if (display->asking) {
        /* Pasted letters are kept, so that text which is no number is refused as a whole. */
        if (event.kind == INPUT_PASTED && event.key > ' ')
            add_typed(display, event.key);
    } else if (event.kind == INPUT_CLICK) {
        click(display, event.x, event.y);
    } else if (event.kind == INPUT_RELEASE && display->quit_on_release) {
        act(display, ACTION_QUIT);
    } else if (event.kind == INPUT_WHEEL_UP || event.kind == INPUT_WHEEL_DOWN) {
        for (int row = 0; row < WHEEL_ROWS; row++)
            act(display, event.kind == INPUT_WHEEL_UP ? ACTION_SCROLL_UP : ACTION_SCROLL_DOWN);
    } else {
        return;
    }
    display_refresh(display);
}

/* Returns false if there was nothing to read. */
static bool read_keys(struct display *display)
{
    char bytes[4096];
    ssize_t size = read(display->keys.fd, bytes, sizeof bytes);
    if (size <= 0)
        return false;
    timer_arm(display->loop, &display->escape_wait, terminal_escape_delay_ns());
    key_decoder_feed(&display->decoder, bytes, (size_t)size, monotonic_ns());
    return true;
}

static void on_keys(struct ev_loop *loop, ev_io *watcher, int events)
{
    (void)loop, (void)events;
    struct display *display = watcher->data;
    /* After a hang-up the terminal stays readable and gives nothing, so the loop would spin. */
    if (!read_keys(display) && poll(&(struct pollfd){.fd = watcher->fd}, 1, 0) > 0)
        display->quit(display->context, SIGHUP);
}

static void on_escape_wait(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop, (void)events;
    struct display *display = timer->data;
    if (!read_keys(display)) /* the sequence's rest may have come in this same iteration */
        key_decoder_pause(&display->decoder);
}

struct display *display_open(struct send_queue *queue, const struct options *options,
                             struct source *source, display_quit *quit, void *context)
{
    /* A trace may have come by standard input. */
    int keyboard_fd = isatty(STDIN_FILENO) ? STDIN_FILENO : queue->fd;
    struct display *display = calloc(1, sizeof *display);
    if (!display || !(display->terminal = terminal_open(queue, keyboard_fd, options->ascii))) {
        free(display);
        return NULL;
    }
    display->queue = queue;
    display->decoder = (struct key_decoder){on_input, display, .look_up = terminal_look_up_key};
    display->loop = queue->loop;
    display->options = options;
    display->source = source;
    display->screen.knobs = source->knobs;
    display->screen.locked_knobs = source->locked_knobs;
    display->screen.why_locked = source->why_locked;
    display->quit = quit;
    display->context = context;
    ev_io_init(&display->keys, on_keys, keyboard_fd, EV_READ);
    ev_io_init(&display->frame, on_frame, queue->fd, EV_WRITE);
    ev_set_priority(&display->frame, EV_MINPRI);
    ev_init(&display->message_expiry, on_message_expiry);
    ev_init(&display->foreground_wait, on_foreground_wait);
    ev_init(&display->escape_wait, on_escape_wait);
    display->keys.data = display->frame.data = display->escape_wait.data = display;
    display->message_expiry.data = display->foreground_wait.data = display;
    display_repaint(display);
    return display;
}

void display_repaint(struct display *display)
{
    display->stale = true;
    display_refresh(display);
}

void display_leave(struct display *display)
{
    key_decoder_pause(&display->decoder);
    display->away = true;
    ev_io_stop(display->loop, &display->keys);
    ev_timer_stop(display->loop, &display->escape_wait);
    terminal_leave(display->terminal);
}

void display_suspend(struct display *display)
{
    atomic_bool hurried = true;
    display_leave(display);
    send_queue_drain(display->queue, &hurried);
}

bool display_was_never_seen(const struct display *display)
{
    return !display->seen && terminal_is_anothers(display->keys.fd);
}

void display_return(struct display *display)
{
    /* After a SIGSTOP the shell has reset the terminal, which curses does not know. */
    display_leave(display);
    display->away = false;
    display_repaint(display);
}

void display_close(struct display *display)
{
    terminal_close(display->terminal);
    if (display->saving.job.running) {
        *display->screen.message = '\0';
        job_finish(&display->saving.job);
        complain("%s", display->screen.message);
    }
    ev_io_stop(display->loop, &display->frame);
    ev_timer_stop(display->loop, &display->message_expiry);
    ev_timer_stop(display->loop, &display->foreground_wait);
    free(display);
}
