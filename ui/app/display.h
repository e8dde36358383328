/* The interactive screen: draws a source's run, and acts on keys. */
#ifndef APP_DISPLAY_H
#define APP_DISPLAY_H

#include "output/send_queue.h"
#include "source/source.h"

struct display;

/* Called when the user wants out: with 0 for the key, or SIGHUP if the terminal has gone. */
typedef void display_quit(void *context, int signal);

/* Runs on the loop of `queue`, which is standard output's. Returns NULL if the terminal cannot show
 * a screen. */
struct display *display_open(struct send_queue *queue, const struct options *options,
                             struct source *source, display_quit *quit, void *context);
/* After display_leave. Waits for a file that is being saved. */
void display_close(struct display *display);

/* Asks for a frame, which is drawn once the loop has dealt with all else. */
void display_refresh(struct display *display);
/* The same, but at the terminal's present size and in full. */
void display_repaint(struct display *display);
/* An error stays until the next key, and other messages for a few seconds. */
void display_say(struct display *display, bool is_error, const char *format, ...) PRINTF_LIKE(3, 4);

/* Whether it has been in the background from its start. */
bool display_was_never_seen(const struct display *display);

/* Gives the terminal back, until display_return or for good, and leaves the queue alone until then.
 * If the terminal has stalled, the bytes that restore it wait in the queue. */
void display_leave(struct display *display);
/* The same before the process stops. Waits up to a second for a terminal that has stalled. */
void display_suspend(struct display *display);
/* After a stop: takes the terminal again, as soon as this job is in the foreground. */
void display_return(struct display *display);

#endif
