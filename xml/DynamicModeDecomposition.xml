<ServerManagerConfiguration>
  <ProxyGroup name="filters">
    <DecompositionProxy name="DynamicModeDecomposition" label="Dynamic Mode Decomposition"
        class="vtkDynamicModeDecomposition" base_proxygroup="internal_filters" base_proxyname="DMDForced">
      <Documentation short_help="Splits a time series into modes that each oscillate, grow or decay.">
        Splits a time series into spatial modes, each with one frequency and one growth rate. Every step is
        read once: changing the rank, the method or the mode shown reads nothing again.
      </Documentation>

      <OutputPort index="5" name="Power Spectrum"/>

      <IntVectorProperty name="Method" label="Method" panel_visibility="advanced"
          command="SetNumber" initial_string="Method" number_of_elements="1" default_values="0">
        <EnumerationDomain name="enum">
          <Entry value="0" text="Automatic"/>
          <Entry value="1" text="Exact"/>
          <Entry value="2" text="Total Least Squares"/>
          <Entry value="3" text="Optimal Low Rank"/>
          <Entry value="4" text="Optimized"/>
        </EnumerationDomain>
        <Documentation>
          Automatic tells modes that run freely from those that noise drives, and fits each kind in its own
          way. The others are the published algorithms. Exact is the textbook method, and noise damps its
          eigenvalues. Total Least Squares removes that bias for noise in the measurement. Optimal Low Rank
          gives the least one-step error at its rank. Optimized fits exponentials to the whole series.
        </Documentation>
      </IntVectorProperty>

      <DoubleVectorProperty name="Sparsity" label="Sparsity" panel_visibility="advanced"
          command="SetNumber" initial_string="Sparsity" number_of_elements="1" default_values="0">
        <DoubleRangeDomain name="range" min="0"/>
        <Documentation>
          Above 0, drops the modes that add least to the fit (sparsity-promoting DMD). Raise it to get a
          shorter list.
        </Documentation>
      </DoubleVectorProperty>

      <IntVectorProperty name="Stable" label="Stable" panel_visibility="advanced"
          command="SetNumber" initial_string="Stable" number_of_elements="1" default_values="0">
        <BooleanDomain name="bool"/>
        <Documentation>
          Lets no mode grow, for long forecasts: an eigenvalue outside the unit circle is moved onto it,
          at the same frequency. Leave it off to measure an instability.
        </Documentation>
      </IntVectorProperty>

      <PropertyGroup label="Method">
        <Property name="Method"/>
        <Property name="Sparsity"/>
        <Property name="Stable"/>
      </PropertyGroup>

      <Hints>
        <ShowInMenu category="Dynamic Modes" icon=":/DynamicModes/linear.svg"/>
        <View port="1" type="None"/>
        <PipelineIcon port="1" name="SpreadSheetView"/>
        <View port="2" type="XYChartView"/>
        <View port="3" type="None"/>
        <PipelineIcon port="3" name="SpreadSheetView"/>
        <View port="4" type="None"/>
        <PipelineIcon port="4" name="SpreadSheetView"/>
        <View port="5" type="None"/>
        <PipelineIcon port="5" name="XYChartView"/>
        <Representation port="1" view="SpreadSheetView" type="DMDTableRepresentation"/>
        <Representation port="2" view="XYChartView" type="DMDSpectrumRepresentation"/>
      </Hints>
    </DecompositionProxy>
  </ProxyGroup>
</ServerManagerConfiguration>
