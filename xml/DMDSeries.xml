<ServerManagerConfiguration>
  <!-- What every filter that reads a series has. pvpython names a property after its label. -->
  <ProxyGroup name="internal_filters">
    <SourceProxy name="DMDSeries">
      <InputProperty name="Input" command="AddInputConnection" clean_command="RemoveAllInputs"
          multiple_input="1">
        <ProxyGroupDomain name="groups">
          <Group name="sources"/>
          <Group name="filters"/>
        </ProxyGroupDomain>
        <DataTypeDomain name="input_type">
          <DataType value="vtkDataSet"/>
          <DataType value="vtkHyperTreeGrid"/>
          <DataType value="vtkTable"/>
        </DataTypeDomain>
        <InputArrayDomain name="point_arrays" attribute_type="point" auto_convert_association="0" optional="1"/>
        <InputArrayDomain name="cell_arrays" attribute_type="cell" auto_convert_association="0" optional="1"/>
        <InputArrayDomain name="columns" attribute_type="row" optional="1"/>
        <InputArrayDomain name="mesh_arrays" attribute_type="any-except-field" optional="1"/>
        <Documentation>
          A mesh with time steps, or a table whose rows are times. Several inputs are several runs of one
          system.
        </Documentation>
      </InputProperty>

      <StringVectorProperty name="PointArrays" label="Point Arrays"
          command="AddText" initial_string="PointArrays" clean_command="ClearList" repeat_command="1"
          number_of_elements_per_command="1">
        <NamedArrayListDomain name="array_list" input_domain_name="point_arrays">
          <RequiredProperties><Property name="Input" function="Input"/></RequiredProperties>
        </NamedArrayListDomain>
        <Hints>
          <NoDefault/>
          <PropertyWidgetDecorator type="InputDataTypeDecorator" name="vtkTable" exclude="1" mode="visibility"/>
        </Hints>
        <Documentation>
          The point arrays to decompose together. With no point or cell array ticked, the filter picks one.
        </Documentation>
      </StringVectorProperty>

      <StringVectorProperty name="CellArrays" label="Cell Arrays"
          command="AddText" initial_string="CellArrays" clean_command="ClearList" repeat_command="1"
          number_of_elements_per_command="1">
        <NamedArrayListDomain name="array_list" input_domain_name="cell_arrays">
          <RequiredProperties><Property name="Input" function="Input"/></RequiredProperties>
        </NamedArrayListDomain>
        <Hints>
          <NoDefault/>
          <PropertyWidgetDecorator type="InputDataTypeDecorator" name="vtkTable" exclude="1" mode="visibility"/>
        </Hints>
        <Documentation>
          The cell arrays to decompose together. With no point or cell array ticked, the filter picks one.
        </Documentation>
      </StringVectorProperty>

      <StringVectorProperty name="Columns" label="Columns"
          command="AddText" initial_string="Columns" clean_command="ClearList" repeat_command="1"
          number_of_elements_per_command="1">
        <NamedArrayListDomain name="array_list" input_domain_name="columns">
          <RequiredProperties><Property name="Input" function="Input"/></RequiredProperties>
        </NamedArrayListDomain>
        <Hints>
          <NoDefault/>
          <PropertyWidgetDecorator type="InputDataTypeDecorator" name="vtkTable" mode="visibility"/>
        </Hints>
        <Documentation>
          The channels to decompose. With none ticked, every numeric column but time and run.
        </Documentation>
      </StringVectorProperty>

      <StringVectorProperty name="TimeColumn" label="Time Column"
          command="SetText" initial_string="TimeColumn" number_of_elements="1" default_values="">
        <NamedArrayListDomain name="array_list" input_domain_name="columns" none_string="">
          <RequiredProperties><Property name="Input" function="Input"/></RequiredProperties>
        </NamedArrayListDomain>
        <Hints>
          <NoDefault/>
          <PropertyWidgetDecorator type="InputDataTypeDecorator" name="vtkTable" mode="visibility"/>
        </Hints>
        <Documentation>
          The column that holds each row's time; dates are counted in days. Set it if the filter does not
          find that column by itself.
        </Documentation>
      </StringVectorProperty>

      <StringVectorProperty name="Chosen" label="Chosen" command="GetChosen" information_only="1"
          number_of_elements="1" default_values="" panel_visibility="default">
        <Documentation>What the last Apply decomposed, and the rank and delays that it used.</Documentation>
      </StringVectorProperty>
      <StringVectorProperty name="Caption" command="GetCaption" information_only="1" number_of_elements="1"
          default_values="" panel_visibility="never">
        <Documentation>The shown mode in words.</Documentation>
      </StringVectorProperty>
      <StringVectorProperty name="Captions" command="GetCaptions" information_only="1" number_of_elements="1"
          default_values="" panel_visibility="never">
        <Documentation>Every mode in words, a line each.</Documentation>
      </StringVectorProperty>
      <IntVectorProperty name="ModeRange" command="GetModeRange" information_only="1" number_of_elements="2"
          default_values="0 0" panel_visibility="never">
        <Documentation>0, and the number of modes that can be shown.</Documentation>
      </IntVectorProperty>

      <DoubleVectorProperty name="TimeWindow" label="Time Window" panel_visibility="advanced"
          command="SetRange" initial_string="TimeWindow" number_of_elements="2" default_values="0 0">
        <Documentation>
          The first and last time to fit; 0 and 0 take all. Narrow it to leave out a start-up transient.
        </Documentation>
      </DoubleVectorProperty>

      <IntVectorProperty name="Stride" label="Stride" panel_visibility="advanced"
          command="SetNumber" initial_string="Stride" number_of_elements="1" default_values="1">
        <IntRangeDomain name="range" min="1"/>
        <Documentation>
          Takes every so many steps. Raise it to read less of a finely sampled series, but keep over two
          steps in the shortest period.
        </Documentation>
      </IntVectorProperty>

      <DoubleVectorProperty name="TimeStep" label="Time Step" panel_visibility="advanced"
          command="SetNumber" initial_string="TimeStep" number_of_elements="1" default_values="0">
        <DoubleRangeDomain name="range" min="0"/>
        <Documentation>
          The time between steps, before any Stride; 0 uses the data's own times. Set it when files are
          only numbered, to get frequencies in real units.
        </Documentation>
      </DoubleVectorProperty>

      <IntVectorProperty name="TimeUnit" label="Time Unit" panel_visibility="advanced"
          command="SetNumber" initial_string="TimeUnit" number_of_elements="1" default_values="0">
        <EnumerationDomain name="enum">
          <Entry value="0" text="Input"/>
          <Entry value="1" text="Second"/>
          <Entry value="2" text="Hour"/>
          <Entry value="3" text="Day"/>
          <Entry value="4" text="Year"/>
        </EnumerationDomain>
        <Documentation>
          The unit of the periods, frequencies and growth rates, for times that have one, such as dates and
          those of NetCDF files. Input keeps their own, and counts dates in days.
        </Documentation>
      </IntVectorProperty>

      <StringVectorProperty name="RunColumn" label="Run Column" panel_visibility="advanced"
          command="SetText" initial_string="RunColumn" number_of_elements="1" default_values="">
        <NamedArrayListDomain name="array_list" input_domain_name="columns" none_string="">
          <RequiredProperties><Property name="Input" function="Input"/></RequiredProperties>
        </NamedArrayListDomain>
        <Hints>
          <NoDefault/>
          <PropertyWidgetDecorator type="InputDataTypeDecorator" name="vtkTable" mode="visibility"/>
        </Hints>
        <Documentation>
          The column that tells runs apart. Set it when one table holds several recordings.
        </Documentation>
      </StringVectorProperty>

      <IntVectorProperty name="Weighting" label="Weighting" panel_visibility="advanced"
          command="SetNumber" initial_string="Weighting" number_of_elements="1" default_values="0">
        <EnumerationDomain name="enum">
          <Entry value="0" text="Volume"/>
          <Entry value="1" text="Uniform"/>
          <Entry value="2" text="Spherical"/>
        </EnumerationDomain>
        <Hints>
          <PropertyWidgetDecorator type="InputDataTypeDecorator" name="vtkTable" exclude="1" mode="visibility"/>
        </Hints>
        <Documentation>
          Volume weights each value by the length, area or volume that it stands for, so that fine regions
          do not dominate. Choose Uniform to compare with tools that ignore the mesh, and Spherical if x and y
          are longitude and latitude in degrees.
        </Documentation>
      </IntVectorProperty>

      <StringVectorProperty name="WeightArray" label="Weight Array" panel_visibility="advanced"
          command="SetText" initial_string="WeightArray" number_of_elements="1" default_values="">
        <NamedArrayListDomain name="array_list" input_domain_name="mesh_arrays" none_string="">
          <RequiredProperties><Property name="Input" function="Input"/></RequiredProperties>
        </NamedArrayListDomain>
        <Hints>
          <NoDefault/>
          <PropertyWidgetDecorator type="InputDataTypeDecorator" name="vtkTable" exclude="1" mode="visibility"/>
        </Hints>
        <Documentation>
          An array with the weight of each point or cell, in place of those from the mesh. Set it if your
          solver writes its own volumes or masses.
        </Documentation>
      </StringVectorProperty>

      <StringVectorProperty name="MaskArray" label="Mask Array" panel_visibility="advanced"
          command="SetText" initial_string="MaskArray" number_of_elements="1" default_values="">
        <NamedArrayListDomain name="array_list" input_domain_name="mesh_arrays" none_string="">
          <RequiredProperties><Property name="Input" function="Input"/></RequiredProperties>
        </NamedArrayListDomain>
        <Hints>
          <NoDefault/>
          <PropertyWidgetDecorator type="InputDataTypeDecorator" name="vtkTable" exclude="1" mode="visibility"/>
        </Hints>
        <Documentation>
          An array that is not zero in the region to fit. Set it to focus on one region; the rest of the
          mesh still gets mode values.
        </Documentation>
      </StringVectorProperty>

      <DoubleVectorProperty name="FillValues" label="Fill Values" panel_visibility="advanced"
          command="AddNumber" initial_string="FillValues" clean_command="ClearList" repeat_command="1"
          number_of_elements_per_command="1">
        <Documentation>
          Values that mean "no data", beside NaN and markers that stand apart from the data. Add yours if
          it lies among the real values.
        </Documentation>
      </DoubleVectorProperty>

      <IntVectorProperty name="Outliers" label="Outliers" panel_visibility="advanced"
          command="SetNumber" initial_string="Outliers" number_of_elements="1" default_values="0">
        <EnumerationDomain name="enum">
          <Entry value="0" text="Automatic"/>
          <Entry value="1" text="Keep"/>
        </EnumerationDomain>
        <Documentation>
          Automatic takes isolated values and frames that lie far outside the fit for gaps, and says how many
          and where. Choose Keep if they are real.
        </Documentation>
      </IntVectorProperty>

      <IntVectorProperty name="Scaling" label="Scaling" panel_visibility="advanced"
          command="SetNumber" initial_string="Scaling" number_of_elements="1" default_values="0">
        <EnumerationDomain name="enum">
          <Entry value="0" text="Automatic"/>
          <Entry value="1" text="Unscaled"/>
        </EnumerationDomain>
        <Documentation>
          Automatic divides each of several arrays by its RMS fluctuation, so that units do not matter.
          Choose Unscaled if they share a unit and their sizes should count.
        </Documentation>
      </IntVectorProperty>

      <DoubleVectorProperty name="MemoryLimit" label="Memory Limit" panel_visibility="advanced"
          command="SetNumber" initial_string="MemoryLimit" number_of_elements="1" default_values="0">
        <DoubleRangeDomain name="range" min="0"/>
        <Documentation>
          MiB for the stored series on each node, divided among its ranks. Past it only the leading
          directions are kept. 0 is half of the free memory. Lower it to leave room for other work.
        </Documentation>
      </DoubleVectorProperty>

      <IntVectorProperty name="Directions" label="Directions" panel_visibility="advanced"
          command="SetNumber" initial_string="Directions" number_of_elements="1" default_values="0">
        <IntRangeDomain name="range" min="0"/>
        <Documentation>
          The most directions of each array to keep. 0 keeps all above the noise, or 32 in situ. Set it to
          bound the cost of a step in situ, or to repeat an in situ result from files.
        </Documentation>
      </IntVectorProperty>

      <IntVectorProperty name="Accumulate" label="Accumulate" panel_visibility="advanced"
          command="SetNumber" initial_string="Accumulate" number_of_elements="1" default_values="0">
        <BooleanDomain name="bool"/>
        <Documentation>
          Takes one snapshot at each update instead of reading the whole series. Catalyst turns this on by
          itself; tick it to try in situ behaviour by playing an animation.
        </Documentation>
      </IntVectorProperty>

      <IntVectorProperty name="SolveEvery" label="Solve Every" panel_visibility="advanced"
          command="SetNumber" initial_string="SolveEvery" number_of_elements="1" default_values="0">
        <IntRangeDomain name="range" min="0"/>
        <Documentation>
          In situ, solves and writes the checkpoint after every so many snapshots, as well as whenever an
          extractor asks. 0 solves only when asked. Set it to get regular checkpoints.
        </Documentation>
      </IntVectorProperty>

      <IntVectorProperty name="WindowSteps" label="Window Steps" panel_visibility="advanced"
          command="SetNumber" initial_string="WindowSteps" number_of_elements="1" default_values="0">
        <IntRangeDomain name="range" min="0"/>
        <Documentation>
          In situ, fits only this many last snapshots; 0 fits all. Set it to track a frequency as it drifts.
        </Documentation>
      </IntVectorProperty>

      <StringVectorProperty name="CheckpointFile" label="Checkpoint File" panel_visibility="advanced"
          command="SetText" initial_string="CheckpointFile" number_of_elements="1" default_values="">
        <FileListDomain name="files"/>
        <Hints>
          <AcceptAnyFile/>
        </Hints>
        <Documentation>
          In situ, the accumulated state is written here at each solve, and read at the start if the file
          exists. Set it if the simulation may be restarted.
        </Documentation>
      </StringVectorProperty>

      <PropertyGroup label="Time">
        <Property name="TimeWindow"/>
        <Property name="Stride"/>
        <Property name="TimeStep"/>
        <Property name="TimeUnit"/>
      </PropertyGroup>
      <PropertyGroup label="Data">
        <Property name="RunColumn"/>
        <Property name="Weighting"/>
        <Property name="WeightArray"/>
        <Property name="MaskArray"/>
        <Property name="Outliers"/>
        <Property name="Scaling"/>
      </PropertyGroup>
      <!-- A list of numbers has no label but its group's. -->
      <PropertyGroup label="Fill Values">
        <Property name="FillValues"/>
      </PropertyGroup>
      <PropertyGroup label="Memory">
        <Property name="MemoryLimit"/>
        <Property name="Directions"/>
      </PropertyGroup>
      <PropertyGroup label="In Situ">
        <Property name="Accumulate"/>
        <Property name="SolveEvery"/>
        <Property name="WindowSteps"/>
        <Property name="CheckpointFile"/>
      </PropertyGroup>
    </SourceProxy>
  </ProxyGroup>
</ServerManagerConfiguration>
