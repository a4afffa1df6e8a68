<ServerManagerConfiguration>
  <ProxyGroup name="filters">
    <DecompositionProxy name="ProperOrthogonalDecomposition" label="Proper Orthogonal Decomposition"
        class="vtkProperOrthogonalDecomposition" base_proxygroup="internal_filters" base_proxyname="DMDSeries">
      <Documentation short_help="Finds the shapes that hold the most energy.">
        Orthogonal modes in order of their energy, each with its coefficient at every step: no other shapes
        describe the series with fewer. They have no frequency of their own. The mesh holds U_mode01,
        U_mode02 and so on for an array U, and DMD Reconstruction adds any of them up.
      </Documentation>

      <OutputPort index="0" name="Modes"/>
      <OutputPort index="1" name="Energies"/>
      <OutputPort index="2" name="Dynamics"/>
      <OutputPort index="3" name="Singular Values"/>

      <IntVectorProperty name="Rank" label="Rank"
          command="SetNumber" initial_string="Rank" number_of_elements="1" default_values="0">
        <IntRangeDomain name="range" min="0"/>
        <Documentation>
          The number of modes. 0 takes those that hold 99.9% of the energy, but none of the noise and at
          most 32.
        </Documentation>
      </IntVectorProperty>

      <IntVectorProperty name="SubtractMean" label="Subtract Mean"
          command="SetNumber" initial_string="SubtractMean" number_of_elements="1" default_values="1">
        <BooleanDomain name="bool"/>
        <Documentation>
          Removes the time mean, which U_mean then holds. Without this the first mode is close to the mean.
        </Documentation>
      </IntVectorProperty>

      <Hints>
        <ShowInMenu category="Dynamic Modes" icon=":/DynamicModes/pod.svg"/>
        <View port="1" type="XYChartView"/>
        <View port="2" type="None"/>
        <PipelineIcon port="2" name="SpreadSheetView"/>
        <View port="3" type="None"/>
        <PipelineIcon port="3" name="SpreadSheetView"/>
      </Hints>
    </DecompositionProxy>
  </ProxyGroup>
</ServerManagerConfiguration>
