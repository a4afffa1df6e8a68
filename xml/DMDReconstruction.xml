<ServerManagerConfiguration>
  <ProxyGroup name="filters">
    <ReconstructionProxy name="DMDReconstruction" label="DMD Reconstruction" class="vtkDMDReconstruction">
      <Documentation short_help="Turns modes back into a time series, and forecasts it.">
        Turns the Modes output of a decomposition, or a file saved from it, back into a time series: at the
        snapshots, between them and past the last. It can keep some modes only, animate one through its
        cycle, or run forward from a new initial condition. Nothing is fitted again.
      </Documentation>

      <InputProperty name="Input" command="SetInputConnection" port_index="0">
        <ProxyGroupDomain name="groups">
          <Group name="sources"/>
          <Group name="filters"/>
        </ProxyGroupDomain>
        <DataTypeDomain name="input_type">
          <DataType value="vtkDataSet"/>
          <DataType value="vtkTable"/>
          <DataType value="vtkHyperTreeGrid"/>
        </DataTypeDomain>
        <Documentation>
          The Modes output of a decomposition, or a file saved from it.
        </Documentation>
      </InputProperty>

      <InputProperty name="InitialCondition" label="Initial Condition" command="SetInputConnection"
          port_index="1" null_on_empty="1">
        <ProxyGroupDomain name="groups">
          <Group name="sources"/>
          <Group name="filters"/>
        </ProxyGroupDomain>
        <DataTypeDomain name="input_type">
          <DataType value="vtkDataSet"/>
          <DataType value="vtkTable"/>
          <DataType value="vtkHyperTreeGrid"/>
        </DataTypeDomain>
        <Hints>
          <Optional/>
        </Hints>
        <Documentation>
          Optional: the same arrays on the same mesh, from which the model runs forward. A model with delays
          needs a series of that many steps.
        </Documentation>
      </InputProperty>

      <InputProperty name="Control" label="Control" command="SetInputConnection"
          port_index="2" null_on_empty="1">
        <ProxyGroupDomain name="groups">
          <Group name="sources"/>
          <Group name="filters"/>
        </ProxyGroupDomain>
        <DataTypeDomain name="input_type">
          <DataType value="vtkTable"/>
        </DataTypeDomain>
        <Hints>
          <Optional/>
        </Hints>
        <Documentation>
          Optional: a table of the forcing to run under, for modes that were fitted with one. It replaces the
          recorded forcing from its first row on, and the times reach its last.
        </Documentation>
      </InputProperty>

      <IntVectorProperty name="Modes" label="Modes"
          command="AddNumber" initial_string="Modes" clean_command="ClearList" repeat_command="1"
          number_of_elements_per_command="1" number_of_elements="0">
        <Documentation>
          The modes to add up, by their numbers in the Eigenvalues table. Leave it empty for all.
        </Documentation>
      </IntVectorProperty>

      <DoubleVectorProperty name="FrequencyBand" label="Frequency Band"
          command="SetRange" initial_string="FrequencyBand" number_of_elements="2" default_values="0 0">
        <Documentation>
          Keeps only the modes whose frequency, in cycles per time unit, lies between these two. Use it as a
          band-pass filter; 0 and 0 keeps all.
        </Documentation>
      </DoubleVectorProperty>

      <IntVectorProperty name="Coefficients" label="Coefficients"
          command="SetNumber" initial_string="Coefficients" number_of_elements="1" default_values="0">
        <EnumerationDomain name="enum">
          <Entry value="0" text="Fitted"/>
          <Entry value="1" text="Free Run"/>
          <Entry value="2" text="One Cycle"/>
        </EnumerationDomain>
        <Documentation>
          Fitted follows the data, and forecasts from its last state. Free Run lets each mode follow its
          eigenvalue from the start. One Cycle loops one mode through one period, without growth.
        </Documentation>
      </IntVectorProperty>

      <IntVectorProperty name="ForecastSteps" label="Forecast Steps"
          command="SetNumber" initial_string="ForecastSteps" number_of_elements="1" default_values="0">
        <IntRangeDomain name="range" min="0"/>
        <Hints>
          <PropertyWidgetDecorator type="GenericDecorator" mode="visibility" property="Coefficients" value="2"
              inverse="1"/>
        </Hints>
        <Documentation>Adds this many time steps after the last snapshot.</Documentation>
      </IntVectorProperty>

      <IntVectorProperty name="Run" label="Run" panel_visibility="advanced"
          command="SetNumber" initial_string="Run" number_of_elements="1" default_values="1">
        <IntRangeDomain name="range" min="1"/>
        <Documentation>
          Which run to reconstruct, as the Dynamics table numbers them, if several were decomposed together.
        </Documentation>
      </IntVectorProperty>

      <DoubleVectorProperty name="TimestepValues" information_only="1" repeatable="1">
        <TimeStepsInformationHelper/>
        <Documentation>The times that the filter offers to the animation.</Documentation>
      </DoubleVectorProperty>

      <!-- A list of numbers has no label but its group's. -->
      <PropertyGroup label="Modes (none for all)">
        <Property name="Modes"/>
      </PropertyGroup>

      <Hints>
        <ShowInMenu category="Dynamic Modes" icon=":/DynamicModes/reconstruction.svg"/>
        <Representation port="0" view="XYChartView" type="DMDForecastRepresentation"/>
      </Hints>
    </ReconstructionProxy>
  </ProxyGroup>
</ServerManagerConfiguration>
