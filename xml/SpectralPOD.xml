<ServerManagerConfiguration>
  <ProxyGroup name="filters">
    <DecompositionProxy name="SpectralPOD" label="Spectral POD"
        class="vtkSpectralPOD" base_proxygroup="internal_filters" base_proxyname="DMDSeries">
      <Documentation short_help="Finds the shapes that hold the most power at each frequency.">
        For turbulence and other statistically steady data. The record is cut into overlapping blocks, and
        at each frequency their Fourier transforms give orthogonal modes in order of power. Where the first
        mode stands far above the second, one structure rules that frequency. For a film of the shown mode,
        add DMD Reconstruction with Coefficients One Cycle.
      </Documentation>

      <OutputPort index="0" name="Modes"/>
      <OutputPort index="1" name="Modal Power"/>
      <OutputPort index="2" name="Power Spectrum"/>

      <DoubleVectorProperty name="ShownFrequency" label="Shown Frequency"
          command="SetNumber" initial_string="ShownFrequency" number_of_elements="1" default_values="0">
        <DoubleRangeDomain name="range" min="0"/>
        <Documentation>
          The mesh shows a mode of the frequency nearest this. 0 is the highest peak.
        </Documentation>
      </DoubleVectorProperty>

      <IntVectorProperty name="ShownMode" label="Shown Mode"
          command="SetNumber" initial_string="ShownMode" number_of_elements="1" default_values="0">
        <IntRangeDomain name="range" min="0" max="0">
          <RequiredProperties><Property name="ModeRange" function="RangeInfo"/></RequiredProperties>
        </IntRangeDomain>
        <Hints><NoDefault/></Hints>
        <Documentation>
          Which mode of that frequency the mesh shows. 0 and 1 are the strongest.
        </Documentation>
      </IntVectorProperty>

      <IntVectorProperty name="BlockLength" label="Block Length"
          command="SetNumber" initial_string="BlockLength" number_of_elements="1" default_values="0">
        <IntRangeDomain name="range" min="0"/>
        <Documentation>
          Steps in a block. Longer blocks resolve finer frequencies, and being fewer give wider bands. 0
          takes a power of two near four times the root of the number of steps.
        </Documentation>
      </IntVectorProperty>

      <DoubleVectorProperty name="Overlap" label="Overlap" panel_visibility="advanced"
          command="SetNumber" initial_string="Overlap" number_of_elements="1" default_values="0.5">
        <DoubleRangeDomain name="range" min="0" max="0.99"/>
        <Documentation>
          The share of a block that the next one has too. More than 0.5 gains little.
        </Documentation>
      </DoubleVectorProperty>

      <DoubleVectorProperty name="CredibleLevel" label="Credible Level" panel_visibility="advanced"
          command="SetNumber" initial_string="CredibleLevel" number_of_elements="1" default_values="0.95">
        <DoubleRangeDomain name="range" min="0" max="1"/>
        <Documentation>
          The probability that a band holds the true power.
        </Documentation>
      </DoubleVectorProperty>

      <Hints>
        <ShowInMenu category="Dynamic Modes" icon=":/DynamicModes/spectral.svg"/>
        <View port="1" type="None"/>
        <PipelineIcon port="1" name="SpreadSheetView"/>
        <View port="2" type="XYChartView"/>
      </Hints>
    </DecompositionProxy>
  </ProxyGroup>
</ServerManagerConfiguration>
