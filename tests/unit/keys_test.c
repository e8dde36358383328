/* What the bytes from a terminal mean, however they are cut into reads. */
#include "support/testing.h"

#include <stdio.h>
#include <string.h>

#include "app/keys.h"
#include "base/common.h"
#include "views/actions.h"

struct test_listener {
    struct key_decoder decoder;
    char heard[256];
};

static void note(void *context, struct input_event event)
{
    static const char *const names[] = {"up",   "down", "left", "right", "pgup", "pgdn",
                                        "home", "end",  "btab", "f1",    "f10"};
    static const char *const mouse[] = {"click", "release", "wheel-up", "wheel-down"};
    char *end = strchr(((struct test_listener *)context)->heard, '\0');
    if (event.kind == INPUT_PASTED)
        snprintf(end, 32, "(%c)", event.key);
    else if (event.kind != INPUT_KEY)
        snprintf(end, 32, "<%s %d,%d>", mouse[event.kind - INPUT_CLICK], event.x, event.y);
    else if (event.key >= KEYCODE_UP)
        snprintf(end, 32, "<%s>", names[event.key - KEYCODE_UP]);
    else
        snprintf(end, 32, "%c", event.key);
}

static int look_up_as_vt52(const char *sequence)
{
    return strcmp(sequence, "\033A") == 0 ? KEYCODE_UP : 0;
}

static void start(struct test_listener *listener)
{
    *listener = (struct test_listener){.decoder = {note, listener, .look_up = look_up_as_vt52}};
}

static void feed(struct test_listener *listener, const char *bytes, uint64_t at_s)
{
    key_decoder_feed(&listener->decoder, bytes, strlen(bytes), at_s * NS_PER_S);
}

/* Cut in two at every byte, and followed by a key that must come through. */
static void check(const char *bytes, const char *meaning)
{
    char expected[256];
    snprintf(expected, sizeof expected, "%sx", meaning);
    for (size_t cut = 0; cut < strlen(bytes); cut++) {
        struct test_listener listener;
        start(&listener);
        key_decoder_feed(&listener.decoder, bytes, cut, 0);
        feed(&listener, bytes + cut, 0);
        feed(&listener, "x", 0);
        assert_string_equal(listener.heard, expected);
    }
}

TEST(each_key_works_in_all_its_common_encodings)
{
    check("\033[A\033OA\033[1;5A\033A", "<up><up><up><up>");
    check("\033[H\033OH\033[1~\033[7~", "<home><home><home><home>");
    check("\033[F\033OF\033[4~\033[8~", "<end><end><end><end>");
    check("\033[5~\033[6~\033[Z", "<pgup><pgdn><btab>");
    check("\033OP\033[11~\033[[A\033[21~", "<f1><f1><f1><f10>");
    check("\r\n\033OM\x7f\b", "\n\n\n\b\b");
    check("\033Ok\033Om\033Oj\033Oo\033Op\033Oy\033On", "+-*/09.");
}

TEST(no_byte_of_another_sequence_is_a_key)
{
    check("\033[999~\033[2;2R\033[I\033[O\033[[B\033[2$\033[11^", "");
    check("\033[?64;1;2c\033[>41;377;0c\033[?2004;1$y\033[113;5u", "");
    check("\033]11;rgb:0/0/0\a\033]lq\033\\\033P>|quit\033\\\033_Gq\033\\", "");
    check("\033[1;1;1;1;1;1;1;1;1;1;1;1;1;1;1;1;1;1;1;1;1q", "");
    check("й日\xff", "");
}

TEST(a_mouse_report_is_one_event_or_none)
{
    check("\033[<0;12;3M\033[<0;12;3m", "<click 11,2><release 11,2>");
    check("\033[M q*\033[M#q*", "<click 80,9><release 80,9>");
    check("\033[<64;1;1M\033[Ma!!", "<wheel-up 0,0><wheel-down 0,0>");
    check("\033[<35;12;3M\033[MCqr\033[MC\xffq\033[MC\xc2\xa0q\033[67;12;3M\033[<2;1;1M", "");
}

TEST(a_paste_is_text_whatever_it_holds)
{
    check("\033[200~r*\nq\033[201~", "(r)(*)(\n)(q)");
    check("\033[200~\033[Aq\033\033[201~", "(A)(q)");
}

TEST(a_lone_escape_is_a_key_after_a_pause)
{
    struct test_listener listener;
    start(&listener);
    feed(&listener, "\033", 0);
    assert_string_equal(listener.heard, "");
    key_decoder_pause(&listener.decoder);
    feed(&listener, "[", 1);
    assert_string_equal(listener.heard, "\033[");
    check("\033\033w", "\033\033w");
}

TEST(a_sequence_that_lags_behind_its_escape_turns_no_knob)
{
    struct test_listener listener;
    start(&listener);
    feed(&listener, "\033", 0);
    key_decoder_pause(&listener.decoder);
    feed(&listener, "[<35;1;2M", 1);
    assert_string_equal(listener.heard, "\033");
}

TEST(what_never_ends_does_not_swallow_the_keys_for_ever)
{
    static const char *const beginnings[] = {"\033[", "\033]", "\033[M", "\033[200~"};
    for (size_t i = 0; i < COUNT_OF(beginnings); i++) {
        struct test_listener listener;
        start(&listener);
        feed(&listener, beginnings[i], 0);
        feed(&listener, "q", 11);
        assert_string_equal(listener.heard, "q");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_key_works_in_all_its_common_encodings),
        cmocka_unit_test(no_byte_of_another_sequence_is_a_key),
        cmocka_unit_test(a_mouse_report_is_one_event_or_none),
        cmocka_unit_test(a_paste_is_text_whatever_it_holds),
        cmocka_unit_test(a_lone_escape_is_a_key_after_a_pause),
        cmocka_unit_test(a_sequence_that_lags_behind_its_escape_turns_no_knob),
        cmocka_unit_test(what_never_ends_does_not_swallow_the_keys_for_ever),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
