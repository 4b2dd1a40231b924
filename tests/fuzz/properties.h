/* What must hold for any input to a parser. The seeded tests and the fuzzers both check it. */
#ifndef NW_TESTS_FUZZ_PROPERTIES_H
#define NW_TESTS_FUZZ_PROPERTIES_H

#include "base/settings.h"

#include <nearwire/shmem.h>

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* Bytes are refused as a format error, or are exactly what their descriptor packs to. */
static inline bool descriptor_property_holds(const uint8_t *bytes, size_t size)
{
    nw_descriptor_t descriptor;
    uint8_t again[NW_DESCRIPTOR_MAX];
    const nw_result_t result = nw_descriptor_unpack(bytes, size, &descriptor);
    if (result != NW_OK)
        return result == NW_ERR_FORMAT;
    return descriptor.backing < NW_BACKING_COUNT && descriptor.size > 0 &&
           nw_descriptor_pack(&descriptor, again) == size && memcmp(again, bytes, size) == 0;
}

static inline bool is_in_range(const nw_setting_t *setting, const nw_settings_t *settings)
{
    const void *field = (const char *)settings + setting->offset;
    const size_t *size = field;
    const nw_choices_t *choices = field;
    if (setting->type == NW_SETTING_SIZE)
        return *size >= setting->min && *size <= setting->max;
    if (setting->type == NW_SETTING_CHOICES)
        return choices->count > 0 && choices->count <= setting->choice_count;
    return true;
}

/* A text is refused by name and changes nothing, or gives a value in range that prints and parses
 * back to itself. */
static inline bool setting_property_holds(const nw_setting_t *setting, const char *text)
{
    nw_settings_t settings = {0};
    char before[NW_SETTING_TEXT_MAX];
    char after[NW_SETTING_TEXT_MAX];
    nw_setting_parse(setting, NULL, &settings);
    nw_setting_value(setting, &settings, before);
    const nw_result_t result = nw_setting_parse(setting, text, &settings);
    nw_setting_value(setting, &settings, after);
    if (result != NW_OK)
        return result == NW_ERR_SETTING && strstr(nw_last_error(), setting->name) &&
               strcmp(before, after) == 0;
    nw_settings_t again = {0};
    return is_in_range(setting, &settings) && nw_setting_parse(setting, after, &again) == NW_OK &&
           strcmp(nw_setting_value(setting, &again, before), after) == 0;
}

#endif
