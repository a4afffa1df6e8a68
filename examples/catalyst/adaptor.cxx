#include "adaptor.h"

#include <vtkCPDataDescription.h>
#include <vtkCPInputDataDescription.h>
#include <vtkCPProcessor.h>
#include <vtkCPPythonScriptV2Pipeline.h>
#include <vtkCellData.h>
#include <vtkFloatArray.h>
#include <vtkImageData.h>
#include <vtkNew.h>

struct adaptor {
  vtkNew<vtkCPProcessor> processor;
  vtkNew<vtkImageData> grid;
  vtkNew<vtkFloatArray> velocity;
};

adaptor* adaptor_create(const lattice* flow, const char* script) {
  auto* catalyst = new adaptor;
  const double spacing = 1.0 / flow->diameter;
  catalyst->grid->SetOrigin(-5, -4, 0);
  catalyst->grid->SetSpacing(spacing, spacing, spacing);
  catalyst->grid->SetExtent(0, flow->columns, flow->first_row, flow->first_row + flow->rows, 0, 0);
  catalyst->velocity->SetName("U");
  catalyst->velocity->SetNumberOfComponents(2);
  catalyst->velocity->SetNumberOfTuples(catalyst->grid->GetNumberOfCells());
  catalyst->grid->GetCellData()->AddArray(catalyst->velocity);

  catalyst->processor->Initialize();
  vtkNew<vtkCPPythonScriptV2Pipeline> pipeline;
  if (!pipeline->Initialize(script))
    return nullptr;
  catalyst->processor->AddPipeline(pipeline);
  return catalyst;
}

bool adaptor_process(adaptor* catalyst, const lattice* flow, int snapshot) {
  vtkNew<vtkCPDataDescription> description;
  description->AddInput("wake");
  description->SetTimeData(lattice_time(flow), snapshot);
  if (!catalyst->processor->RequestDataDescription(description))
    return true;

  lattice_sample(flow, catalyst->velocity->GetPointer(0));
  catalyst->velocity->Modified();
  vtkCPInputDataDescription* channel = description->GetInputDescriptionByName("wake");
  channel->SetGrid(catalyst->grid);
  channel->SetWholeExtent(0, flow->columns, 0, flow->all_rows, 0, 0);
  return catalyst->processor->CoProcess(description) != 0;
}

void adaptor_destroy(adaptor* catalyst) {
  catalyst->processor->Finalize();
  delete catalyst;
}
