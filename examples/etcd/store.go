// Package etcd keeps worker-ID leases in etcd. It is the worked example of a [lease.Store],
// to be copied and changed:
//
//	workers, err := lease.New(etcd.Store{KV: client, Prefix: "/uidgen/"}, lease.Config{})
//
// Set it up once, with [lease.Assigner.Init]. It needs the right to read and write under its prefix. Its limits are these:
//
//   - Each renewal adds a revision, so the cluster must compact (--auto-compaction-retention).
//     Otherwise some 5 million writes fill the default quota of 2 GiB, and etcd then refuses
//     the writes of all its users. Compaction is cluster-wide, so the store does not run it.
//   - etcd does not show its clock, so the clients' clocks judge expiry. A client that is far
//     ahead can take a live holder's worker ID. That costs a new lease, and repeats no ID.
//   - Restoring a snapshot, deleting keys, or a power cut under --unsafe-no-fsync loses
//     reservations, and etcd shows no sign of that. Call [lease.Assigner.Recover] afterwards.
//   - Give the client a DialKeepAliveTime, or it never leaves a connection that has gone silent.
package etcd

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/uidgen/uidgen/worker/lease"
)

// A Store keeps each record under one key. It attaches no etcd lease to the key, since a
// reservation must outlast its holder.
type Store struct {
	KV     clientv3.KV
	Prefix string // names the ID space, such as "/uidgen/"
}

const format = 1

// A value is what a key holds, as JSON. That text is also the record's Version. The key's
// revision would not do, because a restored cluster gives old revisions to new values.
type value struct {
	Format          int       `json:"format"`
	ID              int64     `json:"id"`
	Layout          string    `json:"layout"`
	Token           string    `json:"token"`
	ReservedUntilMs *int64    `json:"reservedUntilMs"` // a pointer, so that a lost field is not read as zero
	Host            string    `json:"host"`
	Port            string    `json:"port"`
	Expires         time.Time `json:"expires"`
	Write           string    `json:"write"` // random, so that no two values are equal
}

// key pads the ID, so that keys sort as IDs do. The sign of [lease.LayoutID] sorts first.
func (s Store) key(id int64) string { return fmt.Sprintf("%s%019d", s.Prefix, id) }

// String names the store in errors.
func (s Store) String() string { return fmt.Sprintf("etcd prefix %q", s.Prefix) }

// List implements [lease.Store]. etcd's reads see every finished write by default.
func (s Store) List(ctx context.Context, first, last int64, limit int) ([]lease.Record, error) {
	resp, err := s.KV.Get(ctx, s.key(first), clientv3.WithRange(s.key(last)+"\x00"), clientv3.WithLimit(int64(limit)))
	if err != nil {
		return nil, classify(err)
	}
	var records []lease.Record
	for _, kv := range resp.Kvs {
		var v value
		if err := json.Unmarshal(kv.Value, &v); err != nil || v.Format != format || v.ReservedUntilMs == nil || s.key(v.ID) != string(kv.Key) {
			return nil, lease.Permanent(fmt.Errorf("key %q holds no record of format %d; it is damaged, foreign or from a newer program", kv.Key, format))
		}
		records = append(records, lease.Record{
			ID: v.ID, Layout: v.Layout, Token: v.Token, ReservedUntilMs: *v.ReservedUntilMs, Host: v.Host, Port: v.Port,
			Version: string(kv.Value), Expires: v.Expires, Expired: time.Now().After(v.Expires),
		})
	}
	return records, nil
}

// Swap implements [lease.Store] with one transaction.
func (s Store) Swap(ctx context.Context, old, next lease.Record, ttl time.Duration) (string, error) {
	text, err := json.Marshal(value{
		Format: format, ID: next.ID, Layout: next.Layout, Token: next.Token, ReservedUntilMs: &next.ReservedUntilMs,
		Host: next.Host, Port: next.Port, Expires: time.Now().Add(ttl).UTC(), Write: rand.Text(),
	})
	if err != nil {
		return "", err
	}
	key := s.key(next.ID)
	unchanged := clientv3.Compare(clientv3.Value(key), "=", old.Version) // false for a deleted key
	if old.Version == "" {
		unchanged = clientv3.Compare(clientv3.CreateRevision(key), "=", 0)
	}
	resp, err := s.KV.Txn(ctx).If(unchanged).Then(clientv3.OpPut(key, string(text))).Commit()
	if err != nil {
		return "", classify(err) // the write may have happened, even if the error is "space exceeded"
	}
	if !resp.Succeeded {
		return "", lease.ErrConflict
	}
	return string(text), nil
}

// classify marks the errors that another attempt would meet again.
func classify(err error) error {
	if errors.Is(err, rpctypes.ErrPermissionDenied) || errors.Is(err, rpctypes.ErrNoSpace) {
		return lease.Permanent(err)
	}
	return err
}
