// What tests/stack/grafana.js takes from Grafana's libraries. build.sh bundles it.
export {
  applyFieldOverrides,
  createDataFrame,
  createTheme,
  FieldConfigOptionsRegistry,
  formattedValueToString,
  getFieldDisplayName,
  identityOverrideProcessor,
  renderLegendFormat,
  standardTransformers,
  standardTransformersRegistry,
  toDataFrame,
  transformDataFrame,
} from "@grafana/data";
export { PrometheusDatasource, transformV2 } from "@grafana/prometheus";
export { setRunRequest } from "@grafana/runtime";
export {
  EmbeddedScene,
  QueryVariable,
  SceneCanvasText,
  sceneGraph,
  SceneTimeRange,
  sceneUtils,
  SceneVariableSet,
} from "@grafana/scenes";
export { lastValueFrom, map } from "rxjs";
