// The driver that every method runs under, and the calls with which a method fills its result.
#ifndef DMD_MODEL_BUILD_H
#define DMD_MODEL_BUILD_H

#include "model/model.h"

typedef struct dmd_builder {
  // The model already describes the series. It counts every direction as used, and is centered if the series
  // is; the method may change both.
  void (*build)(dmd_scope* scope, dmd_basis* basis, const dmd_series* series, const void* settings,
                dmd_model* model);
  const void* settings;
  const dmd_settings* common;
  // Runs on every rank and may talk to them. Otherwise rank 0 builds, and the others get its model.
  bool distributed;
  // What the other ranks do meanwhile, or NULL.
  void (*help)(dmd_scope* scope, const dmd_series* series, const void* settings);
  // Collective. Takes the place of dmd_basis_series, unless it is NULL.
  const dmd_series* (*series)(dmd_scope* scope, dmd_basis* basis, const void* settings);
} dmd_builder;

// Collective. Checks the common settings, takes the series, and builds the model.
dmd_status dmd_model_build(dmd_context* context, dmd_basis* basis, const dmd_builder* builder,
                           dmd_model** model);

// A table without columns yet: dmd_sheet_add gives it up to `most_columns`. It takes the place of a table of
// the same name that the parts would give.
dmd_sheet* dmd_model_add_table(dmd_scope* scope, dmd_model* model, const char* name, size_t rows,
                               size_t most_columns);

// One that was added, or NULL.
const dmd_table* dmd_model_stored_table(const dmd_model* model, const char* name);

// A column of the summary.
void dmd_model_add_fact(dmd_scope* scope, dmd_model* model, const char* name, double value);

// The field with these coordinates, a column that is copied. Its name is made from its label and part.
void dmd_model_add_field(dmd_scope* scope, dmd_model* model, dmd_field field, dmd_matrix coordinates);

// Real modes without eigenvalues: shapes (r x count) times coefficients (count x m) are about the series,
// less its mean if the model is centered. They are kept in this order and at this size.
void dmd_model_add_expansion(dmd_scope* scope, dmd_model* model, const dmd_series* series, dmd_matrix shapes,
                             dmd_matrix coefficients);

#endif
