#ifndef vtkDMDAlgorithm_h
#define vtkDMDAlgorithm_h

#include "vtkDynamicModesFiltersModule.h"

#include <vtkDataObjectAlgorithm.h>

#include <memory>

// Every filter of the plugin. It holds an analysis (dmd/analysis.h), fetches what that asks for, and attaches
// what it returns. docs/reference.md describes the properties and the ports.
class VTKDYNAMICMODESFILTERS_EXPORT vtkDMDAlgorithm : public vtkDataObjectAlgorithm {
public:
  vtkTypeMacro(vtkDMDAlgorithm, vtkDataObjectAlgorithm);
  vtkDMDAlgorithm(const vtkDMDAlgorithm&) = delete;
  void operator=(const vtkDMDAlgorithm&) = delete;
  void PrintSelf(ostream& stream, vtkIndent indent) override;

  // Properties by name. A choice takes its index or its text.
  void SetNumber(const char* name, double value);
  void SetRange(const char* name, double first, double last);
  void SetText(const char* name, const char* text);
  void ClearList(const char* name);
  void AddNumber(const char* name, double value);
  void AddText(const char* name, const char* text);

  // NaN or nullptr where the property has no such value.
  int GetNumberOfValues(const char* name);
  double GetNumber(const char* name, int index = 0);
  const char* GetText(const char* name, int index = 0);

  // The result in words, from the field data of port 0. The captions are a line each, and the range is that
  // of ShownMode.
  const char* GetChosen();
  const char* GetCaption();
  const char* GetCaptions();
  int* GetModeRange() VTK_SIZEHINT(2);

protected:
  // `filter` is a dmd_filter_name.
  explicit vtkDMDAlgorithm(const char* filter);
  ~vtkDMDAlgorithm() override;

private:
  int FillInputPortInformation(int port, vtkInformation* information) override;
  int FillOutputPortInformation(int port, vtkInformation* information) override;
  int RequestDataObject(vtkInformation*, vtkInformationVector** inputs,
                        vtkInformationVector* outputs) override;
  int RequestInformation(vtkInformation*, vtkInformationVector**, vtkInformationVector* outputs) override;
  int RequestData(vtkInformation* request, vtkInformationVector**, vtkInformationVector* outputs) override;

  const char* GetRecordedLines(const char* name);
  void FollowCatalyst();

  struct Internals;
  std::unique_ptr<Internals> Self;
};

#endif
