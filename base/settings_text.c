/* Each type of setting as text: parsed as people type it, and printed so that it parses back. */
#include "base/settings.h"

#include "base/error.h"
#include "base/subnet.h"

#include <stdarg.h>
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

/* Takes the next word off a list separated by commas or blanks. It is empty at the end. */
static span_t next_word(span_t *list)
{
    *list = skip(*list, nw_min_size(strspn(list->start, "," BLANKS), list->length));
    const span_t word = {list->start, nw_min_size(strcspn(list->start, "," BLANKS), list->length)};
    *list = skip(*list, word.length);
    return word;
}

static bool parse_names(const nw_setting_t *setting, span_t text, nw_choices_t *named)
{
    for (span_t name = next_word(&text); name.length > 0; name = next_word(&text)) {
        const size_t index = find_word(name, setting->choices, setting->choice_count);
        if (index == setting->choice_count)
            return false;
        add_choice(named, index);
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

static bool is_interface_rule(const char *rule)
{
    const bool looks_like_address = strchr(rule, '/') || rule[strspn(rule, "0123456789.")] == '\0';
    return nw_subnet_parse(rule, &(nw_subnet_t){0}) || (!looks_like_address && !strchr(rule, '^'));
}

static bool parse_interfaces(span_t text, nw_interface_rules_t *interfaces)
{
    nw_interface_rules_t parsed = {.is_excluding = text.start[0] == '^'};
    text = skip(text, parsed.is_excluding);
    for (span_t word = next_word(&text); word.length > 0; word = next_word(&text)) {
        if (parsed.count == NW_INTERFACE_RULES_MAX || word.length >= sizeof *parsed.rules)
            return false;
        if (!is_interface_rule(memcpy(parsed.rules[parsed.count++], word.start, word.length)))
            return false;
    }
    if (parsed.count > 0)
        *interfaces = parsed;
    return parsed.count > 0;
}

/* These give 0 for a text that is no unit. */
static size_t bytes_in(span_t unit)
{
    for (size_t power = 0; power < NW_COUNT_OF(units); power++)
        if (find_word(unit, units[power], NW_COUNT_OF(units[0])) < NW_COUNT_OF(units[0]))
            return (size_t)1 << power * UNIT_BITS;
    return 0;
}

static size_t seconds_in(span_t unit)
{
    static const char *const words[] = {"", "s", "sec", "seconds", "m", "min", "minutes", "h"};
    static const size_t seconds[] = {1, 1, 1, 1, 60, 60, 60, 3600, 0};
    return seconds[find_word(unit, words, NW_COUNT_OF(words))];
}

static bool is_plain_number(const nw_setting_t *setting)
{
    return setting->type == NW_SETTING_NUMBER || setting->type == NW_SETTING_HEX;
}

static int value_of_digit(char digit)
{
    return digit <= '9' ? digit - '0' : lower(digit) - 'a' + 10;
}

static size_t value_of_unit(const nw_setting_t *setting, span_t unit)
{
    if (is_plain_number(setting))
        return unit.length == 0;
    return setting->type == NW_SETTING_SIZE ? bytes_in(unit) : seconds_in(unit);
}

static bool parse_amount(const nw_setting_t *setting, span_t text, size_t *amount)
{
    const bool is_hex =
        is_plain_number(setting) && text.length > 2 && spells((span_t){text.start, 2}, "0x");
    if (is_hex)
        text = skip(text, 2);
    const size_t digits = strspn(text.start, is_hex ? "0123456789abcdefABCDEF" : "0123456789");
    const size_t unit = value_of_unit(setting, skip(text, digits));
    size_t value = 0;
    if (digits == 0 || unit == 0)
        return false;
    for (size_t i = 0; i < digits; i++)
        if (__builtin_mul_overflow(value, is_hex ? 16 : 10, &value) ||
            __builtin_add_overflow(value, value_of_digit(text.start[i]), &value))
            return false;
    if (__builtin_mul_overflow(value, unit, &value) || value < setting->min || value > setting->max)
        return false;
    *amount = value;
    return true;
}

bool nw_setting_parse_size(const char *text, size_t max, size_t *size)
{
    const nw_setting_t form = {.type = NW_SETTING_SIZE, .max = max};
    return parse_amount(&form, trim(text, strlen(text)), size);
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

static bool parse_choice(const nw_setting_t *setting, span_t text, size_t *choice)
{
    const size_t index = find_word(text, setting->choices, setting->choice_count);
    if (index < setting->choice_count)
        *choice = index;
    return index < setting->choice_count;
}

static bool takes_auto(const nw_setting_t *setting)
{
    return strcmp(setting->default_text, "auto") == 0;
}

/* `text` is trimmed and not empty. */
static bool parse(const nw_setting_t *setting, span_t text, void *field)
{
    if (takes_auto(setting) && spells(text, "auto")) {
        *(size_t *)field = NW_AUTO;
        return true;
    }
    switch (setting->type) {
    case NW_SETTING_CHOICE:
        return parse_choice(setting, text, field);
    case NW_SETTING_CHOICES:
        return parse_choices(setting, text, field);
    case NW_SETTING_PATH:
        return parse_path(text, field);
    case NW_SETTING_NUMBER:
    case NW_SETTING_HEX:
    case NW_SETTING_SIZE:
    case NW_SETTING_SECONDS:
        return parse_amount(setting, text, field);
    case NW_SETTING_INTERFACES:
        return parse_interfaces(text, field);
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

NW_PRINTF(2) static void append(char *text, const char *format, ...)
{
    const size_t used = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + used, NW_SETTING_TEXT_MAX - used, format, arguments);
    va_end(arguments);
}

static void append_size(char *text, size_t size)
{
    size_t power = 0;
    for (; size > 0 && size % 1024 == 0 && power + 1 < NW_COUNT_OF(units); power++)
        size /= 1024;
    append(text, "%zu %s", size, units[power][0]);
}

const char *nw_setting_size_text(size_t size, char text[NW_SETTING_TEXT_MAX])
{
    text[0] = '\0';
    append_size(text, size);
    return text;
}

static void append_choices(char *text, const nw_setting_t *setting, nw_choices_t choices,
                           const char *separator)
{
    for (unsigned i = 0; i < choices.count; i++)
        append(text, "%s%s", i > 0 ? separator : "", setting->choices[choices.order[i]]);
}

static void append_interfaces(char *text, const nw_interface_rules_t *interfaces)
{
    const char *first = interfaces->is_excluding ? "^" : "";
    for (size_t i = 0; i < interfaces->count; i++)
        append(text, "%s%s", i > 0 ? "," : first, interfaces->rules[i]);
}

const char *nw_setting_value(const nw_setting_t *setting, const nw_settings_t *settings,
                             char text[NW_SETTING_TEXT_MAX])
{
    const void *field = (const char *)settings + setting->offset;
    text[0] = '\0';
    if (takes_auto(setting) && *(const size_t *)field == NW_AUTO) {
        append(text, "auto");
        return text;
    }
    switch (setting->type) {
    case NW_SETTING_CHOICE:
        append(text, "%s", setting->choices[*(const size_t *)field]);
        break;
    case NW_SETTING_NUMBER:
        append(text, "%zu", *(const size_t *)field);
        break;
    case NW_SETTING_HEX:
        append(text, "%#zx", *(const size_t *)field);
        break;
    case NW_SETTING_CHOICES:
        append_choices(text, setting, *(const nw_choices_t *)field, ",");
        break;
    case NW_SETTING_PATH:
        append(text, "%s", (const char *)field);
        break;
    case NW_SETTING_SIZE:
        append_size(text, *(const size_t *)field);
        break;
    case NW_SETTING_SECONDS:
        append(text, "%zu s", *(const size_t *)field);
        break;
    case NW_SETTING_INTERFACES:
        append_interfaces(text, field);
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
    case NW_SETTING_CHOICE:
        append(text, "one of ");
        append_choices(text, setting, all_except(setting, (nw_choices_t){0}), ", ");
        break;
    case NW_SETTING_NUMBER:
        append(text, "%zu to %zu", setting->min, setting->max);
        break;
    case NW_SETTING_HEX:
        append(text, "%#zx to %#zx", setting->min, setting->max);
        break;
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
    case NW_SETTING_SECONDS:
        append(text, "%zu s to %zu s", setting->min, setting->max);
        break;
    case NW_SETTING_INTERFACES:
        append(
            text,
            "up to %d names (wildcards too) or subnets (10.1.0.0/16), or ^ and some to leave out",
            NW_INTERFACE_RULES_MAX);
        break;
    case NW_SETTING_FLAG:
        append(text, "yes or no (also on, off, true, false, 1, 0)");
        break;
    }
    if (takes_auto(setting))
        append(text, ", or auto");
    return text;
}
