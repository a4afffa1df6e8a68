vtk_module_add_module(DynamicModes::Views FORCE_STATIC
  CLASSES vtkDMDSpectrumRepresentation vtkSMDecompositionProxy
  SOURCES DMDCharts.cxx)
