package main

import (
	"math"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/tsdb"
)

const (
	decade = 10 * 365 * 24 * time.Hour
	// In a label's value, this stands for the number of the copy.
	numbered = "@"
)

func (s *store) writeBlock(directory string) {
	options := tsdb.DefaultHeadOptions()
	options.ChunkRange = decade.Milliseconds() // the head refuses samples older than half of this
	options.ChunkDirRoot = must(os.MkdirTemp("", "replay"))
	defer os.RemoveAll(options.ChunkDirRoot)
	head := must(tsdb.NewHead(nil, quiet, nil, nil, options, nil))
	check(head.Init(math.MinInt64))
	for _, one := range s.byLabels {
		appender := head.Appender(ctx)
		var ref storage.SeriesRef
		for _, point := range one.points {
			ref = must(appender.Append(ref, one.labels, point.T, point.F))
		}
		check(appender.Commit())
	}
	compactor := must(tsdb.NewLeveledCompactor(ctx, nil, quiet, []int64{decade.Milliseconds()}, nil, nil))
	must(compactor.Write(directory, head, head.MinTime(), head.MaxTime()+1, nil))
}

// fleet copies one service, which is far cheaper than running the rules over each of many.
// It leaves out the samples that are too old for any of these expressions to read.
func (p past) fleet(copies int, exprs []string) *store {
	reach, fleet := reaches(exprs), newStore()
	for name, all := range p.byName {
		for _, one := range all {
			points := between(one.points, p.end-(reach[name]+5*time.Minute).Milliseconds(), p.end)
			for number := range copies {
				builder := labels.NewBuilder(one.labels)
				one.labels.Range(func(label labels.Label) {
					builder.Set(label.Name, strings.ReplaceAll(label.Value, numbered, strconv.Itoa(number)))
				})
				fleet.series(builder.Labels()).points = points
			}
		}
	}
	return fleet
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
