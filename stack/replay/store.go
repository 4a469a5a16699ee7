package main

import (
	"context"
	"slices"
	"sort"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/tsdb/chunkenc"
	"github.com/prometheus/prometheus/util/annotations"
)

// store keeps samples uncompressed, by metric name. The engine reads these several times faster than a TSDB's.
type store struct {
	storage.LabelQuerier // no rule asks for labels
	byName               map[string][]*series
	byLabels             map[string]*series
}

type series struct {
	labels labels.Labels
	points []promql.FPoint
}

func newStore() *store {
	return &store{byName: map[string][]*series{}, byLabels: map[string]*series{}}
}

func (s *store) series(named labels.Labels) *series {
	key := string(named.Bytes(nil))
	if s.byLabels[key] == nil {
		name := named.Get(labels.MetricName)
		s.byLabels[key] = &series{labels: named}
		s.byName[name] = append(s.byName[name], s.byLabels[key])
	}
	return s.byLabels[key]
}

func (s *store) Querier(_, _ int64) (storage.Querier, error) { return s, nil }
func (s *store) Close() error                                { return nil }

func (s *store) Select(_ context.Context, _ bool, hints *storage.SelectHints, matchers ...*labels.Matcher) storage.SeriesSet {
	name := matchers[slices.IndexFunc(matchers, func(m *labels.Matcher) bool { return m.Name == labels.MetricName })]
	found := &selection{at: -1}
	for _, one := range s.byName[name.Value] {
		differs := func(m *labels.Matcher) bool { return !m.Matches(one.labels.Get(m.Name)) }
		if points := between(one.points, hints.Start, hints.End); len(points) > 0 && !slices.ContainsFunc(matchers, differs) {
			found.all = append(found.all, series{one.labels, points})
		}
	}
	return found
}

func between(points []promql.FPoint, from, to int64) []promql.FPoint {
	if len(points) == 0 || points[len(points)-1].T < from {
		return nil
	}
	return points[firstFrom(points, from):firstFrom(points, to+1)]
}

func firstFrom(points []promql.FPoint, t int64) int {
	return sort.Search(len(points), func(i int) bool { return points[i].T >= t })
}

type selection struct {
	all []series
	at  int
}

func (s *selection) Next() bool                        { s.at++; return s.at < len(s.all) }
func (s *selection) At() storage.Series                { return &s.all[s.at] }
func (s *selection) Err() error                        { return nil }
func (s *selection) Warnings() annotations.Annotations { return nil }

func (s *series) Labels() labels.Labels { return s.labels }
func (s *series) Iterator(chunkenc.Iterator) chunkenc.Iterator {
	return &cursor{chunkenc.NewNopIterator(), s.points, -1}
}

type cursor struct {
	chunkenc.Iterator // there are no histograms
	points            []promql.FPoint
	at                int
}

func (c *cursor) At() (int64, float64) { return c.points[c.at].T, c.points[c.at].F }
func (c *cursor) AtT() int64           { return c.points[c.at].T }

func (c *cursor) Next() chunkenc.ValueType {
	if c.at++; c.at >= len(c.points) {
		return chunkenc.ValNone
	}
	return chunkenc.ValFloat
}

func (c *cursor) Seek(t int64) chunkenc.ValueType {
	from := min(max(c.at, 0), len(c.points))
	c.at = from + firstFrom(c.points[from:], t) - 1
	return c.Next()
}
