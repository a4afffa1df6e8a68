#include "analysis/settings.h"

#include "analysis/data.h"
#include "analysis/properties.h"

#include <limits.h>
#include <math.h>
#include <string.h>

static dmd_setting* find(const dmd_properties* properties, const char* name) {
  for (size_t i = 0; i < properties->count; i++) {
    if (strcmp(properties->settings[i].property->name, name) == 0) {
      return &properties->settings[i];
    }
  }
  return NULL;
}

static dmd_setting* require(dmd_scope* scope, const dmd_properties* properties, const char* name,
                            size_t count) {
  dmd_setting* setting = find(properties, name);
  DMD_REQUIRE(scope, setting != NULL, DMD_BAD_SETTING, "This filter has no property \"%s\".", name);
  const size_t wanted = setting->property->count;
  DMD_REQUIRE(scope, wanted == 0 || count == wanted, DMD_BAD_SETTING, "%s takes %zu value%s, not %zu.", name,
              wanted, wanted == 1 ? "" : "s", count);
  return setting;
}

static const char* list_choices(dmd_scope* scope, const dmd_property* property) {
  const char* list = property->choices[0];
  for (const char* const* choice = property->choices + 1; *choice != NULL; choice++) {
    list = dmd_format(scope, &scope->scratch, "%s%s%s", list, choice[1] != NULL ? ", " : " or ", *choice);
  }
  return list;
}

static bool is_allowed(const dmd_property* property, double value) {
  if (isnan(value)) {
    return property->count == 0 && property->type == DMD_PROPERTY_REAL;
  }
  return value == property->initial || (value >= property->least && value <= property->most &&
                                        (property->type == DMD_PROPERTY_REAL || value == floor(value)));
}

void dmd_set_numbers(dmd_scope* scope, dmd_properties* properties, const char* name, const double* numbers,
                     size_t count) {
  dmd_setting* setting = require(scope, properties, name, count);
  const dmd_property* property = setting->property;
  DMD_REQUIRE(scope, property->type != DMD_PROPERTY_TEXT, DMD_BAD_SETTING, "%s takes text, not numbers.",
              name);
  const double* copy = dmd_arena_copy(scope, &properties->arena, numbers, count, sizeof *numbers);
  dmd_arena_free(&properties->arena, (void*)setting->numbers);
  const bool chosen = property->choices != NULL && is_allowed(property, copy[0]);
  *setting = (dmd_setting){property, count, copy, chosen ? &property->choices[(size_t)copy[0]] : NULL};
}

static void set_choice(dmd_scope* scope, dmd_properties* properties, const dmd_property* property,
                       const char* text) {
  for (size_t choice = 0; property->choices[choice] != NULL; choice++) {
    if (strcmp(property->choices[choice], text) == 0) {
      dmd_set_numbers(scope, properties, property->name, &(double){(double)choice}, 1);
      return;
    }
  }
  dmd_fail(scope, DMD_BAD_SETTING, "%s is \"%s\". Choose %s.", property->name, text,
           list_choices(scope, property));
}

void dmd_set_texts(dmd_scope* scope, dmd_properties* properties, const char* name, const char* const* texts,
                   size_t count) {
  dmd_setting* setting = require(scope, properties, name, count);
  const dmd_property* property = setting->property;
  if (property->type == DMD_PROPERTY_CHOICE) {
    set_choice(scope, properties, property, texts[0]);
    return;
  }
  DMD_REQUIRE(scope, property->type == DMD_PROPERTY_TEXT, DMD_BAD_SETTING, "%s takes numbers, not text.",
              name);
  const char* const* copy = dmd_copy_texts(scope, &properties->arena, texts, count);
  dmd_arena_free(&properties->arena, (void*)setting->texts);
  *setting = (dmd_setting){property, count, NULL, copy};
}

void dmd_properties_start(dmd_scope* scope, dmd_properties* properties, unsigned groups) {
  size_t count = 0;
  while (dmd_group_property(groups, count) != NULL) {
    count++;
  }
  properties->settings = dmd_arena_allocate(scope, &properties->arena, count, sizeof(dmd_setting));
  while (properties->count < count) {
    const dmd_property* property = dmd_group_property(groups, properties->count);
    properties->settings[properties->count++].property = property;
    if (property->type == DMD_PROPERTY_TEXT) {
      dmd_set_texts(scope, properties, property->name, (const char*[]){""}, property->count);
    } else {
      dmd_set_numbers(scope, properties, property->name, (double[]){property->initial, property->initial},
                      property->count);
    }
  }
}

