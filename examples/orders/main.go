// Command orders is an example service whose rows have IDs as keys, and whose clients
// see them as public IDs. It checks nobody's rights, as a real service must.
//
//	POST /orders       {"item":"tea","replaces":"ord_…"} creates an order
//	GET  /orders/{id}  returns one
//	GET  /orders       lists them, newest first; it takes from, to, before and limit
//
// To run it, name a store of worker IDs, and a MySQL database for its table:
//
//	export UIDGEN_STORE=local                  # or a store that `uidgen init` has set up
//	export ORDERS_DSN='user:password@tcp(127.0.0.1:3306)/shop'
//	export ORDERS_KEY=$(openssl rand -hex 32)  # keep it, or published IDs cannot be read
//	go run .
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	_ "github.com/go-sql-driver/mysql"
	"github.com/jmoiron/sqlx"

	"github.com/uidgen/uidgen"
	"github.com/uidgen/uidgen/uid"
)

func main() {
	address := flag.String("listen", "127.0.0.1:8080", "where to listen")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", *address)
	if err == nil {
		err = run(ctx, listener)
	}
	stop()
	if err != nil {
		slog.Error("orders failed", "err", err)
		os.Exit(1)
	}
}

// run serves until ctx ends. It then stops in the reverse order of its start: requests
// finish, and only then do the database and the generator close.
func run(ctx context.Context, listener net.Listener) (err error) {
	if err := loadKeys(os.Getenv("ORDERS_KEY")); err != nil {
		return fmt.Errorf("ORDERS_KEY: %w", err)
	}
	dsn := os.Getenv("ORDERS_DSN")
	if dsn == "" {
		return errors.New("set ORDERS_DSN to user:password@tcp(host:3306)/database")
	}

	gen, err := uidgen.Open(ctx, os.Getenv("UIDGEN_STORE"), uid.CachedConfig{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, gen.Close()) }()

	db, err := sqlx.Open("mysql", dsn)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	db.SetMaxOpenConns(16)
	if _, err := db.ExecContext(ctx, createTable); err != nil {
		return err
	}
	return serve(ctx, listener, newAPI(store{db, gen}))
}

func serve(ctx context.Context, listener net.Listener, h http.Handler) error {
	server := &http.Server{Handler: h, ReadTimeout: 10 * time.Second, WriteTimeout: 20 * time.Second}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	slog.Info("serving", "url", "http://"+listener.Addr().String())
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), server.WriteTimeout)
	defer cancel()
	return server.Shutdown(ctx)
}
