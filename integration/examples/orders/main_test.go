// Package orders_test runs the service examples/orders, and the manual's pages on using IDs.
package orders_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/uidgen/uidgen"
	"github.com/uidgen/uidgen/integration/internal/clitest"
	"github.com/uidgen/uidgen/integration/internal/mysqltest"
	"github.com/uidgen/uidgen/integration/internal/pgtest"
	"github.com/uidgen/uidgen/integration/internal/proc"
	"github.com/uidgen/uidgen/uid"
	"github.com/uidgen/uidgen/uid/publicid"
	"github.com/uidgen/uidgen/uid/uidtest"
)

func TestMain(m *testing.M) {
	defer mysqltest.Shutdown()
	defer pgtest.Shutdown()
	m.Run()
}

const testKey = "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f"

var program = proc.Example("orders")

// A shop is the running service, and its database, which is also the store.
type shop struct {
	clitest.Service
	db *mysqltest.DB
}

func newShop(t *testing.T) shop {
	db := mysqltest.Any(t).NewDB(t)
	require.NoError(t, uidgen.Init(t.Context(), db.DSN(), uidgen.Setup{}))
	path, err := program()
	require.NoError(t, err)
	cmd := proc.Command(path, "-listen", "127.0.0.1:0")
	cmd.Env = append(cmd.Env, "UIDGEN_STORE="+db.DSN(), "ORDERS_DSN="+db.DSN(), "ORDERS_KEY="+testKey)
	return shop{clitest.New(t).Start(cmd), db}
}

type order struct{ ID, Item string }

// post sends the body only once the handler asks for it.
func (s shop) post(t *testing.T, body io.Reader) (status int, o order) {
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL+"/orders", body)
	require.NoError(t, err)
	req.Header.Set("Expect", "100-continue")
	client := http.Client{Transport: &http.Transport{ExpectContinueTimeout: time.Minute}, Timeout: time.Minute}
	reply, err := client.Do(req)
	require.NoError(t, err)
	defer func() { _ = reply.Body.Close() }()
	if reply.StatusCode == http.StatusCreated {
		require.NoError(t, json.NewDecoder(reply.Body).Decode(&o))
	}
	return reply.StatusCode, o
}

func TestOrdersAsJSON(t *testing.T) {
	s := newShop(t)
	_, tea := s.post(t, strings.NewReader(`{"item":"tea","replaces":""}`))
	_, odd := s.post(t, strings.NewReader(`{"item":"'; DROP TABLE orders","replaces":"`+strings.ToUpper(tea.ID)+`"}`))
	first := `{"id":"` + tea.ID + `","replaces":null,"item":"tea"}`
	second := `{"id":"` + odd.ID + `","replaces":"` + tea.ID + `","item":"'; DROP TABLE orders"}`
	assert.JSONEq(t, first, s.Get("/orders/"+tea.ID).Body)
	assert.JSONEq(t, `{"orders":[`+second+`,`+first+`]}`, s.Get("/orders").Body)

	keys, err := publicid.ParseKeys(testKey)
	require.NoError(t, err)
	codec, err := publicid.New("ord", keys...)
	require.NoError(t, err)
	number := uid.ID(s.db.Int("SELECT id FROM orders WHERE replaces IS NULL"))
	assert.Equal(t, codec.Encode(number), tea.ID)

	assert.Equal(t, http.StatusNotFound, s.Get("/orders/"+codec.Encode(1)).Status)
	for _, target := range []string{
		"/orders/" + number.String(), "/orders/ord_2epszb00y3v8e10dypf36qeg6t", "/orders/usr_4ygpt61sd1dydwsfx0apkgmgsr",
		"/orders?before=" + number.String(), "/orders?limit=0", "/orders?to=monday", "/orders?from=2030-01-01T00:00:00Z&to=2029-01-01T00:00:00Z",
	} {
		assert.Equal(t, http.StatusBadRequest, s.Get(target).Status, target)
	}
	for _, body := range []string{
		"", "{}", fmt.Sprintf(`{"item":"tea","replaces":"%d"}`, number), fmt.Sprintf(`{"item":"tea","replaces":%d}`, number),
		`{"item":"` + strings.Repeat("x", 201) + `"}`,
	} {
		status, _ := s.post(t, strings.NewReader(body))
		assert.Equal(t, http.StatusBadRequest, status, body)
	}
}

func TestPagesOfATimeRange(t *testing.T) {
	s := newShop(t)
	for day := 1; day <= 3; day++ {
		gen, err := uidtest.NewAt(uid.Milli(), time.Date(2026, time.March, day, 0, 0, 0, 0, time.UTC))
		require.NoError(t, err)
		for n := range 4 {
			id, err := gen.Next()
			require.NoError(t, err)
			s.db.Run(fmt.Sprintf("INSERT INTO orders (id, item) VALUES (%d, '%d.%d')", id, day, n))
		}
	}
	pages := func(query string) string {
		var all []string
		for cursor := ""; ; {
			var p struct {
				Orders []order
				Before string
			}
			require.NoError(t, json.Unmarshal([]byte(s.Get("/orders?"+query+cursor).Body), &p))
			for _, o := range p.Orders {
				all = append(all, o.Item)
			}
			if p.Before == "" {
				return strings.Join(all, " ")
			}
			all, cursor = append(all, "|"), "&before="+p.Before
		}
	}
	assert.Equal(t, "3.3 3.2 3.1 3.0 2.3 | 2.2 2.1 2.0 1.3 1.2 | 1.1 1.0", pages("limit=5"))
	assert.Equal(t, "2.3 2.2 | 2.1 2.0", pages("limit=2&from=2026-03-02T00:00:00Z&to=2026-03-03T00:00:00Z"))
	assert.Equal(t, "1.3 1.2 1.1 1.0", pages("from=1999-01-01T00:00:00Z&to=2026-03-02T00:00:00Z"))
	assert.Empty(t, pages("to=1999-01-01T00:00:00Z"))
}

func TestShutdownFinishesRequestsAndReleasesTheWorkerID(t *testing.T) {
	s := newShop(t)
	const held = "SELECT COUNT(*) FROM WORKER_NODE_LEASE WHERE WORKER_ID >= 0 AND TOKEN IS NOT NULL"
	require.EqualValues(t, 1, s.db.Int(held))

	body, send := io.Pipe()
	go func() {
		_, _ = io.WriteString(send, `{"item":`)
		_ = s.Cmd.Process.Signal(syscall.SIGTERM)
		time.Sleep(100 * time.Millisecond)
		_, _ = io.WriteString(send, `"tea"}`)
		_ = send.Close()
	}()
	status, _ := s.post(t, body)
	assert.Equal(t, http.StatusCreated, status)

	require.NoError(t, s.Cmd.Wait())
	assert.EqualValues(t, 1, s.db.Int("SELECT COUNT(*) FROM orders"))
	assert.Zero(t, s.db.Int(held))
}
