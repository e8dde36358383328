/* Curses waits until the terminal has taken all that it writes, and again when it sets the modes.
 * So it is given a file in memory instead. What it writes there is moved to a queue that never
 * blocks, and the modes are set here. */
#include "app/terminal.h"

#include <curses.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <term.h>
#include <termios.h>
#include <unistd.h>
#include <wchar.h>

#include "base/common.h"
#include "output/file.h"
#include "views/actions.h"

enum {
    ESCAPE_DELAY_MS = 25,
    WIDEST = 1024, /* beyond this the screen is left blank */
    TALLEST = 1024,
};

/* xterm's private modes. Pastes are bracketed. The mouse reports its buttons in the SGR encoding,
 * and not its movements, which an earlier program may have left on. */
#define PASTE_ON "\033[?2004h"
#define MOUSE_ON "\033[?1003l\033[?1002l\033[?1000h\033[?1006h"
#define PASTE_AND_MOUSE_OFF "\033[?2004l\033[?1000l\033[?1006l"

struct terminal {
    SCREEN *screen;
    FILE *written; /* by curses */
    struct send_queue *queue;
    bool started, taken;
    struct grid_style style;
    int width, height;
    struct grid *grid, *painted;
    bool stale; /* `painted` is not what curses has */
    cchar_t row[WIDEST];
};

/* How to give the terminal back. The crash handler can call neither curses nor anything that
 * allocates. */
static struct {
    int keyboard_fd, output_fd;
    struct termios modes;
    char sequence[128];
    size_t length; /* 0 while it is not taken */
} rescue;

static const int crash_signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS};

static void on_crash(int number)
{
    if (rescue.length)
        tcsetattr(rescue.keyboard_fd, TCSANOW, &rescue.modes);
    ssize_t written = write(rescue.output_fd, rescue.sequence, rescue.length);
    (void)written;
    raise(number);
}

static const char *capability(const char *name)
{
    const char *value = tigetstr(name);
    return (intptr_t)value == -1 ? NULL : value;
}

bool terminal_is_capable(void)
{
    int found;
    if (setupterm(NULL, STDOUT_FILENO, &found) != OK)
        return false;
    bool can_move_cursor = capability("cup");
    del_curterm(cur_term);
    return can_move_cursor;
}

static bool is_ansi(void)
{
    return strncmp(capability("cup"), "\033[", 2) == 0;
}

static void guard_against_crashes(void)
{
    static const char *const undoing[] = {"sgr0", "rmkx", "cnorm", "rmcup"};
    rescue.length =
        (size_t)(stpcpy(rescue.sequence, is_ansi() ? PASTE_AND_MOUSE_OFF : "") - rescue.sequence);
    for (size_t i = 0; i < COUNT_OF(undoing); i++) {
        const char *piece = capability(undoing[i]);
        size_t length = piece ? strcspn(piece, "$") : 0; /* what follows is a delay */
        if (length == 0 || rescue.length + length > sizeof rescue.sequence)
            continue;
        memcpy(rescue.sequence + rescue.length, piece, length);
        rescue.length += length;
    }
    for (size_t i = 0; i < COUNT_OF(crash_signals); i++) {
        struct sigaction present;
        if (sigaction(crash_signals[i], NULL, &present) == 0 && present.sa_handler == SIG_DFL)
            sigaction(crash_signals[i],
                      &(struct sigaction){.sa_handler = on_crash, .sa_flags = SA_RESETHAND}, NULL);
    }
}

static bool start_colors(void)
{
    const char *refusal = getenv("NO_COLOR");
    if ((refusal && *refusal) || !has_colors() || start_color() == ERR ||
        use_default_colors() == ERR)
        return false;
    for (int ink = 0; ink < INK_COUNT; ink++) {
        struct color color = palette_color((enum ink)ink);
        /* A direct-colour terminal takes its indexes as RGB, except for the first eight. */
        init_pair((short)(ink + 1), COLORS == 256 ? color.of_256 : color.of_8, PALETTE_DEFAULT);
    }
    return true;
}

static void forget_written(const struct terminal *terminal)
{
    lseek(fileno(terminal->written), 0, SEEK_SET);
}

