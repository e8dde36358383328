/* Decodes the bytes from a terminal into keys, pasted text and mouse events. */
#ifndef APP_KEYS_H
#define APP_KEYS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct input_event {
    enum {
        INPUT_KEY,
        INPUT_PASTED,
        INPUT_CLICK, /* of the left button */
        INPUT_RELEASE,
        INPUT_WHEEL_UP,
        INPUT_WHEEL_DOWN
    } kind;
    int key;  /* an ASCII character or an enum keycode; for a paste, any byte */
    int x, y; /* from 0 */
};

struct key_decoder {
    void (*handle)(void *context, struct input_event event);
    void *context;
    /* The key that the terminal's description gives a sequence, or 0. */
    int (*look_up)(const char *sequence);

    /* Private, and all zeroes at the start. */
    enum {
        DECODING_KEYS,
        DECODING_ESCAPE,
        DECODING_SEQUENCE,
        DECODING_MOUSE,
        DECODING_STRING,
        DECODING_PASTE
    } state;
    char sequence[32];
    size_t length;
    bool escape_timed_out;
    uint64_t last_byte_ns;
};

/* Takes what one read gave. A sequence may be cut anywhere. */
void key_decoder_feed(struct key_decoder *decoder, const char *bytes, size_t size, uint64_t now_ns);
/* To be called when nothing more has come for a moment, which makes a lone Esc a key. */
void key_decoder_pause(struct key_decoder *decoder);

#endif
