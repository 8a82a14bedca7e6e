{%- macro options(values) -%}
<Option type="Map">
  {%- for name, value in values.items() %}
  <Option type="QString" name="{{ name }}" value="{{ value }}"/>
  {%- endfor %}
</Option>
{%- endmacro -%}

{%- macro computed(expressions) -%}
<data_defined_properties>
  <Option type="Map">
    <Option type="QString" name="type" value="collection"/>
    <Option type="Map" name="properties">
      {%- for name, expression in expressions.items() %}
      <Option type="Map" name="{{ name }}">
        <Option type="bool" name="active" value="true"/>
        <Option type="int" name="type" value="3"/>
        <Option type="QString" name="expression" value="{{ expression }}"/>
      </Option>
      {%- endfor %}
    </Option>
  </Option>
</data_defined_properties>
{%- endmacro -%}

{%- set aircraft = layer in ("aircraft", "change") -%}
<!DOCTYPE qgis PUBLIC 'http://mrcc.com/qgis.dtd' 'SYSTEM'>
<qgis version="3.28.0" styleCategories="Symbology|Temporal">
{%- if layer in ("aircraft", "searched") %}
<temporal enabled="1" mode="1" startField="acquired" fixedDuration="0" durationUnit="s" accumulate="0"/>
{%- endif %}
<renderer-v2 type="RuleRenderer">
<rules key="root">
  {%- for rule in rules %}
  <rule key="{{ loop.index0 }}" symbol="{{ loop.index0 }}" label="{{ rule.label }}" filter="{{ rule.condition }}"/>
  {%- endfor %}
</rules>
<symbols>
{%- for rule in rules %}
<symbol type="fill" name="{{ loop.index0 }}" alpha="1" clip_to_extent="0">
{%- if aircraft %}
<layer class="SimpleLine" enabled="1">
{{ options({"line_color": "0,0,0,150", "line_width": 0.9, "joinstyle": "miter"}) }}
</layer>
<layer class="SimpleLine" enabled="1">
{{ options({"line_color": rule.colour, "line_width": 0.5, "joinstyle": "miter"}) }}
</layer>
<layer class="CentroidFill" enabled="1">
{{ options({"point_on_all_parts": 0}) }}
<symbol type="marker" name="@{{ loop.index0 }}@2" alpha="1">
<layer class="SimpleMarker" enabled="1">
{{ options({"name": "arrow", "color": rule.colour, "outline_color": "#000000", "outline_width": 0.15, "size": 4.4, "scale_method": "diameter"}) }}
{{ computed({
    "angle": "coalesce(heading_deg, 0)",
    "name": "if(heading_deg IS NULL, 'circle', 'arrow')",
    "size": "if(heading_deg IS NULL, 1.4, 4.4)",
}) }}
</layer>
</symbol>
</layer>
{%- else %}
<layer class="SimpleFill" enabled="1">
{{ options({"style": "no", "outline_color": rule.colour, "outline_width": 0.5}) }}
</layer>
{%- endif %}
</symbol>
{%- endfor %}
</symbols>
</renderer-v2>
</qgis>