static void queue_written(struct terminal *terminal)
{
    char bytes[4096];
    int fd = fileno(terminal->written);
    off_t end = lseek(fd, 0, SEEK_CUR);
    for (off_t at = 0; at < end;) {
        ssize_t size = pread(fd, bytes, min_u64(sizeof bytes, (uint64_t)(end - at)), at);
        if (size <= 0)
            break;
        send_queue_add(terminal->queue, bytes, (size_t)size);
        at += size;
    }
    forget_written(terminal);
}

static void queue_text(struct terminal *terminal, const char *text)
{
    send_queue_add(terminal->queue, text, strlen(text));
}

struct terminal *terminal_open(struct send_queue *queue, int keyboard_fd, bool ascii)
{
    struct terminal *terminal = calloc(1, sizeof *terminal);
    if (!terminal)
        return NULL;
    terminal->queue = queue;
    terminal->written = fdopen(memfd_create("screen", MFD_CLOEXEC), "w");
    /* The size that we give it, not that in LINES and COLUMNS, which no resize updates. */
    use_env(false);
    use_tioctl(true); /* or a terminfo entry with no size, like the Linux console's, fails */
    if (!terminal->written || !(terminal->screen = newterm(NULL, terminal->written, stdin))) {
        terminal_close(terminal);
        return NULL;
    }
    rescue.keyboard_fd = keyboard_fd;
    rescue.output_fd = queue->fd;
    if (!getenv("ESCDELAY"))
        set_escdelay(ESCAPE_DELAY_MS);
    keypad(stdscr, true);
    leaveok(stdscr, true);
    typeahead(-1); /* or a key that repeats would cut every frame short */
    curs_set(0);
    terminal->style.ascii = ascii;
    return terminal;
}

void terminal_close(struct terminal *terminal)
{
    if (terminal->screen)
        delscreen(terminal->screen);
    if (terminal->written)
        fclose(terminal->written);
    grid_destroy(terminal->grid);
    grid_destroy(terminal->painted);
    free(terminal);
}

static void set_modes(void)
{
    struct termios modes = rescue.modes;
    modes.c_lflag = (modes.c_lflag & ~(tcflag_t)(ICANON | ECHO | ECHONL)) | ISIG;
    /* IXON, since Ctrl-S is a slip away from the screenshot key. */
    modes.c_iflag &= ~(tcflag_t)(ICRNL | INLCR | IGNCR | IXON);
    modes.c_oflag &= ~(tcflag_t)OPOST;        /* curses moves the cursor with line feeds and tabs */
    modes.c_cc[VMIN] = modes.c_cc[VTIME] = 0; /* so that a read never waits */
    tcsetattr(rescue.keyboard_fd, TCSANOW, &modes);
}

void terminal_leave(struct terminal *terminal)
{
    if (!terminal->taken)
        return;
    terminal->taken = false;
    rescue.length = 0;
    if (is_ansi())
        queue_text(terminal, PASTE_AND_MOUSE_OFF);
    endwin();
    queue_written(terminal);
    /* After a SIGSTOP the shell may have the terminal, and has then set modes of its own. */
    void (*before)(int) = signal(SIGTTOU, SIG_IGN);
    send_queue_send(terminal->queue);
    if (!terminal_is_anothers(rescue.keyboard_fd))
        tcsetattr(rescue.keyboard_fd, TCSANOW, &rescue.modes);
    signal(SIGTTOU, before);
}

/* Curses began with the size in the description, so what it wrote then is dropped. Until it has
 * been left and resumed once, it also flushes at every move of the cursor. Colours start
 * afterwards, or resuming would reset a palette that the user has set. */
static void start_curses(struct terminal *terminal)
{
    terminal->started = true;
    endwin();
    forget_written(terminal);
    doupdate();
    terminal->style.color = start_colors();
}

bool terminal_take(struct terminal *terminal)
{
    if (!terminal->taken) {
        terminal->taken = true;
        tcgetattr(rescue.keyboard_fd, &rescue.modes);
        guard_against_crashes();
        set_modes();
        if (is_ansi())
            queue_text(terminal, capability("kmous") ? PASTE_ON MOUSE_ON : PASTE_ON);
    }
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    bool known = size.ws_row > 0 && size.ws_col > 0;
    if (known)
        resize_term((int)min_u64(size.ws_row, TALLEST), (int)min_u64(size.ws_col, WIDEST));
    terminal->width = (int)min_u64((uint64_t)COLS, WIDEST);
    terminal->height = (int)min_u64((uint64_t)LINES, TALLEST);
    if (!terminal->started)
        start_curses(terminal);
    terminal->stale = true;
    clearok(curscr, true);
    return known;
}