dmd_setting dmd_get(const dmd_properties* properties, const char* name) {
  const dmd_setting* setting = find(properties, name);
  return setting != NULL ? *setting : (dmd_setting){0};
}

double dmd_number(const dmd_properties* properties, const char* name) {
  const dmd_setting setting = dmd_get(properties, name);
  return setting.count > 0 && setting.numbers != NULL ? setting.numbers[0] : 0;
}

size_t dmd_count(const dmd_properties* properties, const char* name) {
  return (size_t)dmd_number(properties, name);
}

const char* dmd_text(const dmd_properties* properties, const char* name) {
  const dmd_setting setting = dmd_get(properties, name);
  return setting.count > 0 && setting.texts != NULL ? setting.texts[0] : "";
}

bool dmd_is_initial(const dmd_setting* setting) {
  const double* numbers = setting->numbers;
  const double initial = setting->property->initial;
  return numbers != NULL ? numbers[0] == initial && numbers[setting->count - 1] == initial
                         : setting->texts[0][0] == '\0';
}

const char* dmd_setting_text(dmd_scope* scope, const dmd_setting* setting) {
  const double* numbers = setting->numbers;
  return setting->texts != NULL ? setting->texts[0]
         : setting->count == 1  ? dmd_format(scope, &scope->scratch, "%.15g", numbers[0])
                               : dmd_format(scope, &scope->scratch, "[%.15g, %.15g]", numbers[0], numbers[1]);
}

static _Noreturn void refuse(dmd_scope* scope, const dmd_property* property, double value) {
  const char* name = property->name;
  DMD_REQUIRE(scope, property->choices == NULL, DMD_BAD_SETTING, "%s is %g. Choose %s.", name, value,
              list_choices(scope, property));
  const char* kind = property->type == DMD_PROPERTY_REAL ? "a number" : "a whole number";
  const bool unbounded = value < property->most && property->most >= INT_MAX;
  const char* range = isinf(property->least) ? ""
                      : unbounded ? dmd_format(scope, &scope->scratch, " of at least %.10g", property->least)
                                  : dmd_format(scope, &scope->scratch, " from %.10g to %.10g",
                                               property->least, property->most);
  dmd_fail(scope, DMD_BAD_SETTING, "%s %s %.10g, but must %s %s%s%s.", name,
           property->count == 1 ? "is" : "holds", value, property->count == 1 ? "be" : "hold", kind, range,
           property->initial < property->least ? ", or 0" : "");
}

void dmd_check_properties(dmd_scope* scope, const dmd_properties* properties) {
  for (size_t i = 0; i < properties->count; i++) {
    const dmd_setting* setting = &properties->settings[i];
    const double* numbers = setting->numbers;
    for (size_t k = 0; numbers != NULL && k < setting->count; k++) {
      if (!is_allowed(setting->property, numbers[k])) {
        refuse(scope, setting->property, numbers[k]);
      }
    }
    DMD_REQUIRE(scope, numbers == NULL || setting->property->count != 2 || numbers[0] <= numbers[1],
                DMD_BAD_SETTING, "%s is [%.10g, %.10g]. Give the lower end first, or [0, 0] for all.",
                setting->property->name, numbers[0], numbers[1]);
  }
}

static bool same(const dmd_setting* a, const dmd_setting* b) {
  bool equal = a->count == b->count;
  for (size_t k = 0; equal && k < a->count; k++) {
    equal = a->numbers != NULL
                ? a->numbers[k] == b->numbers[k] || (isnan(a->numbers[k]) && isnan(b->numbers[k]))
                : strcmp(a->texts[k], b->texts[k]) == 0;
  }
  return equal;
}

bool dmd_property_differs(const dmd_properties* a, const dmd_properties* b, const char* name) {
  return find(a, name) != NULL && !same(find(a, name), find(b, name));
}

bool dmd_properties_differ(const dmd_properties* a, const dmd_properties* b, dmd_cost cost) {
  for (size_t i = 0; i < a->count; i++) {
    if (a->settings[i].property->cost >= cost && !same(&a->settings[i], &b->settings[i])) {
      return true;
    }
  }
  return false;
}

void dmd_copy_properties(dmd_scope* scope, const dmd_properties* from, dmd_properties* to) {
  for (size_t i = 0; i < from->count; i++) {
    const dmd_setting* setting = &from->settings[i];
    if (same(setting, &to->settings[i])) {
      continue;
    }
    if (setting->numbers != NULL) {
      dmd_set_numbers(scope, to, setting->property->name, setting->numbers, setting->count);
    } else {
      dmd_set_texts(scope, to, setting->property->name, setting->texts, setting->count);
    }
  }
}
