// Port 0 of a decomposition: the model's fields on the mesh, and its record in the field data.
#ifndef DMD_ANALYSIS_MODES_PORT_H
#define DMD_ANALYSIS_MODES_PORT_H

#include "analysis/reader.h"

// The fields that belong to one group or to none. They outlast a change of the shown mode. All zeros is
// empty.
typedef struct dmd_lifted {
  dmd_port port; // by array, then by block, then by field; the saved model comes last
  size_t group;
  const dmd_field** fields;
  size_t field_count;
} dmd_lifted;

void dmd_lifted_clear(dmd_lifted* lifted);

// Collective. The model is the one that was last fitted to the reader's basis.
void dmd_lift_fields(dmd_scope* scope, dmd_lifted* lifted, dmd_session* session, const dmd_reader* reader,
                     const dmd_model* model, size_t group);

// With `lifted` NULL the port gets the field data alone, and not the saved model.
void dmd_fill_modes_port(dmd_scope* scope, dmd_session* session, const dmd_reader* reader,
                         const dmd_model* model, const dmd_lifted* lifted);

#endif
