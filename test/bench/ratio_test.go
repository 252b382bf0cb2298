package bench_test

import (
	"slices"
	"testing"
	"time"
)

// reportRatios runs each work beside the baseline, which is one of them, in pairs of alternating order.
func reportRatios(b *testing.B, works map[string]func(), baseline string, pairs int) {
	b.Helper()
	ratios := map[string][]float64{}
	for b.Loop() {
		for name, work := range works {
			for range pairs {
				ratios[name] = append(ratios[name], timeRatio(work, works[baseline], len(ratios[name])%2 == 0))
			}
		}
	}
	b.ReportMetric(0, "ns/op")
	for name, all := range ratios {
		b.ReportMetric(median(all), name+"/"+baseline)
		b.Logf("%s/%s: from %.2f to %.2f", name, baseline, slices.Min(all), slices.Max(all))
	}
}

func timeRatio(work, baseline func(), workFirst bool) float64 {
	seconds := func(run func()) float64 {
		began := time.Now()
		run()
		return time.Since(began).Seconds()
	}
	if workFirst {
		return seconds(work) / seconds(baseline)
	}
	beside := seconds(baseline)
	return seconds(work) / beside
}
