/* Each type of setting as text: parsed as people type it, and printed so that it parses back. */
#include "base/settings.h"

#include "base/error.h"

#include <stdio.h>
#include <string.h>

/* A piece of a longer text. Nothing here depends on the program's locale. */
typedef struct span {
    const char *start;
    size_t length;
} span_t;

#define BLANKS " \t\n\v\f\r"
#define UNIT_BITS 10

/* The ways to write each power of 1024; the first is the one printed. */
static const char *const units[][3] = {
    {"B", "", "bytes"}, {"KiB", "k", "kB"}, {"MiB", "M", "MB"},
    {"GiB", "G", "GB"}, {"TiB", "T", "TB"},
};

static span_t trim(const char *start, size_t length)
{
    while (length > 0 && strchr(BLANKS, start[length - 1]))
        length--;
    const size_t leading = nw_min_size(strspn(start, BLANKS), length);
    return (span_t){start + leading, length - leading};
}

static span_t skip(span_t text, size_t count)
{
    return trim(text.start + count, text.length - count);
}

static int lower(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

static bool spells(span_t text, const char *word)
{
    if (strlen(word) != text.length)
        return false;
    for (size_t i = 0; i < text.length; i++)
        if (lower(text.start[i]) != lower(word[i]))
            return false;
    return true;
}

/* Returns `count` if the text is none of the words. */
static size_t find_word(span_t text, const char *const *words, size_t count)
{
    size_t index = 0;
    while (index < count && !spells(text, words[index]))
        index++;
    return index;
}

static void add_choice(nw_choices_t *choices, size_t index)
{
    if (!nw_choices_contain(choices, (unsigned)index))
        choices->order[choices->count++] = (uint8_t)index;
}

static nw_choices_t all_except(const nw_setting_t *setting, nw_choices_t excluded)
{
    nw_choices_t others = {0};
    for (unsigned index = 0; index < setting->choice_count; index++)
        if (!nw_choices_contain(&excluded, index))
            add_choice(&others, index);
    return others;
}

static bool parse_names(const nw_setting_t *setting, span_t text, nw_choices_t *named)
{
    while (text.length > 0) {
        const span_t name = {text.start, nw_min_size(strcspn(text.start, "," BLANKS), text.length)};
        if (name.length > 0) {
            const size_t index = find_word(name, setting->choices, setting->choice_count);
            if (index == setting->choice_count)
                return false;
            add_choice(named, index);
        }
        text = skip(text, nw_max_size(name.length, 1));
    }
    return named->count > 0;
}

static bool parse_choices(const nw_setting_t *setting, span_t text, nw_choices_t *choices)
{
    const bool excluding = text.start[0] == '^';
    nw_choices_t named = {0};
    if (!parse_names(setting, excluding ? skip(text, 1) : text, &named))
        return false;
    if (excluding && named.count == setting->choice_count)
        return false;
    *choices = excluding ? all_except(setting, named) : named;
    return true;
}

static bool parse_path(span_t text, char path[PATH_MAX])
{
    /* Ranks may have different working directories. */
    if (text.start[0] != '/' || text.length >= PATH_MAX)
        return false;
    memcpy(path, text.start, text.length);
    path[text.length] = '\0';
    return true;
}

static bool parse_unit(span_t text, size_t *shift)
{
    for (size_t power = 0; power < NW_COUNT_OF(units); power++) {
        *shift = power * UNIT_BITS;
        if (find_word(text, units[power], NW_COUNT_OF(units[0])) < NW_COUNT_OF(units[0]))
            return true;
    }
    return false;
}

static bool parse_size(const nw_setting_t *setting, span_t text, size_t *size)
{
    const size_t digits = strspn(text.start, "0123456789");
    size_t shift = 0;
    size_t value = 0;
    if (digits == 0 || !parse_unit(skip(text, digits), &shift))
        return false;
    for (size_t i = 0; i < digits; i++)
        if (__builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, text.start[i] - '0', &value))
            return false;
    if (__builtin_mul_overflow(value, UINT64_C(1) << shift, &value) || value < setting->min ||
        value > setting->max)
        return false;
    *size = value;
    return true;
}

