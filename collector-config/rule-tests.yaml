# What pages and what does not, with the default thresholds. From this folder:
#
#   promtool test rules rule-tests.yaml
#
# For Kubernetes, first take the rules out of their manifest:
#
#   mkdir -p rules && sed '1,/^spec:/d' kubernetes/prometheusrule.yaml > rules/all.yaml
#
# A series has one sample a minute, and `0+90x30` counts 90 more in each of 30 minutes. An alert that has the
# label `whystop_follows` is inhibited, so the checks leave it out.

rule_files: [rules/*.yaml]
group_eval_order: [whystop.tunables, whystop.counting, whystop.detection, whystop.shifts, whystop.baseline, whystop.alerts]

tests:
  - name: An outage pages within six minutes, and one of three minutes does not
    interval: 1m
    input_series:
      - {series: 'whystop_generations_total{job="down", whystop_outcome="complete"}', values: 0+100x10 1000x20}
      - {series: 'whystop_generations_total{job="down", whystop_outcome="failed", whystop_cause="error"}', values: 0x10 100+100x20}
      - {series: 'whystop_generations_total{job="blip", whystop_outcome="complete"}', values: 0+100x10 1000x2 1100+100x17}
      - {series: 'whystop_generations_total{job="blip", whystop_outcome="failed", whystop_cause="error"}', values: 0x10 100 200 300x18}
    promql_expr_test:
      - expr: &fired group by (alertname, job) (last_over_time(ALERTS{alertstate="firing", whystop_follows=""}[1h]))
        eval_time: 16m
        exp_samples: &outage
          - {labels: '{alertname="WhystopCallsFailing", job="down"}', value: 1}
      - {expr: *fired, eval_time: 30m, exp_samples: *outage}

  - name: Cutting 25% of replies pages where 2% is usual, and not where it always was 25%
    interval: 1m
    input_series:
      - {series: 'whystop_generations_total{job="worse", whystop_outcome="complete"}', values: 0+98x170 16735+75x15}
      - {series: 'whystop_generations_total{job="worse", whystop_outcome="truncated"}', values: 0+2x170 365+25x15}
      - {series: 'whystop_generations_total{job="as-ever", whystop_outcome="complete"}', values: 0+75x186}
      - {series: 'whystop_generations_total{job="as-ever", whystop_outcome="truncated"}', values: 0+25x186}
    promql_expr_test:
      - expr: *fired
        eval_time: 178m
        exp_samples:
          - {labels: '{alertname="WhystopTruncationSpike", job="worse"}', value: 1}

  - name: Three services that fail at one server are one page
    interval: 1m
    input_series:
      - {series: 'whystop_generations_total{job="a", server_address="llm", whystop_outcome="failed", whystop_cause="error"}', values: 0+100x10}
      - {series: 'whystop_generations_total{job="b", server_address="llm", whystop_outcome="failed", whystop_cause="stream_cut"}', values: 0+30x10}
      - {series: 'whystop_generations_total{job="c", server_address="llm", whystop_outcome="cancelled", whystop_cancellation_source="deadline"}', values: 0+10x10}
    promql_expr_test:
      - expr: *fired
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="WhystopProviderFailing"}', value: 1}

  - name: Errors, cut streams, timeouts and refusals of 12% each add up to a page, and an expected ending adds nothing
    interval: 1m
    input_series:
      - {series: 'whystop_generations_total{job="mixed", whystop_outcome="complete"}', values: 0+52x10}
      - {series: 'whystop_generations_total{job="mixed", whystop_outcome="failed", whystop_cause="error"}', values: 0+12x10}
      - {series: 'whystop_generations_total{job="mixed", whystop_outcome="failed", whystop_cause="stream_cut"}', values: 0+12x10}
      - {series: 'whystop_generations_total{job="mixed", whystop_outcome="cancelled", whystop_cancellation_source="deadline"}', values: 0+12x10}
      - {series: 'whystop_generations_total{job="mixed", whystop_outcome="filtered", whystop_cause="refusal"}', values: 0+12x10}
      - {series: 'whystop_generations_total{job="meant", whystop_outcome="complete", whystop_cause="refusal"}', values: 0+100x10}
    promql_expr_test:
      - expr: *fired
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="WhystopBadEndingsRising", job="mixed"}', value: 1}
