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
{%- set outline -%}
if(heading_deg IS NULL OR length_m IS NULL OR wingspan_m IS NULL, $geometry,
  with_variable('middle', centroid($geometry), with_variable('turn', radians(heading_deg),
    make_polygon(make_line(array_foreach(
      array({% for x, y in silhouette %}array({{ x }}, {{ y }}){{ ", " if not loop.last }}{% endfor %}),
      make_point(
        x(@middle) + (@element[0] * wingspan_m * cos(@turn) + @element[1] * length_m * sin(@turn)) / 111320 / cos(radians(y(@middle))),
        y(@middle) + (@element[1] * length_m * cos(@turn) - @element[0] * wingspan_m * sin(@turn)) / 111130)))))))
{%- endset -%}
<!DOCTYPE qgis PUBLIC 'http://mrcc.com/qgis.dtd' 'SYSTEM'>
<qgis version="3.28.0" styleCategories="Symbology|Temporal|Fields|Forms">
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
<layer class="GeometryGenerator" enabled="1">
{{ options({"SymbolType": "Fill", "geometryModifier": outline, "units": "MapUnit"}) }}
<symbol type="fill" name="@{{ loop.index0 }}@0" alpha="1" clip_to_extent="0">
{%- for colour, width in (("0,0,0,170", 0.8), (rule.colour, 0.4)) %}
<layer class="SimpleLine" enabled="1">
{{ options({"line_color": colour, "line_width": width, "joinstyle": "round"}) }}
{{ computed({"outlineStyle": "if(score < 0.9 AND attribute('review') IS NULL, 'dot', 'solid')"}) if loop.last }}
</layer>
{%- endfor %}
</symbol>
</layer>
<layer class="CentroidFill" enabled="1">
{{ options({"point_on_all_parts": 0}) }}
<symbol type="marker" name="@{{ loop.index0 }}@1" alpha="1">
<layer class="SimpleMarker" enabled="1">
{{ options({"name": "circle", "color": rule.colour, "outline_color": "#000000", "outline_width": 0.15, "size": 1.6}) }}
{{ computed({"enabled": "coalesce(@map_scale, 1e9) > 12000"}) }}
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
{%- if layer == "aircraft" %}
<fieldConfiguration>
<field name="kind"><editWidget type="ValueMap"><config><Option type="Map"><Option type="List" name="map">
  {%- for kind in kinds %}
  {{ options({kind: kind}) }}
  {%- endfor %}
  {{ options({"unknown": "{2839923C-8B7D-419E-B84B-CA2FE9B80EC7}"}) }}{# QGIS's own value for NULL #}
</Option></Option></config></editWidget></field>
</fieldConfiguration>
{%- endif %}
</qgis>