static bool parse_flag(span_t text, bool *flag)
{
    static const char *const words[] = {"0", "1", "no", "yes", "off", "on", "false", "true"};
    const size_t index = find_word(text, words, NW_COUNT_OF(words));
    if (index == NW_COUNT_OF(words))
        return false;
    *flag = index % 2 == 1;
    return true;
}

/* `text` is trimmed and not empty. */
static bool parse(const nw_setting_t *setting, span_t text, void *field)
{
    switch (setting->type) {
    case NW_SETTING_CHOICES:
        return parse_choices(setting, text, field);
    case NW_SETTING_PATH:
        return parse_path(text, field);
    case NW_SETTING_SIZE:
        return parse_size(setting, text, field);
    case NW_SETTING_FLAG:
        return parse_flag(text, field);
    }
    return false;
}

nw_result_t nw_setting_parse(const nw_setting_t *setting, const char *text, nw_settings_t *settings)
{
    if (!text || text[strspn(text, BLANKS)] == '\0')
        text = setting->default_text;
    if (parse(setting, trim(text, strlen(text)), (char *)settings + setting->offset))
        return NW_OK;
    char range[NW_SETTING_TEXT_MAX];
    return NW_FAIL(NW_ERR_SETTING, "%s=%.200s is not valid; it takes %s", setting->name, text,
                   nw_setting_range(setting, range));
}

static void append(char *text, const char *more)
{
    const size_t used = strlen(text);
    snprintf(text + used, NW_SETTING_TEXT_MAX - used, "%s", more);
}

static void append_size(char *text, size_t size)
{
    size_t power = 0;
    for (; size > 0 && size % 1024 == 0 && power + 1 < NW_COUNT_OF(units); power++)
        size /= 1024;
    const size_t used = strlen(text);
    snprintf(text + used, NW_SETTING_TEXT_MAX - used, "%zu %s", size, units[power][0]);
}

static void append_choices(char *text, const nw_setting_t *setting, nw_choices_t choices,
                           const char *separator)
{
    for (unsigned i = 0; i < choices.count; i++) {
        append(text, i > 0 ? separator : "");
        append(text, setting->choices[choices.order[i]]);
    }
}

const char *nw_setting_value(const nw_setting_t *setting, const nw_settings_t *settings,
                             char text[NW_SETTING_TEXT_MAX])
{
    const void *field = (const char *)settings + setting->offset;
    text[0] = '\0';
    switch (setting->type) {
    case NW_SETTING_CHOICES:
        append_choices(text, setting, *(const nw_choices_t *)field, ",");
        break;
    case NW_SETTING_PATH:
        append(text, field);
        break;
    case NW_SETTING_SIZE:
        append_size(text, *(const size_t *)field);
        break;
    case NW_SETTING_FLAG:
        append(text, *(const bool *)field ? "yes" : "no");
        break;
    }
    return text;
}

const char *nw_setting_range(const nw_setting_t *setting, char text[NW_SETTING_TEXT_MAX])
{
    text[0] = '\0';
    switch (setting->type) {
    case NW_SETTING_CHOICES:
        append(text, "one or more of ");
        append_choices(text, setting, all_except(setting, (nw_choices_t){0}), ", ");
        append(text, ", or ^ and some to leave out");
        break;
    case NW_SETTING_PATH:
        append(text, "an absolute path");
        break;
    case NW_SETTING_SIZE:
        append_size(text, setting->min);
        append(text, setting->max == SIZE_MAX ? " or more" : " to ");
        if (setting->max != SIZE_MAX)
            append_size(text, setting->max);
        break;
    case NW_SETTING_FLAG:
        append(text, "yes or no (also on, off, true, false, 1, 0)");
        break;
    }
    return text;
}
