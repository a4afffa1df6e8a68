// An input connection whose time steps a filter pulls for itself.
//
// VTK's usual loop updates the input before every execution, at whatever time the filter last asked for. That
// reads a file whenever another consumer has moved the reader, even if the filter needs no data.
#ifndef DMDInput_h
#define DMDInput_h

#include "dmd/analysis.h"

#include <vtkType.h>

#include <functional>
#include <tuple>
#include <vector>

class vtkAlgorithm;
class vtkDataObject;
class vtkExecutive;
class vtkInformation;
class vtkMultiProcessController;

namespace dmd {

// An executive that leaves it to the filter to update its inputs.
vtkExecutive* newPullingExecutive();

// Has that executive leave the inputs alone, and count them as unchanged, whenever the test holds. A
// simulation's source may point to memory that has been freed since its step.
void shunInputsWhile(vtkAlgorithm* filter, std::function<bool()> gone);

class Input {
public:
  // The connections of all ports. `ghostLevels` is what those of port 0 will be asked for.
  static std::vector<Input> all(vtkAlgorithm* filter, int ghostLevels = 0);

  int port() const { return port_; }
  vtkAlgorithm* producer() const { return producer_; }

  // Whether the data comes from a running simulation, which holds only its current step.
  bool isLive() const;

  // The producer, its port, and a time that changes whenever anything upstream does.
  using Version = std::tuple<const vtkAlgorithm*, int, vtkMTimeType>;
  Version version() const;

  // It lasts as long as this object.
  dmd_input describe(const Version& earlier) const;

  // This rank's piece of a step, valid until the next pull; nullptr if the producer failed. The time may be
  // NaN.
  vtkDataObject* pull(double time, vtkMultiProcessController* controller) const;

private:
  vtkInformation* information() const;

  int port_ = 0;
  vtkAlgorithm* producer_ = nullptr;
  int producerPort_ = 0;
  int ghostLevels_ = 0;
  bool gone_ = false;
  std::vector<double> times_;
};

std::vector<Input::Version> versions(const std::vector<Input>& inputs);

} // namespace dmd

#endif
