<ServerManagerConfiguration>
  <!-- What the three dynamic mode decompositions share. -->
  <ProxyGroup name="internal_filters">
    <SourceProxy name="DMDAlgorithm" base_proxygroup="internal_filters" base_proxyname="DMDSeries">
      <OutputPort index="0" name="Modes"/>
      <OutputPort index="1" name="Eigenvalues"/>
      <OutputPort index="2" name="Spectrum"/>
      <OutputPort index="3" name="Dynamics"/>
      <OutputPort index="4" name="Singular Values"/>

      <IntVectorProperty name="Rank" label="Rank"
          command="SetNumber" initial_string="Rank" number_of_elements="1" default_values="0">
        <IntRangeDomain name="range" min="0"/>
        <Documentation>
          The number of eigenvalues, conjugates counted, so an oscillation takes two. 0 keeps all that stand
          above the noise. Set it to get fewer modes, or weaker ones.
        </Documentation>
      </IntVectorProperty>

      <IntVectorProperty name="ShownMode" label="Shown Mode"
          command="SetNumber" initial_string="ShownMode" number_of_elements="1" default_values="0">
        <IntRangeDomain name="range" min="0" max="0">
          <RequiredProperties><Property name="ModeRange" function="RangeInfo"/></RequiredProperties>
        </IntRangeDomain>
        <Hints><NoDefault/></Hints>
        <Documentation>
          The mode, by its number in the Eigenvalues table, that the arrays without a mode number hold. 0 is
          the leading oscillation. The slider needs no Apply, and nothing is fitted again.
        </Documentation>
      </IntVectorProperty>

      <IntVectorProperty name="Delays" label="Delays" panel_visibility="advanced"
          command="SetNumber" initial_string="Delays" number_of_elements="1" default_values="0">
        <IntRangeDomain name="range" min="0"/>
        <Documentation>
          Snapshots stacked into one state. 0 chooses the number, and 1 stacks none. Raise it if standing
          waves or a few channels give too few frequencies.
        </Documentation>
      </IntVectorProperty>

      <IntVectorProperty name="SubtractMean" label="Subtract Mean" panel_visibility="advanced"
          command="SetNumber" initial_string="SubtractMean" number_of_elements="1" default_values="0">
        <BooleanDomain name="bool"/>
        <Documentation>
          Removes the time mean before the fit. That biases growth rates, so use it only to compare with
          results made that way. Otherwise the mean is a mode with eigenvalue 1.
        </Documentation>
      </IntVectorProperty>

      <IntVectorProperty name="Plane" label="Plane" panel_visibility="advanced"
          command="SetNumber" initial_string="Plane" number_of_elements="1" default_values="0">
        <EnumerationDomain name="enum">
          <Entry value="0" text="Discrete"/>
          <Entry value="1" text="Continuous"/>
        </EnumerationDomain>
        <Documentation>
          Discrete draws the eigenvalues against the unit circle. Choose Continuous to read frequency and
          growth rate off the axes.
        </Documentation>
      </IntVectorProperty>

      <DoubleVectorProperty name="ReferenceLength" label="Reference Length" panel_visibility="advanced"
          command="SetNumber" initial_string="ReferenceLength" number_of_elements="1" default_values="0">
        <DoubleRangeDomain name="range" min="0"/>
        <Documentation>
          Set it, with Reference Velocity, to add a Strouhal column to the Eigenvalues table.
        </Documentation>
      </DoubleVectorProperty>

      <DoubleVectorProperty name="ReferenceVelocity" label="Reference Velocity" panel_visibility="advanced"
          command="SetNumber" initial_string="ReferenceVelocity" number_of_elements="1" default_values="0">
        <DoubleRangeDomain name="range" min="0"/>
        <Documentation>
          Set it, with Reference Length, to add a Strouhal column to the Eigenvalues table.
        </Documentation>
      </DoubleVectorProperty>

      <PropertyGroup label="Fit">
        <Property name="Delays"/>
        <Property name="SubtractMean"/>
      </PropertyGroup>
      <PropertyGroup label="Spectrum">
        <Property name="Plane"/>
        <Property name="ReferenceLength"/>
        <Property name="ReferenceVelocity"/>
      </PropertyGroup>
    </SourceProxy>

    <!-- And what those with a known forcing add. -->
    <SourceProxy name="DMDForced" base_proxygroup="internal_filters" base_proxyname="DMDAlgorithm">
      <InputProperty name="Control" label="Control" command="SetInputConnection"
          port_index="1" null_on_empty="1">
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
          Optional: a known forcing, as a table with a time column and a column for each input. A value acts
          until the next. The eigenvalues are then those of the unforced system. Connect it with Change Input.
        </Documentation>
      </InputProperty>

      <StringVectorProperty name="ControlColumns" label="Control Columns"
          command="AddText" initial_string="ControlColumns" clean_command="ClearList" repeat_command="1"
          number_of_elements_per_command="1">
        <NamedArrayListDomain name="array_list" input_domain_name="columns">
          <RequiredProperties>
            <Property name="Input" function="Input"/>
            <Property name="Control" function="Preferred"/>
          </RequiredProperties>
        </NamedArrayListDomain>
        <Hints>
          <NoDefault/>
          <PropertyWidgetDecorator type="CompositeDecorator">
            <Expression type="or">
              <PropertyWidgetDecorator type="InputDataTypeDecorator" name="vtkTable" mode="visibility"/>
              <PropertyWidgetDecorator type="GenericDecorator" property="Control" value="null" inverse="1"
                  mode="visibility"/>
            </Expression>
          </PropertyWidgetDecorator>
        </Hints>
        <Documentation>
          The columns that hold a known forcing, such as a valve's setting. They are not decomposed, and each
          gets a field of response. With the input Control, they are that table's, and none ticked takes all.
        </Documentation>
      </StringVectorProperty>
    </SourceProxy>
  </ProxyGroup>
</ServerManagerConfiguration>
