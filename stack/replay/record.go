package main

import (
	"cmp"
	"log"
	"math"
	"slices"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/value"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/storage"
)

// Each rule is evaluated over this much time in one range query, after the rules that it reads. So rules may
// read each other in a loop, if one of them looks at least this far back.
const stretch = time.Hour

type recorder struct {
	step
	past
	next        int64
	readsItself bool
	alive       map[string]*tail
}

type tail struct {
	series labels.Labels
	ref    storage.SeriesRef
	last   int64
}

func newRecorder(p past, s step) *recorder {
	return &recorder{step: s, past: p, next: s.Start * 1000, alive: map[string]*tail{}}
}

func (p past) recordAll(recorders []*recorder) {
	from := p.end + 1
	for _, r := range recorders {
		from = min(from, r.next)
	}
	for ordered := inOrder(recorders); from <= p.end; from += stretch.Milliseconds() {
		for _, r := range ordered {
			r.recordUntil(min(from+stretch.Milliseconds()-1, p.end))
		}
	}
}

func (r *recorder) recordUntil(until int64) {
	for r.next <= until {
		to := until
		if r.readsItself && len(r.alive) > 0 {
			to = r.next
		}
		result := r.evaluate(r.Expr, r.next, to, r.every())
		if r.readsItself {
			// All that follows its first sample was worked out without that sample.
			for _, series := range result {
				to = min(to, series.Floats[0].T)
			}
		}
		r.store(r.named(result), to)
	}
}

// named merges series that differ only in the name, which the rule replaces, as the sides of an `or` may.
func (r *recorder) named(result promql.Matrix) map[string]promql.Series {
	merged := map[string]promql.Series{}
	for _, series := range result {
		builder := labels.NewBuilder(series.Metric).Set(model.MetricNameLabel, r.Record)
		for name, text := range r.Labels {
			builder.Set(name, text)
		}
		series.Metric = builder.Labels()
		key := string(series.Metric.Bytes(nil))
		if earlier, found := merged[key]; found {
			series.Floats = append(series.Floats, earlier.Floats...)
			slices.SortFunc(series.Floats, func(a, b promql.FPoint) int { return cmp.Compare(a.T, b.T) })
		}
		merged[key] = series
	}
	return merged
}

func (r *recorder) storeValues() {
	series := promql.Series{Metric: labels.FromMap(r.Labels)}
	for i, v := range r.Values {
		if v != nil {
			series.Floats = append(series.Floats, promql.FPoint{T: r.next + int64(i)*r.every(), F: *v})
		}
	}
	r.store(map[string]promql.Series{"": series}, r.end)
}

// store takes the points until `to`, and marks a series stale wherever it stops, as a scrape or a rule does.
func (r *recorder) store(all map[string]promql.Series, to int64) {
	appender := r.head.Appender(ctx)
	markStale := func(t *tail) {
		must(appender.Append(t.ref, t.series, t.last+r.every(), math.Float64frombits(value.StaleNaN)))
	}
	for key, series := range all {
		t := r.alive[key]
		for _, point := range series.Floats {
			switch {
			case point.T > to:
				continue
			case t == nil:
				t = &tail{series: series.Metric}
				r.alive[key] = t
			case point.T == t.last:
				log.Fatalf("%s gives %s twice", r.Record, series.Metric)
			case point.T > t.last+r.every():
				markStale(t)
			}
			t.ref, t.last = must(appender.Append(t.ref, t.series, point.T, point.F)), point.T
		}
	}
	for key, t := range r.alive {
		if t.last+r.every() <= to {
			markStale(t)
			delete(r.alive, key)
		}
	}
	check(appender.Commit())
	r.next += ((to-r.next)/r.every() + 1) * r.every()
}

// inOrder puts each rule after those whose samples of the same stretch it reads.
func inOrder(recorders []*recorder) (ordered []*recorder) {
	done := map[*recorder]bool{}
	var visit func(*recorder)
	visit = func(r *recorder) {
		if finished, begun := done[r]; begun {
			if !finished {
				log.Fatalf("%s is in a loop of rules in which none looks back by %s", r.Record, stretch)
			}
			return
		}
		done[r] = false
		for _, selector := range recentSelectors(r.Expr) {
			for _, source := range recorders {
				if source.mayMatch(selector) && source == r {
					r.readsItself = true
				} else if source.mayMatch(selector) {
					visit(source)
				}
			}
		}
		done[r] = true
		ordered = append(ordered, r)
	}
	for _, r := range recorders {
		visit(r)
	}
	return ordered
}

func recentSelectors(expr string) (found []*parser.VectorSelector) {
	parser.Inspect(parse(expr), func(node parser.Node, parents []parser.Node) error {
		if selector, ok := node.(*parser.VectorSelector); ok {
			offset := selector.OriginalOffset
			for _, parent := range parents {
				if subquery, ok := parent.(*parser.SubqueryExpr); ok {
					offset += subquery.OriginalOffset
				}
			}
			if offset < stretch {
				found = append(found, selector)
			}
		}
		return nil
	})
	return found
}

func (r *recorder) mayMatch(selector *parser.VectorSelector) bool {
	for _, matcher := range selector.LabelMatchers {
		if text, fixed := r.Labels[matcher.Name]; fixed && !matcher.Matches(text) {
			return false
		}
	}
	return selector.Name == r.Record
}
