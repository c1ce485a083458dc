package main

import (
	"fmt"
	"slices"
	"strings"
)

// summary returns the main figures of docs/performance.md as a Markdown table. A ratio is taken within each round.
func (r *results) summary() string {
	var b strings.Builder
	b.WriteString("| What | Median | Range |\n|---|---|---|\n")
	row := func(what string, values []float64) {
		fmt.Fprintf(&b, "| %s | %.3g | %.3g to %.3g |\n", what, median(values), slices.Min(values), slices.Max(values))
	}
	cost := func(name string) []float64 { return r.get(name, "sec/op") }
	rate := func(name string) []float64 { return r.get(name, "IDs/s") }

	for _, of := range []string{"milli", "default", "wide", "27bits", "29bits-local"} {
		row("Sustained, million IDs a second, "+of, over(rate("Sustained/of="+of), 1e6))
	}
	for _, of := range []string{"milli", "wide", "standard", "open"} {
		for _, n := range []int{1, 2} {
			row(fmt.Sprintf("A busy `Next` ÷ an atomic add, %s, goroutines: %d", of, n), r.get(fmt.Sprintf("Busy/goroutines=%d/of=%s", n, of), "x-add"))
		}
	}
	for _, pause := range []string{"1µs", "50µs", "1.5ms"} {
		for _, peer := range []string{"bwmarrin", "sonyflake"} {
			row("A call after "+pause+" ÷ "+peer+"'s", ratio(r.get("Pause/of="+pause, "milli-sec"), r.get("Pause/of="+pause, peer+"-sec")))
		}
	}
	for _, calls := range []string{"1", "200"} {
		row("Turns of 400 that are out of order, calls in each: "+calls, r.get("Order/calls="+calls, "out-of-order"))
	}
	for _, of := range []string{"nothing", "generator", "folder"} {
		row("Idle, % of a core, "+of, over(r.get("Idle/of="+of, "cores"), 0.01))
	}
	for _, n := range []int{1, 2, 64} {
		row(fmt.Sprint("Default generator ÷ bwmarrin, neither at a ceiling, goroutines: ", n), ratio(r.next(n, "default"), r.next(n, "bwmarrin21")))
	}
	row("`Fill` of 1,024 ÷ a plain loop", ratio(cost("Fill/of=milli"), cost("Fill/of=loop")))
	for _, of := range []string{"cached", "default"} {
		row("Longest wait in overload, in ticks, "+of, r.get("Overload/of="+of, "longest-ticks"))
		row("Cores used by 50,000 waiting callers, "+of, r.get("Queue/of="+of, "cores"))
		row("A deadline of 50 ms among them, in ms, "+of, r.get("Queue/of="+of, "deadline-ms"))
	}
	for _, pair := range [][2]string{
		{"parseid", "parseint"}, {"json-ids", "json-strings"}, {"decode", "typeid-parse"}, {"id", "typeid-parse"},
		{"encode", "typeid-string"}, {"from", "typeid-string"}, {"append-public", "typeid-string"},
	} {
		row("Text, "+pair[0]+" ÷ "+pair[1], ratio(cost("Text/of="+pair[0]), cost("Text/of="+pair[1])))
	}
	for _, of := range []string{"plain", "typed", "public"} {
		row("The whole path of a "+of+" ID ÷ of an `int64`", ratio(cost("Path/of="+of), cost("Path/of=int64")))
	}
	row("`Backfill.At` ÷ an insert into a map", ratio(cost("Backfill/of=backfill"), cost("Backfill/of=map")))
	row("Its heap for ten million rows, MB", over(r.get("Backfill/of=backfill", "heap-B"), 1e6)) // benchfmt reads MB as bytes
	row("`uidgen next -n 100000000` ÷ `seq`, in time", ratio(cost("Print/of=decimal"), cost("Print/of=seq")))
	row("HTTP `/` ÷ a constant handler, in requests a second", ratio(cost("HTTP/of=constant"), cost("HTTP/of=one")))
	return b.String()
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
