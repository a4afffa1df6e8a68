// Building what an output port holds.
#ifndef DMD_ANALYSIS_PORT_H
#define DMD_ANALYSIS_PORT_H

#include "analysis/data.h"
#include "dmd/model.h"

// All zeros is an empty port.
typedef struct dmd_port {
  dmd_arena arena; // for all but the values
  dmd_data data;
  dmd_data_block* blocks;
  dmd_data_array* arrays;
  size_t room;
  bool complete;
} dmd_port;

void dmd_port_clear(dmd_port* port);

// Empties the port, and gives it blocks.
void dmd_port_start(dmd_scope* scope, dmd_port* port, const dmd_data_block* blocks, size_t count);

// The array's texts must last as long as the port. The first takes a reference to the array's values, if it
// has any; the second gives it values of its own, not zeroed. Field data comes last, and replaces its
// namesake.
void dmd_port_share(dmd_scope* scope, dmd_port* port, dmd_data_array array);
void* dmd_port_add(dmd_scope* scope, dmd_port* port, dmd_data_array array);

// Columns or field data, copied. An empty list adds no field data.
void dmd_port_add_numbers(dmd_scope* scope, dmd_port* port, dmd_association association, const char* name,
                          const double* numbers, size_t count);
void dmd_port_add_texts(dmd_scope* scope, dmd_port* port, dmd_association association, const char* name,
                        const char* const* texts, size_t count);

// The columns of the model's table of that name.
void dmd_port_add_table(dmd_scope* scope, dmd_port* port, dmd_context* context, dmd_association association,
                        const dmd_model* model, const char* name, const dmd_view* view);

// For a whole port. Of the arrays that ask to be active, each block keeps its first scalars and first
// vectors.
void dmd_port_complete(dmd_scope* scope, dmd_port* port);

#endif
