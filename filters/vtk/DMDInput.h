// An input connection whose time steps a filter pulls for itself.
//
// VTK's usual loop updates the input before every execution, at whatever time the filter last asked for. That
// reads a file whenever another consumer has moved the reader, even if the filter needs no data.
#ifndef DMDInput_h
#define DMDInput_h

#include <vtkType.h>

#include <optional>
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

class Input {
public:
  // The connections of a port. `ghostLevels` is what they will be asked for.
  static std::vector<Input> all(vtkAlgorithm* filter, int port, int ghostLevels = 0);

  vtkAlgorithm* producer() const { return producer_; }

  // Has the input's type before any pull.
  vtkDataObject* data() const;

  // As the input lists them. Empty if it has no time.
  std::vector<double> times() const;

  // The listed step nearest to a time; of a live input, the last. Without steps, the time itself.
  std::optional<double> stepAt(std::optional<double> time) const;

  // The number of listed steps strictly between two times, for an input that lists them in order.
  size_t stepsBetween(double first, double last) const;

  // Whether the data comes from a running simulation, which holds only its current step.
  bool isLive() const;

  // This rank's piece of a step, valid until the next pull; nullptr if the producer failed.
  vtkDataObject* pull(std::optional<double> time, vtkMultiProcessController* controller) const;

  // Names the connection.
  using Source = std::tuple<const vtkAlgorithm*, int>;
  Source source() const { return {producer_, port_}; }

  // Changes whenever anything upstream does.
  vtkMTimeType version() const;

private:
  vtkInformation* information() const;

  vtkAlgorithm* producer_ = nullptr;
  int port_ = 0;
  int ghostLevels_ = 0;
};

std::vector<Input::Source> sources(const std::vector<Input>& inputs);
std::vector<vtkMTimeType> versions(const std::vector<Input>& inputs);

} // namespace dmd

#endif
