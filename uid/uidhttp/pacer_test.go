package uidhttp_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen/internal/testsize"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/uid/uidhttp"
	"github.com/uidgen/uidgen/worker"
)

// A setup is a generator's settings. Without MaxLead it is a default generator.
type setup struct {
	timeBits int // 24 by default
	seqBits  int
	tick     time.Duration
	cfg      uid.CachedConfig
	assigner worker.Assigner
}

// A service is a handler on a real generator, for use in a synctest bubble. The handler
// cannot tell the generator's type.
type service struct {
	t       *testing.T
	gen     uid.Generator
	handler http.Handler
}

func (s setup) start(t *testing.T) service {
	layout := uid.Layout{TimeBits: cmp.Or(s.timeBits, 24), WorkerBits: 4, SeqBits: s.seqBits, Tick: s.tick, Epoch: time.Now().Add(-time.Minute)}
	quiet := slog.New(slog.DiscardHandler)
	if s.assigner == nil {
		s.assigner = grant(worker.Grant{ID: 1, Disposable: true})
	}
	var g uid.Generator
	var err error
	if s.cfg.MaxLead == 0 {
		g, err = uid.NewDefault(t.Context(), s.assigner, uid.Config{Layout: layout, Logger: quiet})
	} else {
		s.cfg.Layout, s.cfg.Logger = layout, quiet
		g, err = uid.NewCached(t.Context(), s.assigner, s.cfg)
	}
	require.NoError(t, err)
	t.Cleanup(func() { _ = g.Close() })
	return service{t, g, uidhttp.New(embedding{g})}
}

func grant(g worker.Grant) worker.Assigner {
	return worker.AssignerFunc(func(context.Context, worker.Request) (worker.Grant, error) { return g, nil })
}

func capped(seqBits int, tick, maxLead time.Duration) setup {
	return setup{seqBits: seqBits, tick: tick, cfg: uid.CachedConfig{MaxLead: maxLead}}
}

type reply struct {
	status           int
	body             string
	took, retryAfter time.Duration
}

func (s service) get(target string) reply {
	w, began := httptest.NewRecorder(), time.Now()
	s.handler.ServeHTTP(w, httptest.NewRequestWithContext(s.t.Context(), http.MethodGet, target, nil))
	seconds, _ := strconv.Atoi(w.Header().Get("Retry-After"))
	return reply{w.Code, string(w.Body.Next(300)), time.Since(began), time.Duration(seconds) * time.Second}
}

func (s service) batch(count int) reply { return s.get(fmt.Sprint("/ids?count=", count)) }

// costly asks for a batch that costs 100,000 IDs. A sharded one is quicker to print.
func (s service) costly() reply {
	return s.get(testsize.Pick("/ids?count=3125&shard=7&shards=32", "/ids?count=100000"))
}

func TestAGreedyClientLeavesRoomForOthers(t *testing.T) {
	span := testsize.Pick(4*time.Second, 40*time.Second)
	waits, unscheduled := capped(13, time.Second, time.Second), capped(13, time.Second, time.Millisecond)
	waits.cfg.RejectedTake, unscheduled.cfg.ScheduleInterval = uid.WaitAtMaxLead, -1
	for name, setup := range map[string]setup{
		"long MaxLead":         capped(13, time.Second, time.Minute),
		"MaxLead of a tick":    capped(13, time.Second, time.Second),
		"MaxLead of 1.5 ticks": capped(13, time.Second, 1500*time.Millisecond),
		"MaxLead under a tick": capped(13, time.Second, 100*time.Millisecond),
		"short ticks":          capped(6, 10*time.Millisecond, time.Second),
		"WaitAtMaxLead":        waits,
		"no schedule":          unscheduled,
		"default":              {seqBits: 13, tick: time.Second},
		"default, short ticks": {seqBits: 6, tick: 10 * time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s, end := setup.start(t), time.Now().Add(span)
				var clients sync.WaitGroup
				clients.Go(func() {
					for time.Now().Before(end) {
						r := s.costly()
						assert.True(t, r.status == http.StatusOK || r.status == http.StatusServiceUnavailable && r.took == 0, "%+v", r)
						time.Sleep(20 * time.Millisecond)
					}
				})
				for _, target := range []string{"/", "/healthz", "/ids?count=1", "/ids?count=5"} {
					clients.Go(func() {
						for ; time.Now().Before(end); time.Sleep(37 * time.Millisecond) {
							if r := s.get(target); r.status != http.StatusOK || r.took > 20*time.Millisecond {
								t.Errorf("%s: %+v", target, r)
								return
							}
						}
					})
				}
				clients.Wait()
				assert.Greater(t, s.gen.Stats().Issued, int64(span.Seconds()*5000), "the batches go on too")
			})
		})
	}
}

