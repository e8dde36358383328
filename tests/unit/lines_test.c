/* The lines between walktop and rank 0. tests/e2e/launcher_test.sh has them under real launchers.
 */
#include "support/testing.h"

#include <string.h>

#include "base/common.h"
#include "base/random.h"
#include "cluster/lines.h"

struct passage {
    struct byte_queue sent, text, received, messages;
};

static struct passage send_at_random(uint64_t *random)
{
    struct passage passage = {0};
    struct line_coder writer = {.direction = FROM_RANKS};
    for (int piece = 0; piece < 4; piece++) {
        uint8_t bytes[3 * LINE_BYTES];
        size_t size = 1 + random_below(random, sizeof bytes);
        for (size_t i = 0; i < size; i++)
            bytes[i] = (uint8_t)random_below(random, 256);
        assert_true(byte_queue_add(&passage.sent, bytes, size));
        assert_true(lines_encode(&writer, &passage.text, bytes, size));
    }
    return passage;
}

static void replace(struct byte_queue *text, size_t at, size_t removed, const char *added)
{
    struct byte_queue result = {0};
    assert_true(
        byte_queue_add(&result, text->buffer.bytes, at) &&
        byte_queue_add(&result, added, strlen(added)) &&
        byte_queue_add(&result, text->buffer.bytes + at + removed, text->length - at - removed));
    buffer_free(&text->buffer);
    *text = result;
}

/* Whatever has come through must be the start of what was sent. */
static int receive(struct passage *passage)
{
    struct line_coder reader = {.direction = FROM_RANKS};
    int error = lines_decode(&reader, &passage->text, &passage->received, &passage->messages);
    assert_true(passage->received.length <= passage->sent.length);
    if (passage->received.length > 0)
        assert_memory_equal(passage->received.buffer.bytes, passage->sent.buffer.bytes,
                            passage->received.length);
    return error;
}

static void passage_free(struct passage *passage)
{
    buffer_free(&passage->sent.buffer);
    buffer_free(&passage->text.buffer);
    buffer_free(&passage->received.buffer);
    buffer_free(&passage->messages.buffer);
}

TEST(labels_and_echoed_orders_do_no_harm_wherever_they_fall)
{
    struct byte_queue echo = {0};
    assert_true(lines_encode(&(struct line_coder){.direction = TO_RANKS}, &echo, "order", 5));
    const char *labels[] = {"[1,0]<stdout>:",
                            "Tue Jan  6 10:20:30 2026<stdout>:",
                            "0: ",
                            "</stdout>\r\n<stdout rank=\"0\">",
                            "\033[1;32mnode-1.site | \033[0m",
                            echo.buffer.bytes};
    for (uint64_t seed = 0; seed < 200; seed++) {
        uint64_t random = seed;
        struct passage passage = send_at_random(&random);
        for (int i = 0; i < 50; i++)
            replace(&passage.text, random_below(&random, (unsigned)passage.text.length), 0,
                    labels[random_below(&random, COUNT_OF(labels))]);
        assert_int_equal(receive(&passage), 0);
        assert_int_equal(passage.received.length, passage.sent.length);
        passage_free(&passage);
    }
    buffer_free(&echo.buffer);
}

TEST(damage_never_gives_wrong_bytes)
{
    unsigned refused = 0;
    for (uint64_t seed = 0; seed < 500; seed++) {
        uint64_t random = seed;
        struct passage passage = send_at_random(&random);
        size_t half = passage.text.length / 2, most = seed % 2 ? 2 : half;
        replace(&passage.text, random_below(&random, (unsigned)half),
                random_below(&random, (unsigned)most), seed % 3 ? "~" : "}{");
        refused += receive(&passage) == -EBADMSG;
        passage_free(&passage);
    }
    assert_between(refused, 450, 500);
}

TEST(a_banner_is_a_message_whatever_signs_it_has)
{
    const char banner[] = "{ ************************ }\n{\"load\": \"50%\"\nWelcome!\n";
    struct passage passage = send_at_random(&(uint64_t){1});
    replace(&passage.text, 0, 0, banner);
    assert_int_equal(receive(&passage), 0);
    assert_int_equal(passage.received.length, passage.sent.length);
    assert_string_equal(passage.messages.buffer.bytes, banner);
    passage_free(&passage);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(labels_and_echoed_orders_do_no_harm_wherever_they_fall),
        cmocka_unit_test(damage_never_gives_wrong_bytes),
        cmocka_unit_test(a_banner_is_a_message_whatever_signs_it_has),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
