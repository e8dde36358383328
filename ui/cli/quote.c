#include "cli/options.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"

static void append(char *text, size_t size, const char *piece, size_t length)
{
    size_t used = strlen(text);
    snprintf(text + used, size - used, "%.*s", (int)length, piece);
}

static void append_word(char *text, size_t size, const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
                                "%+,-./:=@_";
    if (*word && word[strspn(word, plain)] == '\0') {
        append(text, size, word, strlen(word));
        return;
    }
    /* Inside $'...' the shell reads the escapes of base/text.h, so the command works as shown. */
    char shown[TEXT_ESCAPED_SIZE(LISTED_PATH_SIZE)];
    bool dollar = strcmp(text_escape(shown, sizeof shown, word, TEXT_SHOWN), word) != 0;
    append(text, size, dollar ? "$'" : "'", 2);
    for (const char *byte = word; *byte && strlen(text) + 1 < size; byte++) {
        if (*byte == '\'')
            append(text, size, dollar ? "\\'" : "'\\''", 4);
        else if (*byte == '\\' && dollar)
            append(text, size, "\\\\", 2);
        else
            append(text, size, byte, 1);
    }
    append(text, size, "'", 1);
}

void options_quote_command(char *text, size_t size, int argc, char *const *argv)
{
    *text = '\0';
    for (int i = 0; i < argc && strlen(text) + 1 < size; i++) {
        /* Where the program is installed says nothing about the run. */
        append_word(text, size, i == 0 ? basename(argv[0]) : argv[i]);
        append(text, size, " ", i + 1 < argc);
    }
    if (strlen(text) + 1 == size && size > sizeof "...") {
        char *cut = text + size - sizeof "...";
        while (cut > text && (*cut & 0xc0) == 0x80)
            cut--;
        memcpy(cut, "...", sizeof "...");
    }
}
