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
)

// Each rule is evaluated over this much time in one range query, after the rules that it reads. So rules may
// read each other in a loop, if one of them looks at least this far back.
const stretch = time.Hour

type recorder struct {
	step
	past
	next        int64
	readsItself bool
	alive       map[string]*series
}

func newRecorder(p past, s step) *recorder {
	return &recorder{step: s, past: p, next: s.Start * 1000, alive: map[string]*series{}}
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
		r.keep(r.named(result), to)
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
	r.keep(map[string]promql.Series{"": series}, r.end)
}

// keep takes the points until `to`, and marks a series stale wherever it stops, as a scrape or a rule does.
func (r *recorder) keep(all map[string]promql.Series, to int64) {
	due := func(s *series) int64 { return s.points[len(s.points)-1].T + r.every() }
	markStale := func(s *series) {
		s.points = append(s.points, promql.FPoint{T: due(s), F: math.Float64frombits(value.StaleNaN)})
	}
	for key, found := range all {
		s := r.alive[key]
		for _, point := range between(found.Floats, r.next, to) {
			if s == nil {
				s = r.series(found.Metric)
				r.alive[key] = s
			} else if point.T > due(s) {
				markStale(s)
			}
			if len(s.points) > 0 && point.T < due(s) {
				log.Fatalf("%s is recorded twice at once", s.labels)
			}
			s.points = append(s.points, point)
		}
	}
	for key, s := range r.alive {
		if due(s) <= to {
			markStale(s)
			delete(r.alive, key)
		}
	}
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
