// Replay runs rules over a past in Prometheus's own engine, far faster than the clock would.
//
// It reads JSON steps from standard input and takes them in order. A step is a series to store, a recording
// rule to evaluate over the whole time, or an alerting rule, whose firings it prints. So a rule must come
// after all that it reads. With -block, everything ends up in a block that a Prometheus server can open.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"io"
	"log"
	"log/slog"
	"math"
	"os"
	"slices"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/value"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/rules"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/tsdb"
)

type step struct {
	Labels        map[string]string
	Start         int64 // Unix seconds
	Interval      model.Duration
	Values        []*float64 // null where the series is absent
	Record, Alert string
	Expr          string
	For           model.Duration
	KeepFiringFor model.Duration `json:"keep_firing_for"`
}

type firing struct {
	Labels labels.Labels `json:"labels"`
	Start  int64         `json:"start"`
	End    int64         `json:"end"`
}

type past struct {
	head   *tsdb.Head
	engine *promql.Engine
	end    time.Time
}

const decade = 10 * 365 * 24 * time.Hour

var (
	ctx   = context.Background()
	quiet = slog.New(slog.DiscardHandler)
)

func main() {
	end := flag.Int64("end", 0, "the last time to evaluate, in Unix seconds")
	block := flag.String("block", "", "a Prometheus data directory to write the result to")
	flag.Parse()

	options := tsdb.DefaultHeadOptions()
	options.ChunkRange = decade.Milliseconds() // the head refuses samples older than half of this
	options.ChunkDirRoot = must(os.MkdirTemp("", "replay"))
	defer os.RemoveAll(options.ChunkDirRoot)
	p := past{
		head:   must(tsdb.NewHead(nil, quiet, nil, nil, options, nil)),
		engine: promql.NewEngine(promql.EngineOpts{MaxSamples: math.MaxInt32, Timeout: time.Hour}),
		end:    time.Unix(*end, 0),
	}
	check(p.head.Init(math.MinInt64))

	for input := json.NewDecoder(os.Stdin); ; {
		var s step
		err := input.Decode(&s)
		if err == io.EOF {
			break
		}
		check(err)
		switch {
		case s.Record != "":
			p.record(s)
		case s.Alert != "":
			p.alert(s)
		default:
			var points []promql.FPoint
			for i, v := range s.Values {
				if v != nil {
					points = append(points, promql.FPoint{T: s.Start*1000 + int64(i)*s.every().Milliseconds(), F: *v})
				}
			}
			p.store(labels.FromMap(s.Labels), points, s.every())
		}
	}
	if *block != "" {
		compactor := must(tsdb.NewLeveledCompactor(ctx, nil, quiet, []int64{decade.Milliseconds()}, nil, nil))
		must(compactor.Write(*block, p.head, p.head.MinTime(), p.head.MaxTime()+1, nil))
	}
}

func (s step) every() time.Duration { return time.Duration(s.Interval) }

func (p past) Querier(from, to int64) (storage.Querier, error) {
	return tsdb.NewBlockQuerier(tsdb.NewRangeHead(p.head, from, to), from, to)
}

// store marks the series stale wherever it stops, as a scrape or a rule does.
func (p past) store(series labels.Labels, points []promql.FPoint, every time.Duration) {
	appender := p.head.Appender(ctx)
	var ref storage.SeriesRef
	for i, point := range points {
		ref = must(appender.Append(ref, series, point.T, point.F))
		next := point.T + every.Milliseconds()
		if (i+1 == len(points) || points[i+1].T > next) && next <= p.end.UnixMilli() {
			must(appender.Append(ref, series, next, math.Float64frombits(value.StaleNaN)))
		}
	}
	check(appender.Commit())
}

func (p past) record(s step) {
	query := must(p.engine.NewRangeQuery(ctx, p, nil, s.Expr, time.Unix(s.Start, 0), p.end, s.every()))
	defer query.Close()
	// The two sides of an `or` may differ only in the name, which the rule replaces.
	merged := map[string]promql.Series{}
	for _, series := range must(query.Exec(ctx).Matrix()) {
		builder := labels.NewBuilder(series.Metric).Set(model.MetricNameLabel, s.Record)
		for name, text := range s.Labels {
			builder.Set(name, text)
		}
		named := builder.Labels()
		key := named.String()
		merged[key] = promql.Series{Metric: named, Floats: append(merged[key].Floats, series.Floats...)}
	}
	for _, series := range merged {
		slices.SortFunc(series.Floats, func(a, b promql.FPoint) int { return cmp.Compare(a.T, b.T) })
		p.store(series.Metric, series.Floats, s.every())
	}
}

func (p past) alert(s step) {
	none := labels.EmptyLabels()
	expr := must(parser.NewParser(parser.Options{}).ParseExpr(s.Expr))
	rule := rules.NewAlertingRule(
		s.Alert, expr, time.Duration(s.For), time.Duration(s.KeepFiringFor), labels.FromMap(s.Labels), none, none, "", true, quiet)

	// One range query gives the rule the answers that it would get from a query at each step.
	query := must(p.engine.NewRangeQuery(ctx, p, nil, s.Expr, time.Unix(s.Start, 0), p.end, s.every()))
	defer query.Close()
	answers := map[int64]promql.Vector{}
	for _, series := range must(query.Exec(ctx).Matrix()) {
		for _, point := range series.Floats {
			answers[point.T] = append(answers[point.T], promql.Sample{Metric: series.Metric, T: point.T, F: point.F})
		}
	}
	answer := func(_ context.Context, _ string, at time.Time) (promql.Vector, error) {
		return answers[at.UnixMilli()], nil
	}

	type episode struct {
		series uint64
		start  int64
	}
	firings := map[episode]firing{}
	for at := time.Unix(s.Start, 0); !at.After(p.end); at = at.Add(s.every()) {
		must(rule.Eval(ctx, 0, at, answer, nil, 0))
		for _, alert := range rule.ActiveAlerts() {
			if start := alert.FiredAt.Unix(); alert.State == rules.StateFiring {
				firings[episode{alert.Labels.Hash(), start}] = firing{alert.Labels, start, at.Unix()}
			}
		}
	}
	for _, one := range firings {
		check(json.NewEncoder(os.Stdout).Encode(one))
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](result T, err error) T {
	check(err)
	return result
}
