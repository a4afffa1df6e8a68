<ServerManagerConfiguration>
  <!-- The first look of a port in a line chart, by the port's name, for both plugins. A curve without a label
       stays out of the legend. `line` is a vtkPen type (0 none, 1 solid, 3 dotted), and `marker` a vtkPlotPoints
       style (0 none, 4 circle). -->
  <ProxyGroup name="dmd_charts">
    <Proxy name="Spectrum">
      <Hints>
        <!-- A legend would hide part of the circle. The axes depend on Plane. -->
        <Chart x="X">
          <Curve column="Eigenvalues" color="0.70 0.09 0.17" line="0" marker="4"/>
          <Curve column="UnitCircle" color="0.55 0.55 0.55" thickness="1.5"/>
          <Curve column="Ellipses" color="0.13 0.33 0.65" thickness="1.5"/>
        </Chart>
      </Hints>
    </Proxy>
    <Proxy name="Energies">
      <Hints>
        <Chart x="Mode" title="Share of the energy" logarithmic="1">
          <Curve column="Energy" color="0.70 0.09 0.17" thickness="1" marker="4"/>
        </Chart>
      </Hints>
    </Proxy>
    <Proxy name="Power Spectrum">
      <Hints>
        <Chart x="Frequency" title="Power" logarithmic="1">
          <Curve column="Power" label="Data" color="0.2 0.2 0.2" thickness="1"/>
          <Curve column="ModelPower" label="Model" color="0.70 0.09 0.17"/>
          <Curve column="mode01" label="Mode 1" color="0.70 0.09 0.17"/>
          <Curve column="mode01_low" color="0.70 0.09 0.17" thickness="1" line="3"/>
          <Curve column="mode01_high" color="0.70 0.09 0.17" thickness="1" line="3"/>
          <Curve column="mode02" label="Mode 2" color="0.13 0.33 0.65"/>
          <Curve column="mode03" label="Mode 3" color="0.55 0.55 0.55"/>
        </Chart>
      </Hints>
    </Proxy>
    <Proxy name="Tracks">
      <Hints>
        <Chart x="Time" title="Track 1">
          <Curve column="track01_GrowthRate" label="Growth rate" color="0.70 0.09 0.17" marker="4"/>
          <Curve column="track01_GrowthRateLow" color="0.70 0.09 0.17" thickness="1" line="3"/>
          <Curve column="track01_GrowthRateHigh" color="0.70 0.09 0.17" thickness="1" line="3"/>
          <Curve column="track01_Frequency" label="Frequency" color="0.13 0.33 0.65" marker="4"/>
          <Curve column="track01_FrequencyLow" color="0.13 0.33 0.65" thickness="1" line="3"/>
          <Curve column="track01_FrequencyHigh" color="0.13 0.33 0.65" thickness="1" line="3"/>
        </Chart>
      </Hints>
    </Proxy>
  </ProxyGroup>
</ServerManagerConfiguration>