struct grid *terminal_grid(struct terminal *terminal)
{
    const struct grid *grid = terminal->grid;
    if (grid && terminal->painted && grid->width == terminal->width &&
        grid->height == terminal->height)
        return terminal->grid;
    grid_destroy(terminal->grid);
    grid_destroy(terminal->painted);
    terminal->grid = grid_create(terminal->width, terminal->height, terminal->style);
    terminal->painted = grid_create(terminal->width, terminal->height, terminal->style);
    return terminal->painted ? terminal->grid : NULL;
}

/* Curses must agree with the grid on widths, or the rest of the row would shift. So a character
 * that the C library measures otherwise becomes a "?" in each cell. Returns how many it wrote. */
static int convert(const struct terminal *terminal, const struct cell *cell, cchar_t *out)
{
    wchar_t text[CELL_MARKS + 2] = {(wchar_t)cell->code};
    for (int i = 0; i < CELL_MARKS && cell->marks[i] && wcwidth((wchar_t)cell->marks[i]) == 0; i++)
        text[i + 1] = (wchar_t)cell->marks[i];
    bool agreed = cell->code < 0x80 || wcwidth(text[0]) == cell->width;
    attr_t attributes = (cell->attributes & CELL_BOLD ? A_BOLD : 0) |
                        (cell->attributes & CELL_DIM ? A_DIM : 0) |
                        (cell->attributes & CELL_REVERSE ? A_REVERSE : 0);
    short pair = (short)(terminal->style.color ? cell->ink + 1 : 0);
    int count = agreed ? 1 : cell->width;
    for (int i = 0; i < count; i++)
        setcchar(&out[i], agreed ? text : L"?", attributes, pair, NULL);
    return count;
}

static bool same_cell(const struct cell *a, const struct cell *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

static void paint_row(struct terminal *terminal, int y)
{
    const struct cell *cells = grid_row(terminal->grid, y), *old = grid_row(terminal->painted, y);
    int first = 0, end = terminal->width;
    if (!terminal->stale) {
        while (first < end && same_cell(&cells[first], &old[first]))
            first++;
        while (end > first && same_cell(&cells[end - 1], &old[end - 1]))
            end--;
    }
    int count = 0;
    for (int x = first; x < end; x++) {
        if (x > first && same_cell(&cells[x], &cells[x - 1]) && cells[x].width == 1) {
            terminal->row[count] = terminal->row[count - 1];
            count++;
        } else if (cells[x].width > 0) {
            count += convert(terminal, &cells[x], &terminal->row[count]);
        }
    }
    if (count > 0)
        mvwadd_wchnstr(stdscr, y, first, terminal->row, count);
}

void terminal_paint(struct terminal *terminal)
{
    for (int y = 0; y < terminal->height; y++)
        paint_row(terminal, y);
    memcpy(terminal->painted->cells, terminal->grid->cells,
           (size_t)terminal->width * (size_t)terminal->height * sizeof(struct cell));
    terminal->stale = false;
    wnoutrefresh(stdscr);
    doupdate();
    queue_written(terminal);
    send_queue_send(terminal->queue);
}

int terminal_look_up_key(const char *sequence)
{
    static const int keys[][2] = {
        {KEY_UP, KEYCODE_UP},       {KEY_DOWN, KEYCODE_DOWN},     {KEY_LEFT, KEYCODE_LEFT},
        {KEY_RIGHT, KEYCODE_RIGHT}, {KEY_PPAGE, KEYCODE_PAGE_UP}, {KEY_NPAGE, KEYCODE_PAGE_DOWN},
        {KEY_HOME, KEYCODE_HOME},   {KEY_END, KEYCODE_END},       {KEY_BTAB, KEYCODE_BACK_TAB},
        {KEY_F(1), KEYCODE_F1},     {KEY_F(10), KEYCODE_F10},     {KEY_ENTER, '\n'}};
    int key = key_defined(sequence);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (key == keys[i][0])
            return keys[i][1];
    return 0;
}

uint64_t terminal_escape_delay_ns(void)
{
    return (uint64_t)get_escdelay() * NS_PER_MS;
}
