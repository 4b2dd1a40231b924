/* Writing JSON, from bytes that need not be text. */
#ifndef NW_CLI_JSON_TEXT_H
#define NW_CLI_JSON_TEXT_H

#include <json.h>

/* Each byte that is not part of valid UTF-8 becomes '?'. NULL gives JSON's null. */
json_object *json_text(const char *bytes);

void add_text(json_object *object, const char *key, const char *text);
void add_number(json_object *object, const char *key, int64_t number);

void print_json_object(json_object *object);

#endif
