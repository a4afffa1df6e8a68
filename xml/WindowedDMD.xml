<ServerManagerConfiguration>
  <ProxyGroup name="filters">
    <DecompositionProxy name="WindowedDMD" label="Windowed DMD"
        class="vtkWindowedDMD" base_proxygroup="internal_filters" base_proxyname="DMDSeries">
      <Documentation short_help="Follows frequencies and growth rates through a transient.">
        For start-ups, sweeps and other records that have no single spectrum. Each of many overlapping
        windows gets its own modes, which are followed from window to window as tracks. The mesh shows the
        window at the time slider. In situ, the last window tells whether the flow is stable now.
      </Documentation>

      <OutputPort index="0" name="Modes"/>
      <OutputPort index="1" name="Eigenvalues"/>
      <OutputPort index="2" name="Tracks"/>
      <OutputPort index="3" name="Windows"/>

      <IntVectorProperty name="WindowLength" label="Window Length"
          command="SetNumber" initial_string="WindowLength" number_of_elements="1" default_values="0">
        <IntRangeDomain name="range" min="0"/>
        <Documentation>
          Steps in a window. Shorter ones follow faster changes, and longer ones resolve closer frequencies
          in more noise. 0 takes a few cycles, or more if the noise asks for it.
        </Documentation>
      </IntVectorProperty>

      <IntVectorProperty name="Rank" label="Rank"
          command="SetNumber" initial_string="Rank" number_of_elements="1" default_values="0">
        <IntRangeDomain name="range" min="0"/>
        <Documentation>
          Eigenvalues in each window, conjugates counted, before those that the window cannot tell apart are
          joined. 0 chooses the number in each.
        </Documentation>
      </IntVectorProperty>

      <IntVectorProperty name="ShownMode" label="Shown Mode"
          command="SetNumber" initial_string="ShownMode" number_of_elements="1" default_values="0">
        <IntRangeDomain name="range" min="0" max="0">
          <RequiredProperties><Property name="ModeRange" function="RangeInfo"/></RequiredProperties>
        </IntRangeDomain>
        <Hints><NoDefault/></Hints>
        <Documentation>
          The mode, by its number within the window, that the arrays without a mode number hold. 0 is the
          window's leading oscillation.
        </Documentation>
      </IntVectorProperty>

      <DoubleVectorProperty name="Overlap" label="Overlap" panel_visibility="advanced"
          command="SetNumber" initial_string="Overlap" number_of_elements="1" default_values="0.5">
        <DoubleRangeDomain name="range" min="0" max="0.99"/>
        <Documentation>
          The share of a window that the next one has too. Raise it for smoother curves.
        </Documentation>
      </DoubleVectorProperty>

      <DoubleVectorProperty name="CredibleLevel" label="Credible Level" panel_visibility="advanced"
          command="SetNumber" initial_string="CredibleLevel" number_of_elements="1" default_values="0.95">
        <DoubleRangeDomain name="range" min="0" max="1"/>
        <Documentation>
          The probability in each interval.
        </Documentation>
      </DoubleVectorProperty>

      <IntVectorProperty name="Delays" label="Delays" panel_visibility="advanced"
          command="SetNumber" initial_string="Delays" number_of_elements="1" default_values="0">
        <IntRangeDomain name="range" min="0"/>
        <Documentation>
          Snapshots stacked into one state. 0 chooses the number, and 1 stacks none.
        </Documentation>
      </IntVectorProperty>

      <IntVectorProperty name="SubtractMean" label="Subtract Mean" panel_visibility="advanced"
          command="SetNumber" initial_string="SubtractMean" number_of_elements="1" default_values="0">
        <BooleanDomain name="bool"/>
        <Documentation>
          Removes each window's mean before its fit, which biases growth rates.
        </Documentation>
      </IntVectorProperty>

      <Hints>
        <ShowInMenu category="Dynamic Modes" icon=":/DynamicModes/windowed.svg"/>
        <View port="1" type="None"/>
        <PipelineIcon port="1" name="SpreadSheetView"/>
        <View port="2" type="XYChartView"/>
        <View port="3" type="None"/>
        <PipelineIcon port="3" name="SpreadSheetView"/>
        <Representation port="1" view="SpreadSheetView" type="DMDTableRepresentation"/>
      </Hints>
    </DecompositionProxy>
  </ProxyGroup>
</ServerManagerConfiguration>
