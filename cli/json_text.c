#include "cli/json_text.h"

#include "base/compiler.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The well-formed sequences of UTF-8. Bytes after the second are from 0x80 to 0xbf. */
static const struct sequence {
    unsigned char first_min, first_max, second_min, second_max, length;
} sequences[] = {
    {0x01, 0x7f, 0x00, 0x00, 1}, {0xc2, 0xdf, 0x80, 0xbf, 2}, {0xe0, 0xe0, 0xa0, 0xbf, 3},
    {0xe1, 0xec, 0x80, 0xbf, 3}, {0xed, 0xed, 0x80, 0x9f, 3}, {0xee, 0xef, 0x80, 0xbf, 3},
    {0xf0, 0xf0, 0x90, 0xbf, 4}, {0xf1, 0xf3, 0x80, 0xbf, 4}, {0xf4, 0xf4, 0x80, 0x8f, 4},
};

static bool matches(const struct sequence *sequence, const unsigned char *bytes)
{
    bool valid = bytes[0] >= sequence->first_min && bytes[0] <= sequence->first_max;
    if (valid && sequence->length > 1)
        valid = bytes[1] >= sequence->second_min && bytes[1] <= sequence->second_max;
    for (size_t i = 2; valid && i < sequence->length; i++)
        valid = bytes[i] >= 0x80 && bytes[i] <= 0xbf;
    return valid;
}

/* The length of the character that `text` starts with; 0 if it is not one. */
static size_t character_length(const char *text)
{
    for (size_t i = 0; i < NW_COUNT_OF(sequences); i++) {
        if (matches(&sequences[i], (const unsigned char *)text))
            return sequences[i].length;
    }
    return 0;
}

json_object *json_text(const char *bytes)
{
    char *text = bytes ? strdup(bytes) : NULL;
    if (!text)
        return NULL;
    for (char *at = text; *at; at += character_length(at)) {
        if (character_length(at) == 0)
            *at = '?';
    }
    json_object *string = json_object_new_string(text);
    free(text);
    return string;
}

void add_text(json_object *object, const char *key, const char *text)
{
    json_object_object_add(object, key, json_text(text));
}

void add_number(json_object *object, const char *key, int64_t number)
{
    json_object_object_add(object, key, json_object_new_int64(number));
}

void print_json_object(json_object *object)
{
    puts(json_object_to_json_string_ext(object, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED |
                                                    JSON_C_TO_STRING_NOSLASHESCAPE));
}
