package main

import (
	"fmt"
	"html"
	"strings"
)

const (
	width, rowHeight = 760, 22
	left             = 330
	longest          = 370 // the widest bar

	ours, theirs, baseline = "#0b6e99", "#6b7280", "#b45309"
)

// A bar is a median rate, in million IDs a second.
type bar struct {
	label, colour string
	rate          float64
}

// chart returns an SVG of the rates from one goroutine: sustained ones, and then bursts.
func (r *results) chart() string {
	flatOut := func(of string) float64 { return 1e-6 / median(r.next(1, of)) }
	sustained := func(of string) float64 { return median(r.get("Sustained/of="+of, "IDs/s")) / 1e6 }

	var body strings.Builder
	y := panel(&body, 28, "Sustained, with times that keep to the clock", []bar{
		{"uidgen Local, 29 sequence bits", ours, sustained("29bits-local")},
		{"uidgen Next, 27 sequence bits", ours, sustained("27bits")},
		{"uidgen default generator, 29 sequence bits", ours, flatOut("default")},
		{"bwmarrin/snowflake, 21 sequence bits a ms", theirs, flatOut("bwmarrin21")},
		{"rs/xid, 96 bits", theirs, flatOut("xid")},
		{"uidgen Next, with every default", ours, sustained("milli")},
		{"google/uuid version 7, 128 bits", theirs, flatOut("uuid7")},
		{"bwmarrin/snowflake", theirs, flatOut("bwmarrin")},
		{"sony/sonyflake", theirs, flatOut("sonyflake")},
	})
	y = panel(&body, y+26, "In a burst that runs ahead of the clock, to another scale", []bar{
		{"uidgen Local", ours, flatOut("local")},
		{"uidgen Next", ours, flatOut("cached")},
		{"bare atomic add", baseline, flatOut("atomic")},
	})
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" width="%[1]d" font-family="sans-serif" font-size="13" fill="#1f2937">
<rect width="100%%" height="100%%" rx="6" fill="#fff"/>
%[3]s<text x="16" y="%[4]d">Million IDs a second from one goroutine. Median of %[5]d rounds on %[6]s.</text>
</svg>
`, width, y+34, body.String(), y+20, len(r.next(1, "cached")), html.EscapeString(r.cpu))
}

// panel draws a title and its bars from the height y on, and returns where they end.
func panel(b *strings.Builder, y int, title string, bars []bar) int {
	var most float64
	for _, bar := range bars {
		most = max(most, bar.rate)
	}
	fmt.Fprintf(b, `<text x="16" y="%d" font-size="16" font-weight="bold">%s</text>`+"\n", y, title)
	y += 12
	for _, bar := range bars {
		length := max(bar.rate/most*longest, 1)
		fmt.Fprintf(b, `<text x="%d" y="%d" text-anchor="end">%s</text>`+"\n", left-10, y+12, bar.label)
		fmt.Fprintf(b, `<rect x="%d" y="%d" width="%.1f" height="15" fill="%s"/>`+"\n", left, y, length, bar.colour)
		figure := fmt.Sprintf("%.3g", bar.rate)
		if bar.rate >= 1000 {
			figure = fmt.Sprintf("%.0f", bar.rate)
		}
		fmt.Fprintf(b, `<text x="%.1f" y="%d">%s</text>`+"\n", left+length+5, y+12, figure)
		y += rowHeight
	}
	return y
}
