package uid

import "time"

// Stored IDs depend on these values: they never change.

// Milli is the layout of a new store: 40 bits of time, 10 of worker ID and 13 of
// sequence, in milliseconds from 2024-01-01 UTC. It lasts until 2058-11-03. Each of its
// 1,024 workers issues 8.19 million IDs a second without running ahead of the clock.
//
// Its IDs sort by millisecond, whichever worker issued them. They are larger than
// those that [Standard] and [Wide] give at the same time.
func Milli() Layout {
	return Layout{40, 10, 13, time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC), time.Millisecond}
}

// Standard is the layout for disposable worker IDs: 30 bits of time, 20 of worker ID and
// 13 of sequence, in seconds from 2025-01-01 UTC. It lasts to 2059 and has a million
// worker IDs. Each worker issues 8,192 IDs a second without running ahead of the clock.
func Standard() Layout {
	return Layout{30, 20, 13, time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC), time.Second}
}

// Wide is 30/10/23 bits, in seconds from 2025-01-01 UTC. It lasts to 2059. Each
// worker issues over 8 million IDs a second without running ahead of the clock.
// It has only 1,024 worker IDs, so lease them: a leased ID can be used again.
func Wide() Layout {
	return Layout{30, 10, 23, time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC), time.Second}
}

// Baidu is the layout of Baidu's Java uid-generator when none of its settings is
// changed, in whatever time zone the JVM runs: 28/22/13 bits, in seconds from
// 2016-05-20 +08:00. It ran out on 2024-11-20, so use it only to read old IDs.
func Baidu() Layout {
	return Layout{28, 22, 13, time.Date(2016, 5, 20, 0, 0, 0, 0, time.FixedZone("", 8*60*60)), time.Second}
}

// Twitter is the classic Snowflake layout, and the default of bwmarrin/snowflake:
// 41/10/12 bits, in milliseconds from Unix millisecond 1288834974657 (2010-11-04).
// It lasts to 2080.
func Twitter() Layout {
	return Layout{41, 10, 12, time.UnixMilli(1288834974657).UTC(), time.Millisecond}
}

// GenIDJS is the layout of genid.js: 41/4/8 bits, in milliseconds from 2010-01-01
// UTC. It lasts to 2079, and its 53 bits are exact as a JavaScript number.
func GenIDJS() Layout {
	return Layout{41, 4, 8, time.Date(2010, 1, 1, 0, 0, 0, 0, time.UTC), time.Millisecond}
}

// Mini is 34/4/15 bits, in seconds from 1970-01-01 UTC. It lasts to 2514, and its
// 53 bits are exact as a JavaScript number.
func Mini() Layout {
	return Layout{34, 4, 15, time.Unix(0, 0).UTC(), time.Second}
}

var presets = map[string]func() Layout{
	"milli":    Milli,
	"standard": Standard,
	"wide":     Wide,
	"baidu":    Baidu,
	"twitter":  Twitter,
	"genidjs":  GenIDJS,
	"mini":     Mini,
}
