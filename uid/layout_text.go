package uid

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// ParseLayout parses a preset's name, or time/worker/sequence bits with an
// optional tick and an RFC 3339 epoch:
//
//	twitter
//	29/21/13@2016-09-20T00:00:00+08:00
//	41/10/12/1ms@2020-01-01T00:00:00Z
//
// It ignores case, surrounding quotes, and spaces around each field. An epoch
// without a zone is ambiguous and is refused. Its errors are [ErrInvalidConfig].
func ParseLayout(s string) (Layout, error) {
	text := strings.ToLower(strings.Trim(s, " \t\r\n\"'"))
	if preset, ok := presets[text]; ok {
		return preset(), nil
	}
	shape, epoch, found := strings.Cut(text, "@")
	fields := strings.Split(shape, "/")
	if len(fields) != 3 && len(fields) != 4 {
		return Layout{}, invalidConfig("layout %s: want one of %s, or a form like 41/10/12/1ms@2020-01-01T00:00:00Z",
			quote(s), strings.Join(slices.Sorted(maps.Keys(presets)), ", "))
	}
	if !found {
		return Layout{}, invalidConfig("layout %s has no epoch; add one like @2020-01-01T00:00:00Z", quote(s))
	}

	l := Layout{Tick: time.Second}
	var err error
	for i, bits := range []*int{&l.TimeBits, &l.WorkerBits, &l.SeqBits} {
		if *bits, err = strconv.Atoi(strings.TrimSpace(fields[i])); err != nil {
			return Layout{}, invalidConfig("layout %s: %s is not a number of bits", quote(s), quote(fields[i]))
		}
	}
	if len(fields) == 4 {
		if l.Tick, err = time.ParseDuration(strings.TrimSpace(fields[3])); err != nil || l.Tick <= 0 {
			return Layout{}, invalidConfig("layout %s: %s is not a tick like 1ms or 1s", quote(s), quote(fields[3]))
		}
	}
	if l.Epoch, err = parseEpoch(strings.ToUpper(strings.TrimSpace(epoch))); err != nil {
		return Layout{}, invalidConfig("layout %s: %v", quote(s), err)
	}
	if err := l.Validate(); err != nil {
		return Layout{}, err
	}
	return l, nil
}

func parseEpoch(s string) (time.Time, error) {
	const zoneless = "2006-01-02T15:04:05.999"
	s = strings.Replace(s, " ", "T", 1)
	// Parsing in UTC keeps the host's zone, and its daylight saving, out of the result.
	if t, err := time.ParseInLocation(time.RFC3339, s, time.UTC); err == nil {
		return t, nil
	}
	for _, form := range []string{time.DateOnly, zoneless} {
		if t, err := time.Parse(form, s); err == nil {
			return time.Time{}, fmt.Errorf("the epoch has no zone; write %[1]sZ for UTC, or %[1]s+08:00 for a JVM that ran in China",
				t.Format(zoneless))
		}
	}
	return time.Time{}, fmt.Errorf("the epoch %s is not a time like 2020-01-01T00:00:00Z", quote(s))
}

// String returns l in the long form of [ParseLayout], or "" for the zero Layout.
func (l Layout) String() string {
	if l.isZero() {
		return ""
	}
	epoch := l.Epoch
	if _, offset := epoch.Zone(); offset%60 != 0 || max(offset, -offset) >= 24*60*60 {
		epoch = epoch.UTC() // RFC 3339 cannot write this zone
	}
	return fmt.Sprintf("%d/%d/%d/%v@%s", l.TimeBits, l.WorkerBits, l.SeqBits, l.tick(), stamp(epoch))
}

// MarshalText returns [Layout.String]. It refuses an invalid layout other than
// the zero one, which could not be read back.
func (l Layout) MarshalText() ([]byte, error) {
	if err := l.Validate(); err != nil && !l.isZero() {
		return nil, err
	}
	return []byte(l.String()), nil
}

// UnmarshalText parses text as [ParseLayout] does; empty text is the zero Layout.
// An error leaves l unchanged.
func (l *Layout) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		*l = Layout{}
		return nil
	}
	parsed, err := ParseLayout(string(text))
	if err == nil {
		*l = parsed
	}
	return err
}
