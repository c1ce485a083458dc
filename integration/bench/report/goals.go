package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

var peers = []string{"bwmarrin", "bwmarrin21", "sonyflake", "xid", "uuid7"}

// goals returns a Markdown table. A ratio is taken within each round.
func (r *results) goals() string {
	var b strings.Builder
	b.WriteString("| What | Goal | Median | Range | Met |\n|---|---|---|---|---|\n")
	row := func(what, relation string, goal float64, values []float64) {
		m, met := median(values), "no"
		if relation == "≤" && m <= goal || relation == "≥" && m >= goal {
			met = "yes"
		}
		fmt.Fprintf(&b, "| %s | %s %v | %.2f | %.2f to %.2f | %s |\n", what, relation, goal, m, slices.Min(values), slices.Max(values), met)
	}
	cost := func(name string) []float64 { return r.get(name, "sec/op") }

	row("Cached `Next` ÷ atomic add, 1 goroutine", "≤", 1.25, ratio(r.next(1, "cached"), r.next(1, "atomic")))
	row("The same, 2 goroutines", "≤", 1.5, ratio(r.next(2, "cached"), r.next(2, "atomic")))
	row("The same, 64 goroutines", "≤", 1.5, ratio(r.next(64, "cached"), r.next(64, "atomic")))
	row("Fastest peer ÷ cached `Next`, 1 goroutine", "≥", 5, ratio(r.fastestPeer(1), r.next(1, "cached")))
	row("The same, 2 goroutines", "≥", 3, ratio(r.fastestPeer(2), r.next(2, "cached")))
	row("`Fill` of 1,024 ÷ plain loop", "≤", 1, ratio(cost("Fill/of=standard"), cost("Fill/of=loop")))
	row("Sustained on `Wide()`, million IDs a second", "≥", 6, over(r.get("Sustained/of=wide", "IDs/s"), 1e6))
	row("Default generator, share of `Twitter()`'s ceiling", "≥", 0.9, over(r.get("Sustained/of=default", "IDs/s"), 4096e3))
	row("Cores that it uses for that", "≤", 0.6, r.get("Sustained/of=default", "cores"))
	row("Leased ÷ disposable, on `Wide()`", "≤", 1.2, ratio(cost("Store/layout=wide/of=leased"), cost("Store/layout=wide/of=disposable")))
	row("Lease writes a second, flat out on `Standard()`", "≤", 10, r.get("Store/layout=standard/of=leased", "writes/s"))
	row("A cached generator's heap on `Wide()`, KiB", "≤", 64, over(r.get("Memory/of=wide", "B/op"), 1024))
	row("HTTP `/` ÷ constant handler, requests a second", "≥", 0.9, ratio(cost("HTTP/of=constant"), cost("HTTP/of=one")))
	row("HTTP `/ids?count=1000`, million IDs a second", "≥", 10, over(r.get("HTTP/of=ids1000", "IDs/s"), 1e6))
	return b.String()
}

func (r *results) fastestPeer(goroutines int) []float64 {
	return r.next(goroutines, slices.MinFunc(peers, func(a, b string) int {
		return cmp.Compare(median(r.next(goroutines, a)), median(r.next(goroutines, b)))
	}))
}

func ratio(a, b []float64) (out []float64) {
	for i := range min(len(a), len(b)) {
		out = append(out, a[i]/b[i])
	}
	return out
}

func over(values []float64, unit float64) []float64 {
	return ratio(values, slices.Repeat([]float64{unit}, len(values)))
}
