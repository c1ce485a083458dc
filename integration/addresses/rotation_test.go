package addresses

import (
	"log/slog"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen"
	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/poll"
	"github.com/uidgen/uidgen/internal/store/address"
	"github.com/uidgen/uidgen/uid"
)

// rotation changes passwords under running generators. tls holds the options that verify the server.
func rotation(t *testing.T, tls string, newAccount func(*testing.T) account) {
	t.Run("of a password file, under Open", func(t *testing.T) {
		t.Parallel()
		a, file, log := newAccount(t), write(t, password+"\n"), write(t, "")
		out, err := os.OpenFile(log, os.O_WRONLY, 0)
		require.NoError(t, err)
		defer func() { _ = out.Close() }()
		gen, err := uidgen.Open(t.Context(), a.address("", tls+"&x-lease-ttl=3s&x-password-file="+file),
			uid.CachedConfig{Logger: slog.New(slog.NewTextHandler(out, nil))})
		require.NoError(t, err)
		defer func() { _ = gen.Close() }()
		first, err := gen.Next()
		require.NoError(t, err)

		// A mounted secret lags behind the server, so for a while the password is wrong.
		a.rotate(newPassword)
		poll.Until(t, "a renewal is refused", func() bool { return strings.Contains(read(t, log), "check the user and the password") })
		before := a.reserved()
		replace(t, file, newPassword+"\n")
		poll.Until(t, "IDs come again", func() bool {
			id, err := gen.Next()
			return a.reserved() > before && err == nil && id > first
		})
		assert.NotContains(t, read(t, log), password)
	})

	t.Run("of the store's file, under serve", func(t *testing.T) {
		t.Parallel()
		a, options := newAccount(t), tls+"&x-lease-ttl=9s"
		file := write(t, a.address(password, options))
		service := clitest.New(t).Serve("--listen 127.0.0.1:0 --store-file " + file)

		a.rotate(newPassword)
		replace(t, file, a.address(newPassword, options)+"\n")
		before, seen := a.reserved(), make(map[string]bool)
		poll.Until(t, "the lease is renewed", func() bool {
			answer := service.Get("/")
			require.Equal(t, http.StatusOK, answer.Status, answer.Body)
			require.False(t, seen[answer.Body], "an ID came twice")
			seen[answer.Body] = true
			return a.reserved() > before
		})
	})
}

// certificatesAreReadAgain swaps the files that the options name, under one pool.
func certificatesAreReadAgain(t *testing.T, c certificates, a account, options func(ca, cert, key string) string) {
	ca, cert, key := write(t, read(t, c.otherCA.cert)), write(t, read(t, c.stranger.cert)), write(t, read(t, c.stranger.key))
	parsed, err := address.Parse(a.address(password, options(ca, cert, key)))
	require.NoError(t, err)
	db, err := parsed.OpenDB()
	require.NoError(t, err)
	defer func() { _ = db.Close() }()

	require.ErrorContains(t, db.PingContext(t.Context()), "unknown authority")
	replace(t, ca, read(t, c.ca.cert))
	require.Error(t, db.PingContext(t.Context()))
	replace(t, cert, read(t, c.client.cert))
	require.ErrorContains(t, db.PingContext(t.Context()), "does not match")
	replace(t, key, read(t, c.client.key))
	assert.NoError(t, db.PingContext(t.Context()))
}
