#include "report/json_file.h"

#include <endian.h>
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <unistr.h>

#include "trace/input.h"

enum {
    MAX_BYTES = MAX_JSON_FILE_MIB << 20,
    FINAL_BLANKS_BYTES = 64, /* more than follow the last line, and fewer than it has */
    PARSE_FLAGS = JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_REJECT_DUPLICATES
};

struct file_text {
    char *start;
    size_t length;
};

static bool starts_with(struct file_text bytes, const char *mark)
{
    return bytes.length >= strlen(mark) && memcmp(bytes.start, mark, strlen(mark)) == 0;
}

/* Not through iconv, whose modules a static program cannot load. */
static int decode(struct file_text *text, struct file_text contents)
{
    bool big_endian = starts_with(contents, "\xfe\xff");
    if (!big_endian && !starts_with(contents, "\xff\xfe")) {
        size_t skipped = starts_with(contents, "\xef\xbb\xbf") ? 3 : 0;
        text->length = contents.length - skipped;
        if (u8_check((uint8_t *)contents.start + skipped, text->length))
            return -EILSEQ;
        text->start = (char *)u8_cpy_alloc((uint8_t *)contents.start + skipped, text->length);
        return text->start ? 0 : -ENOMEM;
    }
    size_t count = contents.length / 2 - 1;
    uint16_t *units = u16_cpy_alloc((uint16_t *)(void *)contents.start + 1, count);
    for (size_t i = 0; units && i < count; i++)
        units[i] = big_endian ? be16toh(units[i]) : le16toh(units[i]);
    text->start = units ? (char *)u16_to_u8(units, count, NULL, &text->length) : NULL;
    int error = text->start ? 0 : errno == ENOMEM ? -ENOMEM : -EILSEQ;
    free(units);
    return error;
}

static struct file_text without_final_blanks(struct file_text text)
{
    while (text.length > 0 && text.start[text.length - 1] &&
           strchr(" \t\r\n", text.start[text.length - 1]))
        text.length--;
    return text;
}

/* Two whole reports in one file are refused, since either might be the one that was meant. */
static bool is_stream(struct file_text text)
{
    json_t *first = json_loadb(text.start, text.length, PARSE_FLAGS | JSON_DISABLE_EOF_CHECK, NULL);
    bool poll = json_object_get(first, "complete") && !json_object_get(first, "schema");
    json_decref(first);
    return poll;
}

/* Makes room in what --stream wrote, by dropping the lines between its first and its latest.
 * Those are ASCII, so in UTF-16 too the cut is from one line feed to another. Returns false for any
 * other file. */
static bool drop_middle_lines(struct file_text *contents)
{
    char *first_end = memchr(contents->start, '\n', contents->length);
    char *latest = memrchr(contents->start, '\n', contents->length - FINAL_BLANKS_BYTES);
    if (!latest || latest == first_end)
        return false;
    struct file_text first = {0};
    bool streamed =
        decode(&first,
               (struct file_text){contents->start, (size_t)(first_end - contents->start)}) == 0 &&
        is_stream(first);
    free(first.start);
    if (streamed) {
        contents->length -= (size_t)(latest - first_end);
        memmove(first_end, latest, contents->length - (size_t)(first_end - contents->start));
    }
    return streamed;
}

/* The file's length is not known beforehand, but pages that it does not fill cost nothing. */
static int unpack(struct file_text *contents, int fd, struct problem *problem)
{
    struct input *input = input_create(fd, problem);
    contents->start = malloc(MAX_BYTES + 1);
    ssize_t count = input && contents->start ? 1 : problem_from_errno(problem, -ENOMEM);
    while (contents->start && count > 0 &&
           (contents->length <= MAX_BYTES || drop_middle_lines(contents))) {
        count =
            input_read(input, contents->start + contents->length, MAX_BYTES + 1 - contents->length);
        contents->length += count > 0 ? (size_t)count : 0;
    }
    if (count > 0)
        count = problem_set(problem, -EFBIG, "larger than %d MiB, the limit for a report",
                            MAX_JSON_FILE_MIB);
    else if (count == 0 && contents->length > 0 && input_unfinished(input))
        count = problem_set(problem, -EBADMSG, "the compressed file is cut short");
    input_destroy(input);
    return (int)count;
}

static int parse(json_t **value, struct file_text text, struct problem *problem)
{
    if (text.length == 0)
        return problem_set(problem, -EBADMSG, "the file is empty");
    json_error_t error = {0};
    *value = json_loadb(text.start, text.length, PARSE_FLAGS, &error);
    char *last_line = memrchr(text.start, '\n', text.length);
    bool streamed = !*value && json_error_code(&error) == json_error_end_of_input_expected &&
                    last_line && is_stream(text);
    if (streamed)
        *value = json_loadb(last_line, text.length - (size_t)(last_line - text.start), PARSE_FLAGS,
                            &error);
    if (*value)
        return 0;
    /* jansson gives no reason for most allocations that fail. */
    if (!*error.text || json_error_code(&error) == json_error_out_of_memory)
        return problem_from_errno(problem, -ENOMEM);
    if (streamed)
        return problem_set(problem, -EBADMSG, "the last line of this --stream is not JSON: %s",
                           error.text);
    return problem_set(problem, -EBADMSG, "not JSON, at line %d, column %d: %s", error.line,
                       error.column, error.text);
}

static int decode_and_parse(json_t **value, struct file_text contents, struct problem *problem)
{
    struct file_text text = {0};
    int error = decode(&text, contents);
    if (error == -EILSEQ)
        return problem_set(
            problem, -EBADMSG,
            "not JSON: it is not text in UTF-8, or in UTF-16 with a byte order mark");
    error = error ? problem_from_errno(problem, error)
                  : parse(value, without_final_blanks(text), problem);
    free(text.start);
    return error;
}

int json_file_load(json_t **value, const char *file, struct problem *problem)
{
    int fd = input_open(file, false);
    if (fd < 0)
        return problem_from_errno(problem, fd);
    struct file_text contents = {0};
    int error = unpack(&contents, fd, problem);
    close(fd);
    if (!error)
        error = decode_and_parse(value, contents, problem);
    free(contents.start);
    return error;
}
