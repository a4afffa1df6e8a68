<ServerManagerConfiguration>
  <ProxyGroup name="filters">
    <DecompositionProxy name="KernelDMD" label="Kernel DMD"
        class="vtkKernelDMD" base_proxygroup="internal_filters" base_proxyname="DMDAlgorithm">
      <Documentation short_help="Finds modes and eigenfunctions of nonlinear dynamics.">
        Dynamic mode decomposition of nonlinear functions of the snapshots, which a kernel defines. It can
        learn a step that no linear map takes, best from many runs. Whatever is left at 0 is chosen
        by the error of forecasts on held-out steps, and recorded in the field data of Modes. An eigenvalue is
        spurious if either FeatureResidual or FunctionResidual is large.
      </Documentation>

      <OutputPort index="5" name="Power Spectrum"/>

      <IntVectorProperty name="Kernel" label="Kernel"
          command="SetNumber" initial_string="Kernel" number_of_elements="1" default_values="0">
        <EnumerationDomain name="enum">
          <Entry value="0" text="Gaussian"/>
          <Entry value="1" text="Polynomial"/>
          <Entry value="2" text="Logarithmic"/>
          <Entry value="3" text="Linear"/>
        </EnumerationDomain>
        <Documentation>
          Gaussian suits any smooth dynamics, near the states in the data. Polynomial is exact for polynomial
          dynamics, also away from them. Logarithmic works on log(1 + x), for positive fields that span decades;
          choosing or leaving it reads the input again. Linear is plain DMD, to compare with.
        </Documentation>
      </IntVectorProperty>

      <IntVectorProperty name="Degree" label="Degree"
          command="SetNumber" initial_string="Degree" number_of_elements="1" default_values="2">
        <IntRangeDomain name="range" min="1" max="20"/>
        <Documentation>
          The highest power in the polynomial kernel. Raise it for cubic or higher nonlinearity.
        </Documentation>
        <Hints>
          <PropertyWidgetDecorator type="GenericDecorator" mode="visibility" property="Kernel" value="1"/>
        </Hints>
      </IntVectorProperty>

      <IntVectorProperty name="Algorithm" label="Algorithm" panel_visibility="advanced"
          command="SetNumber" initial_string="Algorithm" number_of_elements="1" default_values="0">
        <EnumerationDomain name="enum">
          <Entry value="0" text="Optimal"/>
          <Entry value="1" text="Williams"/>
        </EnumerationDomain>
        <Documentation>
          Optimal has the least one-step error in feature space at its rank. Williams keeps the strongest
          features, whatever they predict; choose it to compare with published kernel DMD.
        </Documentation>
      </IntVectorProperty>

      <DoubleVectorProperty name="Bandwidth" label="Bandwidth" panel_visibility="advanced"
          command="SetNumber" initial_string="Bandwidth" number_of_elements="1" default_values="0">
        <DoubleRangeDomain name="range" min="0"/>
        <Documentation>
          The RMS difference between snapshots over which the dynamics bend: in the array's unit, or for
          scaled arrays in their RMS fluctuations. Lower is more nonlinear. 0 chooses it.
        </Documentation>
        <Hints>
          <PropertyWidgetDecorator type="GenericDecorator" mode="visibility" property="Kernel" values="0 1"/>
        </Hints>
      </DoubleVectorProperty>

      <DoubleVectorProperty name="Cut" label="Cut" panel_visibility="advanced"
          command="SetNumber" initial_string="Cut" number_of_elements="1" default_values="0">
        <DoubleRangeDomain name="range" min="0"/>
        <Documentation>
          Eigenvalues of the kernel's Gram matrix below this share of the largest are ignored. Raise it against
          noise; 1e-10 keeps nearly all. 0 chooses it.
        </Documentation>
      </DoubleVectorProperty>

      <PropertyGroup label="Kernel">
        <Property name="Kernel"/>
        <Property name="Degree"/>
        <Property name="Algorithm"/>
        <Property name="Bandwidth"/>
        <Property name="Cut"/>
      </PropertyGroup>

      <Hints>
        <ShowInMenu category="Dynamic Modes" icon=":/DynamicModes/kernel.svg"/>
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
