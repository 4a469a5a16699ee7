// The types from which build.sh makes a JSON Schema: a dashboard, and the options of each kind of panel in use.
import type { Dashboard, GraphFieldConfig, TableFieldOptions } from "@grafana/schema";
import type { Options as StatOptions } from "./node_modules/@grafana/schema/dist/types/raw/composable/stat/panelcfg/x/types.gen";
import type { Options as TableOptions } from "./node_modules/@grafana/schema/dist/types/raw/composable/table/panelcfg/x/types.gen";
import type { Options as TimeseriesOptions } from "./node_modules/@grafana/schema/dist/types/raw/composable/timeseries/panelcfg/x/types.gen";

export interface Checked {
  dashboard: Dashboard;
  "stat.options": StatOptions;
  "table.options": TableOptions;
  "table.custom": TableFieldOptions;
  "timeseries.options": TimeseriesOptions;
  "timeseries.custom": GraphFieldConfig;
}