func TestARefusedBatchDrawsNothingAndIsToldWhenToReturn(t *testing.T) {
	for _, setup := range []setup{
		capped(13, time.Second, time.Minute),
		capped(13, time.Second, 20500*time.Millisecond),
		capped(6, 10*time.Millisecond, time.Minute),
		capped(16, time.Hour, 24*time.Hour),
	} {
		synctest.Test(t, func(t *testing.T) {
			s := setup.start(t)
			for range testsize.Pick(1, 3) {
				var issued int64
				r := reply{status: http.StatusOK}
				for r.status == http.StatusOK {
					issued = s.gen.Stats().Issued
					r = s.costly()
				}
				require.Equal(t, http.StatusServiceUnavailable, r.status, r.body)
				assert.Contains(t, r.body, "MaxLead reached")
				assert.Zero(t, r.took)
				if r.retryAfter > time.Second {
					time.Sleep(r.retryAfter - time.Second)
					if early := s.costly(); early.status == http.StatusOK {
						assert.Positive(t, early.took, "Retry-After was longer than it had to be")
						continue
					}
				}
				assert.Equal(t, issued, s.gen.Stats().Issued)
				time.Sleep(time.Second)
				require.Equal(t, http.StatusOK, s.costly().status)
			}
		})
	}
}

func TestASingleRequestIsToldWhenTheNextTickOpens(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := capped(2, time.Hour, time.Hour).start(t)
		r := s.get("/")
		for r.status == http.StatusOK {
			r = s.get("/")
		}
		assert.Equal(t, 59*time.Minute, r.retryAfter)
		time.Sleep(r.retryAfter)
		assert.Equal(t, http.StatusOK, s.get("/").status)
	})
}

func TestABatchThatNeedsTooLongIsRefusedAtOnce(t *testing.T) {
	for _, setup := range []setup{
		{seqBits: 10, tick: time.Second},
		{seqBits: 3, tick: 10 * time.Millisecond},
		capped(10, time.Second, 5*time.Second),
		capped(10, time.Second, time.Millisecond),
	} {
		halfTick := 1 << setup.seqBits / 2
		for _, shards := range []int{1, halfTick - 1, halfTick} {
			synctest.Test(t, func(t *testing.T) {
				s := setup.start(t)
				batch := func(count int) reply {
					return s.get(fmt.Sprintf("/ids?count=%d&shard=%d&shards=%d", count, shards/2, shards))
				}
				r := batch(100_000 / shards)
				require.Equal(t, http.StatusBadRequest, r.status, r.body)
				assert.Zero(t, r.took)
				assert.Zero(t, s.gen.Stats().Issued)

				most, err := strconv.Atoi(regexp.MustCompile(`ask for (\d+) at most`).FindStringSubmatch(r.body)[1])
				require.NoError(t, err)
				r = batch(most)
				assert.Equal(t, http.StatusOK, r.status, "%d IDs of %d shards: %s", most, shards, r.body)
				// With shards it counts only on those IDs of a tick that are sure to fit.
				assert.Greater(t, r.took, 25*time.Second/time.Duration(min(shards, 2)), "the advice is far too low")
			})
		}
	}
}

func TestRequestsForAShardLeaveRoomForOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := capped(6, time.Hour, 3*time.Hour).start(t)
		for s.get("/?shard=0&shards=2").status == http.StatusOK {
		}
		assert.Equal(t, http.StatusOK, s.get("/healthz").status)
	})
}

