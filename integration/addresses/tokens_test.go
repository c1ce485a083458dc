package addresses

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"database/sql"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/assigner"
	"github.com/uidgen/uidgen/assigner/postgres"
	"github.com/uidgen/uidgen/integration/internal/doctest"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/worker/lease"
)

type tokenFunc = func(context.Context) (string, error)

func mysqlPool(cfg *mysql.Config, token func(context.Context) (string, error)) (*sql.DB, error) {
	err := cfg.Apply(mysql.BeforeConnect(func(ctx context.Context, c *mysql.Config) (err error) {
		c.Passwd, err = token(ctx)
		return err
	}))
	if err != nil {
		return nil, err
	}
	connector, err := mysql.NewConnector(cfg)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

func postgresPool(cfg *pgx.ConnConfig, token func(context.Context) (string, error)) *sql.DB {
	return stdlib.OpenDB(*cfg, stdlib.OptionBeforeConnect(func(ctx context.Context, c *pgx.ConnConfig) (err error) {
		c.Password, err = token(ctx)
		return err
	}))
}

func TestTheManualHasThesePools(t *testing.T) {
	for _, name := range []string{"func mysqlPool", "func postgresPool"} {
		assert.Contains(t, read(t, "tokens_test.go"), doctest.Snippet(t, "docs/addresses.md", name))
	}
}

func mysqlTokens(t *testing.T, a account, c certificates) {
	tokens(t, a, func(token tokenFunc) (*sql.DB, *lease.Assigner) {
		cfg, err := mysql.ParseDSN(a.user + "@tcp(" + a.host + ")/" + a.database + "?allowCleartextPasswords=true")
		require.NoError(t, err)
		cfg.Logger, cfg.TLS = new(mysql.NopLogger), &tls.Config{RootCAs: x509.NewCertPool()}
		cfg.TLS.RootCAs.AppendCertsFromPEM([]byte(read(t, c.ca.cert)))
		db, err := mysqlPool(cfg, token)
		require.NoError(t, err)
		workers, err := assigner.NewLeased(db, assigner.LeasedConfig{})
		require.NoError(t, err)
		return db, workers
	})
}

func postgresTokens(t *testing.T, a account, c certificates) {
	tokens(t, a, func(token tokenFunc) (*sql.DB, *lease.Assigner) {
		cfg, err := pgx.ParseConfig(a.address("unused", "sslmode=verify-full&sslrootcert="+c.ca.cert))
		require.NoError(t, err)
		db := postgresPool(cfg, token)
		workers, err := postgres.New(db, postgres.Config{})
		require.NoError(t, err)
		return db, workers
	})
}

// tokens starts a generator before and after a token expires. A password that changes stands in for one.
func tokens(t *testing.T, a account, open func(tokenFunc) (*sql.DB, *lease.Assigner)) {
	var current atomic.Pointer[string]
	current.Store(new(password))
	db, workers := open(func(context.Context) (string, error) { return *current.Load(), nil })
	defer func() { _ = db.Close() }()
	db.SetConnMaxLifetime(20 * time.Second)
	require.NoError(t, workers.Init(t.Context(), lease.Setup{}))
	for range 2 {
		gen, err := uid.NewCached(t.Context(), workers, uid.CachedConfig{})
		require.NoError(t, err)
		_, err = gen.Next()
		require.NoError(t, err)
		require.NoError(t, gen.Close())
		a.rotate(newPassword)
		current.Store(new(newPassword))
	}
}
