// What a decomposition records in the field data of port 0, so that its result explains itself and can be
// reconstructed from a file.
#ifndef DMD_ANALYSIS_RECORD_H
#define DMD_ANALYSIS_RECORD_H

#include "analysis/reader.h"

// The bytes of dmd_model_save.
#define DMD_MODEL_ARRAY "DynamicModesModel"

// Their checksum, which a host repeats in every block. It still tells two results apart when a filter has
// grouped their blocks, and kept only one model.
#define DMD_MODEL_STAMP "DynamicModesStamp"

// What the input's times were multiplied by.
#define DMD_TIME_SCALE "TimeScale"

void dmd_record_model(dmd_scope* scope, dmd_port* port, dmd_context* context, const dmd_model* model);

// Each under its property's name, with the arrays and the unit of time that were found.
void dmd_record_settings(dmd_scope* scope, dmd_port* port, const dmd_properties* properties,
                         const dmd_reader* reader);

#endif
