// Which column of a table is what.
#ifndef DMD_INPUT_ROLES_H
#define DMD_INPUT_ROLES_H

#include "input/rows.h"

typedef struct dmd_channel {
  const char* name;
  const char* column;
  size_t component;
} dmd_channel;

// Columns as the table spells them, or NULL.
typedef struct dmd_roles {
  const char* time;
  const char* run;
  const char* mask;
  dmd_channel* channels;
  size_t channel_count;
  size_t input_count; // so many of those come first, and are a forcing
  dmd_type type;
} dmd_roles;

// The table has only columns. Warns of those that are left out.
dmd_roles dmd_assign_roles(dmd_scope* scope, const dmd_data* table, const dmd_row_settings* settings);

// Fails, naming the property, if there is none. The search starts at the index `likely`.
const dmd_data_array* dmd_named_column(dmd_scope* scope, const dmd_data* table, const char* name,
                                       size_t likely, const char* property);

// For messages.
const char* dmd_list_columns(dmd_scope* scope, const dmd_data* table);

#endif