func TestTheLineTakesOnlyWhatItCanServe(t *testing.T) {
	for _, setup := range []setup{{seqBits: 13, tick: time.Second}, capped(13, time.Second, time.Second)} {
		synctest.Test(t, func(t *testing.T) {
			s := setup.start(t)
			var served atomic.Int64
			var clients sync.WaitGroup
			for range testsize.Pick(5, 10) {
				clients.Go(func() {
					r := s.batch(100_000)
					for r.status != http.StatusOK && assert.Zero(t, r.took, r.body) && assert.Positive(t, r.retryAfter) {
						time.Sleep(r.retryAfter)
						r = s.batch(100_000)
					}
					served.Add(100_000)
				})
			}
			clients.Wait()
			assert.Equal(t, served.Load(), s.gen.Stats().Issued)
		})
	}
}

func TestAClientThatLeavesTheLineFreesItsPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := setup{seqBits: 13, tick: time.Second}.start(t)
		for range 5 {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			s.handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodGet, "/ids?count=100000", nil))
			cancel()
		}
		assert.Equal(t, http.StatusOK, s.batch(100_000).status)
	})
}

// A flakyLease starts at start, and reserves what is needed until its store goes down.
type flakyLease struct {
	start   time.Time
	latency time.Duration
	down    atomic.Bool
}

func (l *flakyLease) Start() time.Time                       { return l.start }
func (*flakyLease) Release(context.Context, time.Time) error { return nil }

func (l *flakyLease) Reserve(_ context.Context, need time.Time) (time.Time, error) {
	time.Sleep(l.latency)
	if l.down.Load() {
		return time.Time{}, errors.New("the disk is on fire")
	}
	return need, nil
}

func TestAnOutageIsNotTakenForTheRateLimit(t *testing.T) {
	for _, setup := range []setup{{seqBits: 13, tick: time.Second}, capped(13, time.Second, time.Second)} {
		synctest.Test(t, func(t *testing.T) {
			lease := &flakyLease{start: time.Now()}
			setup.assigner = grant(worker.Grant{ID: 1, Lease: lease, RenewEvery: time.Second})
			s := setup.start(t)
			lease.down.Store(true)
			r := s.get("/healthz")
			for ; r.status == http.StatusOK; r = s.get("/healthz") {
				time.Sleep(100 * time.Millisecond)
			}
			for _, r := range []reply{r, s.get("/healthz"), s.get("/"), s.batch(100_000)} {
				assert.Equal(t, http.StatusServiceUnavailable, r.status)
				assert.JSONEq(t, `{"error":"the worker store is unavailable"}`, r.body)
			}
			assert.Equal(t, http.StatusOK, s.get("/livez").status)
		})
	}
}

func TestABatchIsNotRefusedBecauseOthersWaitForTheStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		setup := capped(13, time.Second, 24*time.Hour)
		setup.assigner = grant(worker.Grant{ID: 1, Lease: &flakyLease{start: time.Now(), latency: 100 * time.Millisecond}})
		s := setup.start(t)
		var other sync.WaitGroup
		other.Go(func() { assert.NoError(t, s.gen.Fill(t.Context(), make([]uid.ID, 200_000))) })
		synctest.Wait()
		assert.Equal(t, http.StatusOK, s.costly().status)
		other.Wait()
	})
}

func TestABatchLearnsThatNoMoreIDsWillCome(t *testing.T) {
	for _, setup := range []setup{{seqBits: 6, tick: time.Second}, capped(6, time.Second, time.Second)} {
		synctest.Test(t, func(t *testing.T) {
			s := setup.start(t)
			time.AfterFunc(time.Second, func() { _ = s.gen.Close() })
			assert.Contains(t, s.batch(1000).body, "closed")
			assert.Contains(t, s.batch(2).body, "closed")

			setup.timeBits = 6 // the layout ends 4 s after the start
			s = setup.start(t)
			assert.Equal(t, http.StatusInternalServerError, s.batch(1000).status)
			assert.Equal(t, http.StatusInternalServerError, s.batch(2).status)
		})
	}
}

func TestABatchRespectsAnInheritedLead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		setup := capped(13, time.Second, time.Minute)
		setup.assigner = grant(worker.Grant{ID: 1, Lease: &flakyLease{start: time.Now().Add(55 * time.Second)}})
		s := setup.start(t)
		assert.Equal(t, http.StatusServiceUnavailable, s.batch(100_000).status)
		assert.Zero(t, s.gen.Stats().Issued)
		assert.Equal(t, http.StatusOK, s.get("/").status)
	})
}
