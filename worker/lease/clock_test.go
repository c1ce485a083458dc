package lease

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestClockCheck(t *testing.T) {
	for name, c := range map[string]struct {
		took, database time.Duration // database is its clock, counted from the query's start
		want           string
	}{
		"close":        {database: maxSkew},
		"a slow query": {took: time.Hour, database: time.Minute},
		"ahead":        {database: -time.Hour, want: "ahead=1h0m0s"},
		"behind":       {database: time.Minute, want: "behind=1m0s"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var out strings.Builder
				var check ClockCheck
				asked := time.Now()
				time.Sleep(c.took)
				for range 2 {
					check.Compare(slog.New(slog.NewTextHandler(&out, nil)), asked, asked.Add(c.database))
				}
				assert.Contains(t, out.String(), c.want)
				assert.Equal(t, min(len(c.want), 1), strings.Count(out.String(), "\n"), "warnings")
			})
		})
	}
}
