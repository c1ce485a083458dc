package uid

import "time"

// Stored IDs depend on these values: they never change.

// Standard is the layout of a config that sets none: 30/20/13 bits, in seconds
// from 2025-01-01 UTC. It lasts to 2059, and has a million worker IDs that each
// give 8,192 IDs a second without borrowing.
func Standard() Layout {
	return Layout{30, 20, 13, time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC), time.Second}
}

// Wide is 30/10/23 bits, in seconds from 2025-01-01 UTC. Each worker issues 8.3
// million IDs a second without borrowing. It has 1,024 worker IDs, so use leases.
func Wide() Layout {
	return Layout{30, 10, 23, time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC), time.Second}
}

// Baidu is the default of Baidu's Java uid-generator on a JVM in China: 28/22/13
// bits, in seconds from 2016-05-20 +08:00. It ran out on 2024-11-20, so it serves
// only for reading IDs.
func Baidu() Layout {
	return Layout{28, 22, 13, time.Date(2016, 5, 20, 0, 0, 0, 0, time.FixedZone("", 8*60*60)), time.Second}
}

// Twitter is the classic Snowflake: 41/10/12 bits, in milliseconds from Unix
// millisecond 1288834974657. It lasts to 2080.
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
	"standard": Standard,
	"wide":     Wide,
	"baidu":    Baidu,
	"twitter":  Twitter,
	"genidjs":  GenIDJS,
	"mini":     Mini,
}
