<ServerManagerConfiguration>
  <ProxyGroup name="filters">
    <DecompositionProxy name="BayesianDMD" label="Bayesian DMD"
        class="vtkBayesianDMD" base_proxygroup="internal_filters" base_proxyname="DMDForced">
      <Documentation short_help="Dynamic mode decomposition with credible ellipses and intervals.">
        Splits a time series into spatial modes, and tells how well the data fixes each: a credible ellipse
        for its eigenvalue, intervals for its frequency and growth rate, and a deviation field.
      </Documentation>

      <OutputPort index="5" name="Draws"/>
      <OutputPort index="6" name="Power Spectrum"/>

      <DoubleVectorProperty name="CredibleLevel" label="Credible Level"
          command="SetNumber" initial_string="CredibleLevel" number_of_elements="1" default_values="0.95">
        <DoubleRangeDomain name="range" min="0.5" max="0.999"/>
        <Documentation>
          The probability that each ellipse and interval holds. A change shows the same draws again, and
          samples nothing.
        </Documentation>
      </DoubleVectorProperty>

      <IntVectorProperty name="Model" label="Model" panel_visibility="advanced"
          command="SetNumber" initial_string="Model" number_of_elements="1" default_values="0">
        <EnumerationDomain name="enum">
          <Entry value="0" text="State Space"/>
          <Entry value="1" text="Paired"/>
        </EnumerationDomain>
        <Documentation>
          State Space allows noise in both the dynamics and the measurement, and suits real data. Paired is
          the model of Takeishi et al. (2017). It takes all noise for white measurement noise, so on
          turbulence or weather its ellipses are too small and in the wrong place.
        </Documentation>
      </IntVectorProperty>

      <IntVectorProperty name="Stable" label="Stable" panel_visibility="advanced"
          command="SetNumber" initial_string="Stable" number_of_elements="1" default_values="0">
        <BooleanDomain name="bool"/>
        <Documentation>
          Lets no mode grow, for long forecasts: a draw that lies outside the unit circle is moved onto it,
          at the same frequency. Leave it off to measure an instability.
        </Documentation>
      </IntVectorProperty>

      <IntVectorProperty name="Draws" label="Draws" panel_visibility="advanced"
          command="SetNumber" initial_string="Draws" number_of_elements="1" default_values="0">
        <IntRangeDomain name="range" min="0"/>
        <Documentation>
          Draws to keep, of all chains together. 0 is 2,000 for State Space. Paired then samples until every
          mode has ESS of at least 400 and R-hat below 1.01, or warns that its budget is spent.
        </Documentation>
      </IntVectorProperty>

      <IntVectorProperty name="Seed" label="Seed" panel_visibility="advanced"
          command="SetNumber" initial_string="Seed" number_of_elements="1" default_values="0">
        <Documentation>
          The same seed gives the same draws, on any number of threads. Change it to see how much of a
          result is sampling error.
        </Documentation>
      </IntVectorProperty>

      <IntVectorProperty name="ModePrior" label="Mode Prior" panel_visibility="advanced"
          command="SetNumber" initial_string="ModePrior" number_of_elements="1" default_values="0">
        <EnumerationDomain name="enum">
          <Entry value="0" text="Per Mode"/>
          <Entry value="1" text="Per Point"/>
          <Entry value="2" text="Sparse"/>
        </EnumerationDomain>
        <Hints>
          <PropertyWidgetDecorator type="GenericDecorator" mode="visibility" property="Model" value="1"/>
        </Hints>
        <Documentation>
          Per Mode has one prior variance for each mode, and costs the same on any mesh. Per Point, the
          paper's prior, has one for each value, and favours modes that are zero in places. Sparse also
          switches off the modes that the data does not need: give it a generous Rank. These two visit the
          whole mesh in every sweep.
        </Documentation>
      </IntVectorProperty>

      <IntVectorProperty name="Chains" label="Chains" panel_visibility="advanced"
          command="SetNumber" initial_string="Chains" number_of_elements="1" default_values="4">
        <IntRangeDomain name="range" min="1" max="64"/>
        <Hints>
          <PropertyWidgetDecorator type="GenericDecorator" mode="visibility" property="Model" value="1"/>
        </Hints>
        <Documentation>
          Independent Markov chains, which run on separate threads. Fewer need less memory under Per Point
          and Sparse, and make R-hat less telling.
        </Documentation>
      </IntVectorProperty>

      <IntVectorProperty name="BurnIn" label="Burn In" panel_visibility="advanced"
          command="SetNumber" initial_string="BurnIn" number_of_elements="1" default_values="0">
        <IntRangeDomain name="range" min="0"/>
        <Hints>
          <PropertyWidgetDecorator type="GenericDecorator" mode="visibility" property="Model" value="1"/>
        </Hints>
        <Documentation>
          Sweeps that each chain discards first. 0 discards 30, and more while the chains disagree.
        </Documentation>
      </IntVectorProperty>

      <DoubleVectorProperty name="PriorShape" label="Prior Shape" panel_visibility="advanced"
          command="SetNumber" initial_string="PriorShape" number_of_elements="1" default_values="0">
        <DoubleRangeDomain name="range" min="0"/>
        <Hints>
          <PropertyWidgetDecorator type="GenericDecorator" mode="visibility" property="Model" value="1"/>
        </Hints>
        <Documentation>
          The shape of the inverse gamma priors on the variances of the modes and the noise. 0 takes the
          paper's 0.001, which is vague.
        </Documentation>
      </DoubleVectorProperty>

      <DoubleVectorProperty name="PriorRate" label="Prior Rate" panel_visibility="advanced"
          command="SetNumber" initial_string="PriorRate" number_of_elements="1" default_values="0">
        <DoubleRangeDomain name="range" min="0"/>
        <Hints>
          <PropertyWidgetDecorator type="GenericDecorator" mode="visibility" property="Model" value="1"/>
        </Hints>
        <Documentation>
          The rate of those priors, for data scaled to unit RMS. 0 takes 0.001 for the modes and next to
          nothing for the noise, so that clean data keeps its weak modes. Set 0.001 for the paper's priors.
        </Documentation>
      </DoubleVectorProperty>

      <PropertyGroup label="Posterior">
        <Property name="CredibleLevel"/>
        <Property name="Model"/>
        <Property name="Stable"/>
        <Property name="Draws"/>
        <Property name="Seed"/>
        <Property name="ModePrior"/>
        <Property name="Chains"/>
        <Property name="BurnIn"/>
        <Property name="PriorShape"/>
        <Property name="PriorRate"/>
      </PropertyGroup>

      <Hints>
        <ShowInMenu category="Dynamic Modes" icon=":/DynamicModes/bayesian.svg"/>
        <View port="1" type="None"/>
        <PipelineIcon port="1" name="SpreadSheetView"/>
        <View port="2" type="XYChartView"/>
        <View port="3" type="None"/>
        <PipelineIcon port="3" name="SpreadSheetView"/>
        <View port="4" type="None"/>
        <PipelineIcon port="4" name="SpreadSheetView"/>
        <View port="5" type="None"/>
        <PipelineIcon port="5" name="SpreadSheetView"/>
        <View port="6" type="None"/>
        <PipelineIcon port="6" name="XYChartView"/>
        <Representation port="1" view="SpreadSheetView" type="DMDTableRepresentation"/>
        <Representation port="2" view="XYChartView" type="DMDSpectrumRepresentation"/>
      </Hints>
    </DecompositionProxy>
  </ProxyGroup>
</ServerManagerConfiguration>
