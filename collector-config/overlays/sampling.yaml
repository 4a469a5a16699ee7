# Thins ordinary traces. Add it after the main file: --config collector.yaml --config overlays/sampling.yaml
#
# A tail sampler decides once, soon after a trace's first span, and a generation can end minutes later.
# So suspect spans go around it. It still sees them, in order to keep the rest of their traces.

processors:
  filter/only_suspect:
    error_mode: ignore
    trace_conditions:
      - span.attributes["whystop.suspect"] != true

  filter/not_suspect:
    error_mode: ignore
    trace_conditions:
      - span.attributes["whystop.suspect"] == true

  tail_sampling:
    decision_wait: ${env:SAMPLING_WAIT:-30s}
    num_traces: 100000
    # Only "keep" is remembered past the buffer, so that a late suspect span can still win its parents.
    decision_cache: {sampled_cache_size: 200000}
    policies:
      - name: suspect
        type: boolean_attribute
        boolean_attribute: {key: whystop.suspect, value: true}
      - name: errors
        type: status_code
        status_code: {status_codes: [ERROR]}
      - name: ordinary
        type: probabilistic
        probabilistic: {sampling_percentage: "${env:SAMPLING_PERCENT:-10}"}

      # These findings do not make a span suspect, and one may be on every call of a service.
      # Each has an allowance of its own, so that a common one cannot crowd out a rare one.
      - name: stop_invalid
        type: and
        and:
          and_sub_policy:
            - {name: found, type: boolean_attribute, boolean_attribute: {key: whystop.finding.stop_invalid, value: true}}
            - &allowance {name: allowance, type: rate_limiting, rate_limiting: {spans_per_second: 2, burst_capacity: 200}}
      - name: stop_too_generic
        type: and
        and:
          and_sub_policy:
            - {name: found, type: boolean_attribute, boolean_attribute: {key: whystop.finding.stop_too_generic, value: true}}
            - *allowance
      - name: stop_shadowed
        type: and
        and:
          and_sub_policy:
            - {name: found, type: boolean_attribute, boolean_attribute: {key: whystop.finding.stop_shadowed, value: true}}
            - *allowance
      - name: stop_escaped
        type: and
        and:
          and_sub_policy:
            - {name: found, type: boolean_attribute, boolean_attribute: {key: whystop.finding.stop_escaped, value: true}}
            - *allowance
      - name: stop_invisible
        type: and
        and:
          and_sub_policy:
            - {name: found, type: boolean_attribute, boolean_attribute: {key: whystop.finding.stop_invisible, value: true}}
            - *allowance
      - name: stop_breaks_json
        type: and
        and:
          and_sub_policy:
            - {name: found, type: boolean_attribute, boolean_attribute: {key: whystop.finding.stop_breaks_json, value: true}}
            - *allowance
      - name: stop_overlaps_control
        type: and
        and:
          and_sub_policy:
            - {name: found, type: boolean_attribute, boolean_attribute: {key: whystop.finding.stop_overlaps_control, value: true}}
            - *allowance
      - name: limit_too_small
        type: and
        and:
          and_sub_policy:
            - {name: found, type: boolean_attribute, boolean_attribute: {key: whystop.finding.limit_too_small, value: true}}
            - *allowance
      - name: limit_implicit
        type: and
        and:
          and_sub_policy:
            - {name: found, type: boolean_attribute, boolean_attribute: {key: whystop.finding.limit_implicit, value: true}}
            - *allowance
      - name: eos_missing
        type: and
        and:
          and_sub_policy:
            - {name: found, type: boolean_attribute, boolean_attribute: {key: whystop.finding.eos_missing, value: true}}
            - *allowance
      - name: low_headroom
        type: and
        and:
          and_sub_policy:
            - {name: found, type: boolean_attribute, boolean_attribute: {key: whystop.finding.low_headroom, value: true}}
            - *allowance

service:
  pipelines:
    traces/store:
      processors: [tail_sampling, filter/not_suspect]
    traces/suspect:
      receivers: [forward]
      processors: [filter/only_suspect]
      exporters: [otlp_grpc/jaeger]
