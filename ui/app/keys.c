/* A key here turns a knob or quits, so what matters most is that nothing else is taken for one.
 * Curses knows only the sequences in the terminal's description and hands over any other as
 * characters; libtermkey does that with pastes and with some strings. So this follows the syntax of
 * ECMA-48, by which a sequence's end is known without its meaning, and the few known departures:
 * the X10 mouse report, the Linux console's function keys and rxvt's final "$".
 *
 * Alt with a letter is sent as Esc and the letter, and is taken as those two keys. */
#include "app/keys.h"

#include <stdlib.h>
#include <string.h>

#include "base/common.h"
#include "views/actions.h"

/* After this much silence an unfinished sequence is dropped, so that it cannot swallow keys. */
#define SEQUENCE_PATIENCE_NS (2 * NS_PER_S)
#define PASTE_PATIENCE_NS (10 * NS_PER_S)

enum {
    ESC = KEYCODE_ESCAPE,
    PASTE_BEGINS = 200,
    X10_OFFSET = 32,
    MOUSE_MODIFIERS = 4 | 8 | 16,
    X10_RELEASE = 3,
    WHEEL = 64
};

static void emit_key(const struct key_decoder *decoder, int key)
{
    if (key)
        decoder->handle(decoder->context, (struct input_event){INPUT_KEY, .key = key});
}

static void emit_mouse(const struct key_decoder *decoder, const long report[3], bool released)
{
    long button = report[0] & ~MOUSE_MODIFIERS;
    struct input_event event = {INPUT_CLICK, .x = (int)(report[1] & 0xffff) - 1,
                                .y = (int)(report[2] & 0xffff) - 1};
    if (released || button == X10_RELEASE)
        event.kind = INPUT_RELEASE;
    else if (button == WHEEL || button == WHEEL + 1)
        event.kind = button == WHEEL ? INPUT_WHEEL_UP : INPUT_WHEEL_DOWN;
    else if (button != 0)
        return;
    decoder->handle(decoder->context, event);
}

/* ---- What a whole sequence means ---- */

static int key_of_letter(char letter)
{
    static const int keys[128] = {
        ['A'] = KEYCODE_UP,  ['B'] = KEYCODE_DOWN, ['C'] = KEYCODE_RIGHT, ['D'] = KEYCODE_LEFT,
        ['F'] = KEYCODE_END, ['H'] = KEYCODE_HOME, ['P'] = KEYCODE_F1,    ['Z'] = KEYCODE_BACK_TAB};
    return keys[letter & 0x7f];
}

static int key_of_number(long number)
{
    static const int keys[] = {
        [1] = KEYCODE_HOME, [4] = KEYCODE_END, [5] = KEYCODE_PAGE_UP, [6] = KEYCODE_PAGE_DOWN,
        [7] = KEYCODE_HOME, [8] = KEYCODE_END, [11] = KEYCODE_F1,     [21] = KEYCODE_F10};
    return (unsigned long)number < COUNT_OF(keys) ? keys[number] : 0;
}

/* In application mode a keypad sends each character moved up by 64. */
static int key_of_keypad(char letter)
{
    if (letter == 'M')
        return '\n';
    if (letter == 'X')
        return '=';
    return letter >= 'j' && letter <= 'y' ? letter - 64 : key_of_letter(letter);
}

static void read_numbers(const char *text, long numbers[3])
{
    for (int i = 0; i < 3; i++) {
        char *end;
        numbers[i] = strtol(text, &end, 10);
        text = end + (*end == ';');
    }
}

static void interpret(struct key_decoder *decoder, char final)
{
    const char *sequence = decoder->sequence, *body = sequence + 2;
    long numbers[3];
    read_numbers(body + (*body == '<'), numbers);
    int described = decoder->look_up(sequence);
    bool plain = strspn(body, "0123456789;") + 1 == strlen(body);
    if (described)
        emit_key(decoder, described);
    else if (sequence[1] == 'O')
        emit_key(decoder, key_of_keypad(final));
    else if (*body == '<' && (final == 'M' || final == 'm'))
        emit_mouse(decoder, numbers, final == 'm');
    else if (*body == 'M')
        decoder->state = DECODING_MOUSE;
    else if (*body == '[')
        emit_key(decoder, final == 'A' ? KEYCODE_F1 : 0);
    else if (plain && final == '~' && numbers[0] == PASTE_BEGINS)
        decoder->state = DECODING_PASTE;
    else if (plain)
        emit_key(decoder, final == '~' ? key_of_number(numbers[0]) : key_of_letter(final));
    decoder->length = 0;
}

/* ---- Where a sequence ends ---- */

/* Returns false once there is no room, and the sequence can then be no key. */
static bool keep(struct key_decoder *decoder, char byte)
{
    if (decoder->length + 1 == sizeof decoder->sequence)
        return false;
    decoder->sequence[decoder->length++] = byte;
    decoder->sequence[decoder->length] = '\0';
    return true;
}

