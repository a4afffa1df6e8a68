<ServerManagerConfiguration>
  <ProxyGroup name="representations">
    <ChartRepresentationProxy name="DMDSpectrumRepresentation" class="vtkDMDSpectrumRepresentation"
        base_proxygroup="representations" base_proxyname="XYChartRepresentation"
        processes="client|dataserver|renderserver" post_creation="SetChartTypeToLine">
      <Documentation>A line chart of the Spectrum port, with the modes numbered.</Documentation>
    </ChartRepresentationProxy>
    <ChartRepresentationProxy name="DMDForecastRepresentation" class="vtkDMDForecastRepresentation"
        base_proxygroup="representations" base_proxyname="XYChartRepresentation"
        processes="client|dataserver|renderserver" post_creation="SetChartTypeToLine">
      <Documentation>A line chart of a reconstructed table, with the band of each curve.</Documentation>
    </ChartRepresentationProxy>
    <SpreadSheetRepresentationProxy name="DMDTableRepresentation" class="vtkDMDTableRepresentation"
        base_proxygroup="representations" base_proxyname="SpreadSheetRepresentation"
        processes="client|dataserver|renderserver">
      <Documentation>A spreadsheet that starts with the column Mode.</Documentation>
      <Hints>
        <!-- From ParaView 5.13 on. The other columns follow by name. -->
        <Columns order="Mode Time Date Track Frequency FrequencyLow FrequencyHigh Period Strouhal GrowthRate
            GrowthRateLow GrowthRateHigh Energy Amplitude Driven Drift Residual Real Imag Magnitude"/>
      </Hints>
    </SpreadSheetRepresentationProxy>
    <RepresentationProxy name="DMDTableEye" class="vtkTextSourceRepresentation"
        processes="client|dataserver|renderserver">
      <Documentation>Draws nothing. In a 3-D view, its eye opens a table in a view of its own.</Documentation>
      <InputProperty name="Input" command="SetInputConnection">
        <DataTypeDomain name="input_type"><DataType value="vtkTable"/></DataTypeDomain>
      </InputProperty>
      <IntVectorProperty name="Visibility" command="SetVisibility" number_of_elements="1" default_values="1"
          panel_visibility="never">
        <BooleanDomain name="bool"/>
      </IntVectorProperty>
    </RepresentationProxy>
  </ProxyGroup>
</ServerManagerConfiguration>
