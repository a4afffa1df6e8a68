// The power spectrum of the data, and of the model's fit to it.
#ifndef DMD_MODEL_POWER_H
#define DMD_MODEL_POWER_H

#include "model/model.h"

// Adds the table "Power Spectrum" to an assembled model.
void dmd_add_power_spectrum(dmd_scope* scope, dmd_model* model, const dmd_series* series);

#endif