static void begin_escape(struct key_decoder *decoder)
{
    decoder->state = DECODING_ESCAPE;
    decoder->length = 0;
    keep(decoder, ESC);
}

static void take_key(struct key_decoder *decoder, unsigned char byte)
{
    if (byte < 0x80)
        emit_key(decoder, byte == '\r' ? '\n' : byte == 0x7f ? '\b' : byte);
}

static void take_after_escape(struct key_decoder *decoder, unsigned char byte)
{
    keep(decoder, (char)byte);
    decoder->state = DECODING_KEYS;
    if (byte == '[' || byte == 'O') {
        decoder->state = DECODING_SEQUENCE;
    } else if (byte && strchr("]P_^X", byte)) {
        decoder->state = DECODING_STRING;
    } else if (decoder->look_up(decoder->sequence)) {
        emit_key(decoder, decoder->look_up(decoder->sequence));
    } else if (byte != '\\') { /* which ends a string */
        emit_key(decoder, ESC);
        take_key(decoder, byte);
    }
}

static void take_in_sequence(struct key_decoder *decoder, unsigned char byte)
{
    bool first = decoder->length == 2;
    bool numbered = !first && strspn(decoder->sequence + 2, "0123456789") == decoder->length - 2;
    bool whole = keep(decoder, (char)byte);
    if ((byte >= ' ' && byte < '@' && !(byte == '$' && numbered)) || (first && byte == '['))
        return;
    decoder->state = DECODING_KEYS;
    if (whole && byte >= '@' && byte < 0x7f)
        interpret(decoder, (char)byte);
}

/* Three values, which in mode 1005 are UTF-8. */
static void take_in_mouse_report(struct key_decoder *decoder, unsigned char byte)
{
    const unsigned char *values = (const unsigned char *)decoder->sequence;
    if (decoder->length > 0 && values[decoder->length - 1] >= 0xc2 && (byte & 0xc0) == 0x80)
        return;
    keep(decoder, (char)byte);
    if (decoder->length < 3)
        return;
    decoder->state = DECODING_KEYS;
    emit_mouse(decoder,
               (long[]){values[0] - X10_OFFSET, values[1] - X10_OFFSET, values[2] - X10_OFFSET},
               false);
}

static void take_in_paste(struct key_decoder *decoder, unsigned char byte)
{
    static const char end[] = "\033[201~";
    if (byte != (unsigned char)end[decoder->length])
        decoder->length = 0;
    if (byte != (unsigned char)end[decoder->length])
        decoder->handle(decoder->context, (struct input_event){INPUT_PASTED, .key = byte});
    else if (!end[++decoder->length])
        decoder->state = DECODING_KEYS;
}

static void take(struct key_decoder *decoder, unsigned char byte)
{
    if (decoder->state == DECODING_PASTE) {
        take_in_paste(decoder, byte);
    } else if (byte == ESC) {
        if (decoder->state == DECODING_ESCAPE)
            emit_key(decoder, ESC);
        begin_escape(decoder);
    } else if (decoder->state == DECODING_KEYS) {
        take_key(decoder, byte);
    } else if (decoder->state == DECODING_ESCAPE) {
        take_after_escape(decoder, byte);
    } else if (decoder->state == DECODING_SEQUENCE) {
        take_in_sequence(decoder, byte);
    } else if (decoder->state == DECODING_MOUSE) {
        take_in_mouse_report(decoder, byte);
    } else if (byte == '\a') {
        decoder->state = DECODING_KEYS;
    }
}

void key_decoder_feed(struct key_decoder *decoder, const char *bytes, size_t size, uint64_t now_ns)
{
    uint64_t patience_ns =
        decoder->state == DECODING_PASTE ? PASTE_PATIENCE_NS : SEQUENCE_PATIENCE_NS;
    bool late = now_ns - decoder->last_byte_ns > patience_ns;
    if (late && decoder->state != DECODING_ESCAPE)
        decoder->state = DECODING_KEYS;
    /* On a slow link the Esc may come alone. Several bytes at once after it were not typed. */
    if (decoder->escape_timed_out && !late && size > 1 && (*bytes == '[' || *bytes == 'O'))
        begin_escape(decoder);
    decoder->escape_timed_out = false;
    decoder->last_byte_ns = now_ns;
    for (size_t i = 0; i < size; i++)
        take(decoder, (unsigned char)bytes[i]);
}

void key_decoder_pause(struct key_decoder *decoder)
{
    if (decoder->state != DECODING_ESCAPE)
        return;
    decoder->state = DECODING_KEYS;
    decoder->escape_timed_out = true;
    emit_key(decoder, ESC);
}
