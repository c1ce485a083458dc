package setuptest

// What only MySQL and PostgreSQL have: users, connections and tables.

import (
	"context"
	"fmt"
	"net/http/httptest"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen"
	"github.com/uidgen/uidgen/integration/internal/poll"
	"github.com/uidgen/uidgen/uid"
)

// A Database is an empty database.
type Database struct {
	Address string // a URL

	// As returns the address for a new user, who has a password and only these rights on the lease table.
	As func(rights string) string

	Sessions func(user string) int64 // counts the user's connections
	HasTable func(name string) bool
}

// RunOnDatabase runs the tests that suit any database, each on a database of its own.
func RunOnDatabase(t *testing.T, newDatabase func(t *testing.T) Database) {
	t.Parallel()
	for name, test := range map[string]func(*Fixture, Database){
		"a user of the lease table alone": leastRights,
		"Close closes the connections":    closesConnections,
		"the options of an address":       options,
		"no error has the password":       hidesPassword,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := newDatabase(t)
			test(New(t, Store{Address: db.Address}), db)
		})
	}
}

const leaseRights = "SELECT, INSERT, UPDATE"

// at returns a fixture for another address.
func (f *Fixture) at(address string) *Fixture { return New(f.t, Store{Address: address}) }

func (f *Fixture) url() *url.URL {
	u, err := url.Parse(f.Address)
	require.NoError(f.t, err)
	return u
}

// With returns a fixture whose address has more options, such as "x-lease-ttl=1s".
func (f *Fixture) With(options string) *Fixture {
	u := f.url()
	if u.RawQuery != "" {
		options = u.RawQuery + "&" + options
	}
	u.RawQuery = options
	return f.at(u.String())
}

func leastRights(f *Fixture, db Database) {
	t := f.t
	f.Init(uidgen.Setup{})
	service := f.at(db.As(leaseRights))
	service.Draw(service.Open(uid.CachedConfig{}))
	service.next(service.Shell, "")
	_, err := uid.NewBackfill(t.Context(), service.Connect(), uid.Milli())
	require.NoError(t, err)
	assert.Contains(t, service.Shell.OK("init"), "Nothing has changed")
	service.Shell.OK("retire 1000")
	service.Shell.OK("recover --max-lead 2s")

	reader := f.at(db.As("SELECT"))
	c := reader.Shell.Census()
	assert.EqualValues(t, 1024, c.Range.Count)
	assert.NotZero(t, c.Floor)
	assert.Zero(t, c.QuarantineUntil, "every user sees the same incarnation")
	_, err = uidgen.Open(t.Context(), reader.Address, anyFloor)
	assert.ErrorContains(t, err, "denied")
}

func closesConnections(f *Fixture, db Database) {
	t := f.t
	f.Init(wide(0, 1))
	f = f.at(db.As(leaseRights))
	user := f.url().User.Username()
	allClosed := func(after string) {
		poll.Until(t, "no connection is left after "+after, func() bool { return db.Sessions(user) == 0 })
	}
	g := f.Open(uid.CachedConfig{})
	require.Positive(t, db.Sessions(user))
	require.Error(t, f.OpenError(), "the only worker ID is held")
	_, err := uidgen.Open(t.Context(), f.Address, uid.CachedConfig{Layout: uid.Twitter()})
	require.Error(t, err)
	require.NoError(t, g.Close())
	allClosed("a generator's Close, and two calls of Open that failed")

	store := f.Connect()
	require.Positive(t, db.Sessions(user))
	require.NoError(t, store.Close())
	allClosed("a store's Close")

	f.Init(uidgen.Setup{})
	allClosed("Init")
}

func options(f *Fixture, db Database) {
	t := f.t
	for _, bad := range []string{"x-lease-tabel=ids", "x-kube-server=here", "x-lease-ttl=60", "x-lease-table="} {
		require.ErrorIs(t, f.With(bad).init(uidgen.Setup{}), uid.ErrInvalidConfig, bad)
	}
	own := f.With("x-lease-table=order_ids&x-lease-ttl=1h")
	own.Init(uidgen.Setup{})
	assert.True(t, db.HasTable("order_ids"))
	assert.False(t, db.HasTable("worker_node_lease"))
	require.ErrorContains(t, f.OpenError(), "`uidgen init`")
	own.ExpectTTL(time.Hour)
}

// ExpectTTL checks that the address gives leases that TTL, and that recover allows for it.
func (f *Fixture) ExpectTTL(ttl time.Duration) {
	f.Draw(f.Open(uid.CachedConfig{}))
	f.Shell.OK("recover --max-lead 2s --lower") // which looks at no lease
	c := f.Shell.Census()
	assert.WithinDuration(f.t, time.Now().Add(ttl), c.Workers[0].Expires, time.Minute)
	assert.WithinDuration(f.t, time.Now().Add(ttl), c.Floor, time.Minute)
}

func hidesPassword(f *Fixture, db Database) {
	t := f.t
	f.Init(uidgen.Setup{})
	user := f.at(db.As("SELECT"))
	password, _ := user.url().User.Password()
	require.NotEmpty(t, password)
	changed := func(change func(*url.URL)) *Fixture {
		u := user.url()
		change(u)
		return f.at(u.String())
	}
	other := httptest.NewServer(nil)
	defer other.Close()

	for fault, f := range map[string]*Fixture{
		"no right to write": user,
		"no such table":     user.With("x-lease-table=missing"),
		"an unknown option": user.With("x-colour=blue"),
		"no such database":  changed(func(u *url.URL) { u.Path = "/missing" }),
		"no such user":      changed(func(u *url.URL) { u.User = url.UserPassword("nobody", password) }),
		"an unencoded @":    changed(func(u *url.URL) { u.Opaque = "//me:@" + password + "@" + u.Host + u.Path }),
	} {
		said := fmt.Sprint(f.init(uidgen.Setup{}), f.OpenError())
		require.NotContains(t, said, "<nil>", fault)
		for _, args := range []string{"init", "next", "recover --max-lead 2s"} {
			r := f.Shell.Run(args)
			require.Positive(t, r.Status, "%s with %s", args, fault)
			said += r.Stdout + r.Stderr
		}
		assert.NotContains(t, said, password[3:], fault)
	}

	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	_, err := uidgen.Connect(ctx, changed(func(u *url.URL) { u.Host = other.Listener.Addr().String() }).Address)
	require.Error(t, err, "that server is no database")
	assert.NotContains(t, err.Error(), password[3:])
}
