#include "cluster/command.h"

#include <stdbool.h>
#include <string.h>

/* The last byte of the quoted text or the escape that begins here, or else this byte. */
static const char *skip_quoted(const char *at)
{
    if (!strchr("'\"`", *at))
        return at + (*at == '\\' && at[1]);
    char quote = *at;
    while (at[1] && *++at != quote)
        at += *at == '\\' && quote != '\'' && at[1];
    return at;
}

struct launcher_command launcher_command_read(const char *text)
{
    struct launcher_command command = {0, "has no command"};
    bool in_word = false, piped = false, new_line = false;
    int depth = 0;
    for (const char *at = text; *at; at++) {
        if (*at == '#' && !in_word) {
            at = strchrnul(at, '\n') - 1;
            continue;
        }
        in_word = !strchr(" \t\r\n;&|(", *at);
        new_line |= *at == '\n' && !command.fault;
        bool joins_lines = *at == '\\' && at[1] == '\n';
        at += joins_lines;
        if (strchr(" \t\r\n", *at))
            continue;
        bool redirects = at > text && strchr("<>", at[-1]),
             parts = strchr(";&|", *at) && !redirects;
        depth += (*at == '(') - (*at == ')');
        if (depth == 0 && (parts || new_line))
            piped = *at == '|' && at[1] != '|' && (at == text || at[-1] != '|');
        new_line = false;
        command.fault = parts || (*at == '\\' && !at[1]) ? "ends with ; & | or \\" : NULL;
        at = skip_quoted(at);
        command.length = (size_t)(at + 1 - text);
    }
    if (piped && !command.fault)
        command.fault = "ends in a pipeline";
    return command;
}
