// Replay runs rules over a past in Prometheus's own engine, far faster than the clock would.
//
// It reads JSON steps from standard input: series to store, and rules in any order. It prints each firing of
// an alerting rule, and the answer to each query at the end. With -block, everything ends up in a block that
// a Prometheus server can open.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"io"
	"log"
	"log/slog"
	"math"
	"os"
	"runtime/debug"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/rules"
)

type step struct {
	Labels               map[string]string
	Start                int64 // Unix seconds
	Interval             model.Duration
	Values               []*float64 // null where the series is absent
	Record, Alert, Query string
	Expr                 string
	For                  model.Duration
	KeepFiringFor        model.Duration `json:"keep_firing_for"`
}

type firing struct {
	Labels labels.Labels `json:"labels"`
	Start  int64         `json:"start"`
	End    int64         `json:"end"`
}

type answer struct {
	Query  string        `json:"query"`
	Labels labels.Labels `json:"labels"`
	Value  float64       `json:"value"`
}

// Times are in milliseconds, as in Prometheus's storage.
type past struct {
	*store
	engine *promql.Engine
	end    int64
}

var (
	ctx    = context.Background()
	quiet  = slog.New(slog.DiscardHandler)
	output = json.NewEncoder(os.Stdout)
)

func main() {
	end := flag.Int64("end", 0, "the last time to evaluate, in Unix seconds")
	block := flag.String("block", "", "a Prometheus data directory to write the result to")
	copies := flag.Int("copies", 0, "write this many copies of each series with @ in a label to the block")
	flag.Parse()
	debug.SetGCPercent(200)

	engine := promql.NewEngine(promql.EngineOpts{MaxSamples: math.MaxInt32, Timeout: time.Hour})
	p := past{newStore(), engine, *end * 1000}

	var exprs []string
	var recorders []*recorder
	var readers []step
	for input := json.NewDecoder(os.Stdin); ; {
		var s step
		err := input.Decode(&s)
		if err == io.EOF {
			break
		}
		check(err)
		if s.Expr != "" {
			exprs = append(exprs, s.Expr)
		}
		switch {
		case s.Record != "":
			recorders = append(recorders, newRecorder(p, s))
		case s.Alert != "" || s.Query != "":
			readers = append(readers, s)
		default:
			newRecorder(p, s).storeValues()
		}
	}
	p.recordAll(recorders)
	for _, s := range readers {
		if s.Alert != "" {
			p.alert(s)
		} else {
			for _, series := range p.evaluate(s.Query, p.end, p.end, 1) {
				check(output.Encode(answer{s.Query, series.Metric, series.Floats[0].F}))
			}
		}
	}
	if *copies > 0 {
		p.store = p.fleet(*copies, exprs)
	}
	if *block != "" {
		p.writeBlock(*block)
	}
}

func (s step) every() int64 { return time.Duration(s.Interval).Milliseconds() }

func (p past) evaluate(expr string, from, to, every int64) promql.Matrix {
	interval := time.Duration(every) * time.Millisecond
	query := must(p.engine.NewRangeQuery(ctx, p, nil, expr, time.UnixMilli(from), time.UnixMilli(to), interval))
	defer query.Close()
	result := query.Exec(ctx)
	if result.Err != nil {
		log.Fatalf("%s\n%v", expr, result.Err)
	}
	var copied promql.Matrix // closing the query frees its points
	for _, series := range must(result.Matrix()) {
		copied = append(copied, promql.Series{Metric: series.Metric, Floats: append([]promql.FPoint(nil), series.Floats...)})
	}
	return copied
}

func (p past) alert(s step) {
	none := labels.EmptyLabels()
	rule := rules.NewAlertingRule(
		s.Alert, parse(s.Expr), time.Duration(s.For), time.Duration(s.KeepFiringFor), labels.FromMap(s.Labels), none, none, "", true, quiet)

	// One range query gives the rule the answers that it would get from a query at each step.
	// Its labels' templates may ask too.
	answers := map[string]map[int64]promql.Vector{}
	answer := func(_ context.Context, query string, at time.Time) (promql.Vector, error) {
		if answers[query] == nil {
			byTime := map[int64]promql.Vector{}
			for _, series := range p.evaluate(query, s.Start*1000, p.end, s.every()) {
				for _, point := range series.Floats {
					byTime[point.T] = append(byTime[point.T], promql.Sample{Metric: series.Metric, T: point.T, F: point.F})
				}
			}
			answers[query] = byTime
		}
		return answers[query][at.UnixMilli()], nil
	}

	type episode struct {
		series uint64
		start  int64
	}
	firings := map[episode]firing{}
	for at := s.Start * 1000; at <= p.end; at += s.every() {
		must(rule.Eval(ctx, 0, time.UnixMilli(at), answer, nil, 0))
		for _, alert := range rule.ActiveAlerts() {
			if start := alert.FiredAt.Unix(); alert.State == rules.StateFiring {
				firings[episode{alert.Labels.Hash(), start}] = firing{alert.Labels, start, at / 1000}
			}
		}
	}
	for _, one := range firings {
		check(output.Encode(one))
	}
}

func parse(expr string) parser.Expr {
	return must(parser.NewParser(parser.Options{}).ParseExpr(expr))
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
