#include "DMDSolution.h"

#include "DMDError.h"
#include "DMDRecords.h"

namespace dmd {

Solution::Solution(Host& host, const Series& series, Model model, vtkFieldData* record, bool draws)
    : host_(host), series_(series), model_(std::move(model)), record_(record) {
  agree(host.world(), [&] {
    std::vector<std::string> names;
    for (size_t field = 0; field < dmd_model_field_count(model_.get()); ++field) {
      names.emplace_back(dmd_model_field_name(model_.get(), field));
    }
    fields_.emplace(*series.layout(), std::move(names));
  });
  agree(host.world(), [&] {
    dmd_context& context = series.context();
    check(context, dmd_model_lift(&context, model_.get(), series.basis(), fields_->data()));
    recordModel(host.alone(), model_.get(), record_);
    for (const dmd_table_kind kind : {DMD_TABLE_DYNAMICS, DMD_TABLE_SINGULAR_VALUES, DMD_TABLE_DRAWS}) {
      if (host.isRoot() && (draws || kind != DMD_TABLE_DRAWS)) {
        lastTables_.push_back(tabulate(host.alone(), model_.get(), kind, {}));
      }
    }
  });
}

void Solution::show(const std::vector<vtkDataObject*>& ports, const dmd_view& view, size_t shownMode) const {
  // Every rank makes these two, so that all refuse a bad view without having to talk.
  std::vector<vtkSmartPointer<vtkTable>> tables{tabulate(host_.alone(), model(), DMD_TABLE_EIGENVALUES, view),
                                                tabulate(host_.alone(), model(), DMD_TABLE_SPECTRUM, view)};
  if (host_.isRoot()) {
    tables.insert(tables.end(), lastTables_.begin(), lastTables_.end());
    for (size_t table = 0; table < tables.size(); ++table) {
      ports[table + 1]->ShallowCopy(tables[table]);
    }
  }

  vtkDataObject* modes = ports.front();
  if (host_.isRoot() || !series_.isReplicated()) {
    fields_->scatter(modes, shownMode);
  }
  vtkFieldData* fieldData = modes->GetFieldData();
  for (int array = 0; array < record_->GetNumberOfArrays(); ++array) {
    fieldData->AddArray(record_->GetAbstractArray(array));
  }
  recordNumbers(fieldData, "ShownMode", {static_cast<double>(shownMode)});
}

} // namespace dmd
