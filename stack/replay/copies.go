package main

import (
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/tsdb/chunkenc"
)

// In a label's value, this stands for the number of the copy.
const numbered = "@"

// copyTo makes a fleet of one service, which is far cheaper than running the rules over each of its services.
// It leaves out the samples that are too old for any rule to read.
func (p past) copyTo(fleet past, copies int, exprs []string) {
	reach := reaches(exprs)
	querier := must(p.Querier(p.head.MinTime(), p.end))
	defer querier.Close()
	for all := querier.Select(ctx, false, nil, labels.MustNewMatcher(labels.MatchNotEqual, labels.MetricName, "")); all.Next(); {
		series := all.At()
		from := p.end - (reach[series.Labels().Get(labels.MetricName)] + 5*time.Minute).Milliseconds()
		for number := range copies {
			builder := labels.NewBuilder(series.Labels())
			series.Labels().Range(func(label labels.Label) {
				builder.Set(label.Name, strings.ReplaceAll(label.Value, numbered, strconv.Itoa(number)))
			})
			own := builder.Labels()
			if number > 0 && labels.Equal(own, series.Labels()) {
				break
			}
			appender := fleet.head.Appender(ctx)
			var ref storage.SeriesRef
			samples := series.Iterator(nil)
			for kind := samples.Seek(from); kind != chunkenc.ValNone; kind = samples.Next() {
				at, value := samples.At()
				ref = must(appender.Append(ref, own, at, value))
			}
			check(appender.Commit())
		}
	}
}

// reaches gives, for each metric, how far back the furthest selector looks.
func reaches(exprs []string) map[string]time.Duration {
	furthest := map[string]time.Duration{}
	for _, expr := range exprs {
		parser.Inspect(parse(expr), func(node parser.Node, parents []parser.Node) error {
			if selector, ok := node.(*parser.VectorSelector); ok {
				reach := selector.OriginalOffset
				for _, parent := range parents {
					switch parent := parent.(type) {
					case *parser.MatrixSelector:
						reach += parent.Range
					case *parser.SubqueryExpr:
						reach += parent.Range + parent.OriginalOffset
					}
				}
				furthest[selector.Name] = max(furthest[selector.Name], reach)
			}
			return nil
		})
	}
	return furthest
}
