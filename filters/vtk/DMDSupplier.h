// Answers an analysis's requests from a filter's inputs.
#ifndef DMDSupplier_h
#define DMDSupplier_h

#include "DMDArrays.h"
#include "DMDHost.h"
#include "DMDInput.h"

#include <memory>

namespace dmd {

// What has to outlast an update.
struct Holdings {
  vtkSmartPointer<vtkDataObject> geometry; // of port 0, without data arrays
  std::unique_ptr<Loan> modes;
};

// For one update.
class Supplier {
public:
  Supplier(Host& host, const std::vector<Input>& inputs, Holdings& holdings)
      : host_(host), inputs_(inputs), holdings_(holdings) {}

  // Collective; throws the same Error on every rank. The data lasts as long as the analysis needs it.
  const dmd_data* fetch(const dmd_request& request);

private:
  struct Step {
    size_t input = 0;
    double time = 0;
    vtkSmartPointer<vtkDataObject> data;

    bool answers(const dmd_request& request) const;
  };

  vtkSmartPointer<vtkDataObject> pull(const dmd_request& request);
  const dmd_data* lend(vtkDataObject* data, const dmd_request& request);

  Host& host_;
  const std::vector<Input>& inputs_;
  Holdings& holdings_;
  Step last_;
  Step copied_;
  std::optional<Loan> step_;
  std::deque<Loan> tables_;
};

} // namespace dmd

#endif
