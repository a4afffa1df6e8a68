// The input Control, as a forcing.
#ifndef DMD_ANALYSIS_FORCING_H
#define DMD_ANALYSIS_FORCING_H

#include "analysis/reader.h"
#include "analysis/stored_modes.h"

// Its index in the update's list, or 0 if the filter has none or nothing is connected.
size_t dmd_find_input(const dmd_session* session, const char* name);

void dmd_ask_for_control(dmd_scope* scope, dmd_session* session);
void dmd_drop_control(dmd_reader* reader);

// These give the times of the basis or the model.
void dmd_take_control(dmd_scope* scope, dmd_reader* reader, dmd_session* session, const dmd_data* table);

// Rows that are only counted begin at the first of the `initial` times, or without those at `start`.
dmd_forcing dmd_read_new_control(dmd_scope* scope, dmd_session* session, const dmd_stored_modes* modes,
                                 const dmd_data* table, double start, const double* initial);

#endif
