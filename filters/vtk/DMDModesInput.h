// A Modes output read back, from the pipeline or from a file: the model, and its fields on this rank.
#ifndef DMDModesInput_h
#define DMDModesInput_h

#include "DMDHost.h"
#include "dmd/reconstruction.h"

#include <vtkDoubleArray.h>
#include <vtkFieldData.h>
#include <vtkSmartPointer.h>

#include <memory>
#include <string>
#include <vector>

class vtkDataObject;

namespace dmd {

class ModesInput {
public:
  // Where a dmd_field_piece lies in the data.
  struct Place {
    size_t block; // in dmd::blocks()
    int association;
    vtkDataArray* example; // one of its fields
  };

  // Collective. Whether no rank holds anything, as after a decomposition that failed or still waits for
  // steps.
  static bool isEmpty(Host& host, vtkDataObject* data);

  // Collective; throws the same Error on every rank.
  ModesInput(Host& host, vtkDataObject* data);

  const dmd_model* model() const { return model_.get(); }
  const std::vector<dmd_field_piece>& pieces() const { return pieces_; }
  const std::vector<Place>& places() const { return places_; }
  vtkDataObject* geometry() const { return geometry_; }

  // For a table whose rows were times, which every rank then holds whole; otherwise none.
  const std::vector<std::string>& channels() const { return channels_; }

  // What the decomposition recorded of its settings.
  const std::string& timeColumn() const { return timeColumn_; }
  const std::vector<double>& fillValues() const { return fillValues_; }
  size_t stride() const { return stride_; }

private:
  void readRecord(Host& host, vtkDataObject* data);
  void findChannels(vtkDataObject* table);
  void findPieces(vtkDataObject* data);
  void addPiece(vtkDataObject* block, Place place, const char* name);

  std::unique_ptr<dmd_model, decltype(&dmd_model_destroy)> model_{nullptr, dmd_model_destroy};
  vtkSmartPointer<vtkDataObject> geometry_;
  std::vector<dmd_field_piece> pieces_;
  std::vector<Place> places_;
  std::vector<std::vector<const double*>> fields_; // per piece
  std::vector<vtkSmartPointer<vtkDoubleArray>> arrays_;
  std::vector<std::string> channels_;
  std::string timeColumn_;
  std::vector<double> fillValues_;
  size_t stride_ = 1;
};

} // namespace dmd

#endif
