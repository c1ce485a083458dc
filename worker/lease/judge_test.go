package lease

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestJudge(t *testing.T) {
	const (
		ours, theirs, retired = "OURTOKEN", "NOTOURS2", RetiredToken
		live, expired         = true, false
		acked, asked, back    = 100, 120, 121
	)
	claimed := time.Unix(1000, 0) // the expiry of the record that the lease claimed
	own := Record{Token: ours, Host: "here", Port: "1"}
	record := func(token string, reservedMs int64, edits ...func(*Record)) Record {
		r := Record{Token: token, ReservedUntilMs: reservedMs, Host: own.Host, Port: own.Port, Version: "v", Expires: claimed.Add(time.Second)}
		for _, edit := range edits {
			edit(&r)
		}
		return r
	}
	otherHost := func(r *Record) { r.Host = "there" }
	otherPort := func(r *Record) { r.Port = "2" }
	hasExpired := func(r *Record) { r.Expired = true }
	asOldAsClaimed := func(r *Record) { r.Expires = claimed }

	usual := history{ackedMs: acked, askedMs: asked, earlier: claimed}
	wroteBack, released := usual, usual
	wroteBack.backMs, released.releaseSent = back, true

	for name, c := range map[string]struct {
		history
		stored Record
		live   bool
		want   finding
	}{
		"unchanged":                     {usual, record(ours, acked), live, stillOurs},
		"unchanged, and expired":        {usual, record(ours, acked, hasExpired), expired, stillOurs},
		"a write with no reply applied": {usual, record(ours, asked), live, stillOurs},
		"more than was asked for":       {usual, record(ours, asked+1), live, copied},

		"missing":                   {usual, Record{}, live, wentBack},
		"missing, with none acked":  {history{}, Record{}, live, wentBack},
		"ours, but lower":           {usual, record(ours, acked-1), live, wentBack},
		"free and lower":            {usual, record("", acked-1), live, wentBack},
		"another's and lower":       {usual, record(theirs, acked-1), live, wentBack},
		"lower, after the TTL":      {usual, record(theirs, acked-1), expired, wentBack},
		"taken over after the TTL":  {usual, record(theirs, acked+1), expired, passedOn},
		"taken within the TTL":      {usual, record(theirs, acked+1), live, displaced},
		"taken, at the same tick":   {usual, record(theirs, acked), live, displaced},
		"taken, used and released":  {usual, record("", acked+1), live, displaced},
		"freed by hand":             {usual, record("", acked), live, passedOn},
		"given a token by hand":     {usual, record("x", acked), live, passedOn},
		"higher, but expired":       {usual, record(theirs, acked+1, hasExpired), live, earlierHeld},
		"higher, but not any newer": {usual, record(theirs, acked+1, asOldAsClaimed), live, earlierHeld},

		"retired":                        {usual, record(retired, acked), live, passedOn},
		"retired after a resent renewal": {usual, record(retired, asked+1), live, passedOn},
		"retired after a loss":           {usual, record(retired, acked-1), live, displaced},
		"retired after a loss and a TTL": {usual, record(retired, acked-1), expired, displaced},

		"written back":                       {wroteBack, record(ours, back), live, writtenBack},
		"written back as free":               {wroteBack, record("", back), expired, writtenBack},
		"not written back":                   {wroteBack, record(ours, asked), live, stillOurs},
		"another holds that reservation":     {wroteBack, record(theirs, back), expired, passedOn},
		"another host released at that time": {wroteBack, record("", back, otherHost), expired, passedOn},
		"another port released at that time": {wroteBack, record("", back, otherPort), expired, passedOn},

		"released":                {released, record("", acked-1), live, passedOn},
		"released, and taken":     {released, record(theirs, acked+1), live, passedOn},
		"released, and retired":   {released, record(retired, acked-1), live, passedOn},
		"not released yet":        {released, record(ours, acked), live, stillOurs},
		"not released, and lower": {released, record(ours, acked-1), live, wentBack},
		"missing after a release": {released, Record{}, live, wentBack},
	} {
		assert.Equal(t, c.want, c.judge(c.stored, own, c.live), name)
	}
}
