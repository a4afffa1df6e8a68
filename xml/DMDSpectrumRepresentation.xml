<ServerManagerConfiguration>
  <ProxyGroup name="representations">
    <ChartRepresentationProxy name="DMDSpectrumRepresentation" class="vtkDMDSpectrumRepresentation"
        base_proxygroup="representations" base_proxyname="XYChartRepresentation"
        processes="client|dataserver|renderserver" post_creation="SetChartTypeToLine">
      <Documentation>A line chart of the Spectrum port, with the modes numbered.</Documentation>
    </ChartRepresentationProxy>
  </ProxyGroup>
</ServerManagerConfiguration>
