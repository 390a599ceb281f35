/* Cuts a rules file into sections, keys and values with inih.
 *
 * inih cuts lines at 199 bytes, joins an indented line to the one before, and reports neither line
 * numbers, new sections nor any error but the first. So it is handed one clean line at a time, and
 * a value is taken from our whole copy of the line, at the offset where inih found it.
 */
#include "config/rules_parser.h"

#include <ctype.h>
#include <iconv.h>
#include <ini.h>
#include <stdio.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct line_feed {
    struct rules_parser *parser;
    iconv_t from_utf8;
    char *rest;
    char *line; /* the line that inih is reading, until it finds a key in it */
    const char *inih_copy;
};

/* Editors and web pages leave the last three behind, and nobody can see them. */
static const char *const blanks[] = {" ", "\t", "\f", "\xc2\xa0", "\xe2\x80\x8b", BYTE_ORDER_MARK};

static const struct {
    const char *open, *close;
} quotes[] = {{"\"", "\""}, {"'", "'"}, {"\u201c", "\u201d"}, {"\u2018", "\u2019"}};

static size_t starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? strlen(prefix) : 0;
}

static size_t blank_at(const char *text)
{
    for (size_t i = 0; i < COUNT_OF(blanks); i++)
        if (*text == *blanks[i] && starts_with(text, blanks[i]))
            return strlen(blanks[i]);
    return 0;
}

static char *skip_blanks(char *text)
{
    while (blank_at(text))
        text += blank_at(text);
    return text;
}

char *parser_trim(char *text)
{
    char *start = skip_blanks(text), *end = start;
    for (char *next = start; *next; next = skip_blanks(end))
        end = next + 1;
    *end = '\0';
    return start;
}

/* Follows white space. A '#' before a digit is kept, for "Dense #2". */
static bool comment_starts(const char *text)
{
    return text[0] == ';' || (text[0] == '#' && !isdigit((unsigned char)text[1]));
}

static char *without_comment(char *text)
{
    for (char *at = text; *at; at++) {
        if (blank_at(at) && comment_starts(at + blank_at(at))) {
            *at = '\0';
            break;
        }
    }
    return parser_trim(text);
}

static char *bare_value(char *value)
{
    value = skip_blanks(value);
    if (*value == ';' || (*value == '#' && !isalnum((unsigned char)value[1]))) /* not a colour */
        return value + strlen(value);
    for (size_t i = 0; i < COUNT_OF(quotes); i++) {
        char *inside = value + starts_with(value, quotes[i].open);
        char *close = inside > value ? strstr(inside, quotes[i].close) : NULL;
        char *after = close ? skip_blanks(close + strlen(quotes[i].close)) : NULL;
        if (after && (*after == '\0' || *after == ';' || *after == '#')) {
            *close = '\0';
            return inside;
        }
    }
    return without_comment(value);
}

static bool is_utf8(iconv_t from_utf8, char *text)
{
    for (size_t left = strlen(text); left > 0;) {
        wchar_t decoded[64];
        char *out = (char *)decoded;
        size_t room = sizeof decoded;
        iconv(from_utf8, &text, &left, &out, &room);
        if (room == sizeof decoded)
            return false;
    }
    return true;
}

static char *take_line(struct line_feed *feed)
{
    char *line = feed->rest, *end = line + strcspn(line, "\r\n");

    feed->rest = end + (starts_with(end, "\r\n") ? 2 : *end != '\0');
    *end = '\0';
    feed->parser->line++;
    return parser_trim(line);
}

static void read_section(struct rules_parser *parser, char *line)
{
    char *close = strchr(line, ']');
    const char *after = close ? skip_blanks(close + 1) : "";

    parser_end_section(parser);
    if (!close)
        parser_problem(parser, "a section's name ends with ']'");
    else if (*after && *after != ';' && *after != '#')
        parser_problem(parser, "text after ']'; each key goes on a line of its own");
    if (close)
        *close = '\0';
    parser_begin_section(parser, parser_trim(line + 1));
}

static char *feed_line(char *buffer, int size, void *stream)
{
    struct line_feed *feed = stream;

    if (feed->line)
        parser_problem(feed->parser, "expected 'key = value', a [section] or a comment");
    feed->line = NULL;
    while (*feed->rest && feed->parser->problems <= RULES_MAX_PROBLEMS) {
        char *line = take_line(feed);
        if (*line == '[') {
            read_section(feed->parser, line);
        } else if (*line && *line != ';' && *line != '#') {
            /* Short of a full buffer, which some builds of inih take as a line to be continued. */
            snprintf(buffer, (size_t)size - 1, "%s", line);
            feed->line = line;
            feed->inih_copy = buffer;
            return buffer;
        }
    }
    return NULL;
}

static int take_pair(void *stream, const char *section, const char *inih_key,
                     const char *inih_value)
{
    struct line_feed *feed = stream;
    char *key = feed->line, *value = bare_value(key + (inih_value - feed->inih_copy));

    (void)section;
    feed->line = NULL;
    key[strlen(inih_key)] = '\0';
    if (!is_utf8(feed->from_utf8, key) || !is_utf8(feed->from_utf8, value))
        parser_problem(feed->parser, "this line is not UTF-8; save the file as UTF-8");
    else if (*inih_value == '=')
        parser_problem(feed->parser, "write one '=' between a key and its value");
    else
        parser_set_key(feed->parser, parser_trim(key), value);
    return 1;
}

void parser_read_text(struct rules_parser *parser, char *text)
{
    struct line_feed feed = {
        .parser = parser, .from_utf8 = iconv_open("WCHAR_T", "UTF-8"), .rest = text};

    if ((intptr_t)feed.from_utf8 == -1) {
        parser_allocated(parser, NULL);
        return;
    }
    ini_parse_stream(feed_line, &feed, take_pair, &feed);
    if (*feed.rest && !parser->problems) /* inih could not allocate its line */
        parser_allocated(parser, NULL);
    parser_end_section(parser);
    iconv_close(feed.from_utf8);
}
