#include "analysis/port.h"

#include <math.h>
#include <string.h>

void dmd_port_clear(dmd_port* port) {
  for (size_t a = 0; a < port->data.array_count; a++) {
    dmd_values_release(port->arrays[a].values);
  }
  dmd_arena_release(&port->arena);
  *port = (dmd_port){0};
}

void dmd_port_start(dmd_scope* scope, dmd_port* port, const dmd_data_block* blocks, size_t count) {
  dmd_port_clear(port);
  port->blocks = dmd_arena_allocate(scope, &port->arena, count, sizeof *blocks);
  for (size_t block = 0; block < count; block++) {
    memcpy(port->blocks[block].sizes, blocks[block].sizes, sizeof blocks->sizes);
  }
  port->data = (dmd_data){.blocks = port->blocks, .block_count = count, .time = NAN};
}

static void remove_field_data(dmd_port* port, const char* name) {
  for (size_t a = port->data.array_count; a-- > 0 && port->arrays[a].association == DMD_ON_NOTHING;) {
    if (strcmp(port->arrays[a].name, name) == 0) {
      dmd_values_release(port->arrays[a].values);
      port->arrays[a] = port->arrays[--port->data.array_count];
    }
  }
}

void dmd_port_share(dmd_scope* scope, dmd_port* port, dmd_data_array array) {
  if (array.association == DMD_ON_NOTHING) {
    remove_field_data(port, array.name);
  }
  if (port->data.array_count == port->room) {
    port->data.arrays = port->arrays =
        dmd_arena_grow(scope, &port->arena, port->arrays, &port->room, sizeof array);
  }
  dmd_values_retain(array.values);
  port->arrays[port->data.array_count++] = array;
}

void* dmd_port_add(dmd_scope* scope, dmd_port* port, dmd_data_array array) {
  array.values = NULL;
  dmd_port_share(scope, port, array);
  void* values = dmd_values_create(scope, dmd_array_bytes(&array), 1);
  port->arrays[port->data.array_count - 1].values = values;
  return values;
}

static dmd_data_array list(dmd_scope* scope, dmd_port* port, dmd_association association, const char* name,
                           size_t count) {
  return (dmd_data_array){.name = dmd_format(scope, &port->arena, "%s", name),
                          .association = association,
                          .tuples = count,
                          .components = 1,
                          .type = DMD_FLOAT64};
}

void dmd_port_add_numbers(dmd_scope* scope, dmd_port* port, dmd_association association, const char* name,
                          const double* numbers, size_t count) {
  if (count > 0) {
    memcpy(dmd_port_add(scope, port, list(scope, port, association, name, count)), numbers,
           count * sizeof(double));
  } else if (association != DMD_ON_NOTHING) {
    dmd_port_add(scope, port, list(scope, port, association, name, 0));
  }
}

void dmd_port_add_texts(dmd_scope* scope, dmd_port* port, dmd_association association, const char* name,
                        const char* const* texts, size_t count) {
  if (count > 0 || association != DMD_ON_NOTHING) {
    dmd_data_array array = list(scope, port, association, name, count);
    array.texts = dmd_copy_texts(scope, &port->arena, texts, count);
    dmd_port_share(scope, port, array);
  }
}

typedef struct table_call {
  dmd_port* port;
  dmd_association association;
  dmd_table* table;
} table_call;

static void add_columns(dmd_scope* scope, void* arguments) {
  const table_call* call = arguments;
  const dmd_table* table = call->table;
  for (size_t j = 0; j < table->column_count; j++) {
    dmd_port_add_numbers(scope, call->port, call->association, table->names[j],
                         table->values + j * table->row_count, table->row_count);
  }
  if (call->association == DMD_ON_ROWS) {
    call->port->blocks[0].sizes[DMD_ON_ROWS] = table->row_count;
  }
}

void dmd_port_add_table(dmd_scope* scope, dmd_port* port, dmd_context* context, dmd_association association,
                        const dmd_model* model, const char* name, const dmd_view* view) {
  table_call call = {port, association, NULL};
  dmd_pass_local(scope, context, dmd_model_table(context, model, name, view, &call.table));
  const dmd_status status = dmd_run(context, add_columns, &call);
  dmd_table_destroy(call.table);
  dmd_pass_local(scope, context, status);
}

void dmd_port_complete(dmd_scope* scope, dmd_port* port) {
  bool* taken = DMD_NEW(scope, bool, port->data.block_count* DMD_ON_NOTHING * 2);
  for (size_t a = 0; a < port->data.array_count; a++) {
    dmd_data_array* array = &port->arrays[a];
    if (array->attribute == DMD_ATTRIBUTE_ACTIVE) {
      const bool vectors = array->components == 3;
      bool* place = &taken[(array->block * DMD_ON_NOTHING + array->association) * 2 + vectors];
      const bool active = (vectors || array->components == 1) && !*place;
      array->attribute = active ? DMD_ATTRIBUTE_ACTIVE : DMD_ATTRIBUTE_NONE;
      *place |= active;
    }
  }
  port->complete = true;
}
