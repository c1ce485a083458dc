package main

import (
	"fmt"
	"html"
	"strings"
)

const (
	width, rowHeight = 760, 34
	top, left        = 62, 270
	longest          = 430 // the widest bar

	ours, theirs, floor = "#0b6e99", "#6b7280", "#b45309"
)

// chart returns an SVG of each contender's median rate with 1 and 2 goroutines.
func (r *results) chart() string {
	rate := func(of string) []float64 {
		return []float64{1e-6 / median(r.next(1, of)), 1e-6 / median(r.next(2, of))}
	}
	rows := []struct {
		label, colour string
		rates         []float64
	}{
		{"bare atomic add", floor, rate("atomic")},
		{"uidgen cached, on borrowed time", ours, rate("cached")},
		{"uidgen cached, Wide(), lead capped", ours, []float64{median(r.get("Sustained/of=wide", "IDs/s")) / 1e6}},
		{"uidgen default, Twitter()", ours, rate("default")},
		{"bwmarrin/snowflake, 21 sequence bits", theirs, rate("bwmarrin21")},
		{"rs/xid", theirs, rate("xid")},
		{"google/uuid, version 7", theirs, rate("uuid7")},
		{"bwmarrin/snowflake", theirs, rate("bwmarrin")},
		{"sony/sonyflake", theirs, rate("sonyflake")},
	}
	var most float64
	for _, row := range rows {
		for _, v := range row.rates {
			most = max(most, v)
		}
	}

	var b strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&b, format+"\n", args...) }
	line(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" width="%[1]d" font-family="sans-serif" font-size="13" fill="#1f2937">`,
		width, top+len(rows)*rowHeight+6)
	line(`<rect width="100%%" height="100%%" rx="6" fill="#fff"/>`)
	line(`<text x="16" y="26" font-size="16" font-weight="bold">Million IDs a second</text>`)
	line(`<text x="16" y="45">Dark bar: 1 goroutine. Light bar: 2 goroutines. Median of %d rounds on %s.</text>`,
		len(r.next(1, "cached")), html.EscapeString(r.cpu))
	for i, row := range rows {
		y := top + i*rowHeight
		line(`<text x="%d" y="%d" text-anchor="end">%s</text>`, left-10, y+4+7*len(row.rates), row.label)
		for j, v := range row.rates {
			length := max(v/most*longest, 1)
			line(`<rect x="%d" y="%d" width="%.1f" height="13" fill="%s" opacity="%v"/>`, left, y+14*j, length, row.colour, 1-0.55*float32(j))
			line(`<text x="%.1f" y="%d" font-size="11">%.3g</text>`, left+length+5, y+14*j+11, v)
		}
	}
	line(`</svg>`)
	return b.String()
}
